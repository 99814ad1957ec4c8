"""Sorting the lanes of a vector, with no branch."""

from nearkin.engine.simd.primitive import Code, Emitter, Value, Vector, primitive


@primitive(lambda vector, lanes: Vector(vector.dtype, min(vector.lanes, lanes.literal_value)))
def folded(out: Emitter, vector: Value, lanes: Value) -> Code:
    """Shorten a vector of integers to at most `lanes`, keeping the lower of lanes that meet."""
    code = vector.code
    while (half := code.type.count // 2) >= out.result.lanes:
        halves = out.shuffle(code, range(half)), out.shuffle(code, range(half, 2 * half))
        code = out.call_generic("smin", *halves)
    return code


@primitive(lambda vector: vector)
def sorted_lanes(out: Emitter, vector: Value) -> Code:
    """Put integers in rising order, by a bitonic network (Batcher, 1968)."""
    code, lanes = vector.code, range(vector.kind.lanes)
    for level in range(len(lanes).bit_length() - 1):
        for step in range(level, -1, -1):
            flipped = (2 << level) - 1 if step == level else 1 << step
            other = out.shuffle(code, [lane ^ flipped for lane in lanes])
            low, high = (out.call_generic(name, code, other) for name in ("smin", "smax"))
            code = out.shuffle(
                low, [lane + len(lanes) * (lane >> step & 1) for lane in lanes], high
            )
    return code
