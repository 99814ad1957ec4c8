"""The search engine: Numba and NumPy only; arrays in, arrays out.

Three separate things meet in every search, and Numba specialises each combination:

- a *traversal* visits points: the tree walk in ``kdtree``, or the tiled ``scan``;
- a *metric* (``norms``, ``metrics``) says what near means. It screens points with cheap arithmetic
  and a bound rounded outward, and ``distance`` measures the survivors exactly;
- a *collector* (``collectors``) takes candidates and reports its current bound.

``planner`` picks the traversal. ``part`` adds duplicate rows and filters to a fixed set of points,
and ``forest`` joins parts into a set that can change. ``simd``, ``compile``, ``cache`` and
``threads`` are the only code that knows LLVM, the disk and the pool.
"""
