{.name = "Numba",
 .files = "numba/* numba_cuda/*",
 .frames = {{"numba/*dispatcher.py", "compile _compile_for_args", kCompiles}},
 .advice = {
     {"needless_transfers", "keep the arrays on the GPU: cuda.to_device() once before the loop, and copy_to_host() after it"},
     {"memory_access", "coalesce: let threadIdx.x, the first value of cuda.grid(), index the array's last axis"},
     {"recompilation", "define the @cuda.jit function once, outside the loop, and keep its argument types fixed"},
 }},
