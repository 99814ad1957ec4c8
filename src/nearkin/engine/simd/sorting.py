"""Sorting the lanes of a vector, with no branch."""

from nearkin.engine.simd.primitive import Code, Emitter, Value, primitive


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
