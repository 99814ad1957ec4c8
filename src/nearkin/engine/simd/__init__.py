"""Fixed-width vectors for kernels. LLVM lowers them to AVX-512, AVX2, NEON or plain code.

A vector supports arithmetic and comparisons, with a vector or a scalar on the other side. The
functions here exist only inside kernels. Offsets count elements from the start of a C-ordered
array of any shape.
"""
