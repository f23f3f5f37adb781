{.name = "CUDA.jl",
 .files = "*.jl",
 .kernels = {
     {"gpu_broadcast_kernel* broadcast_kernel*", kElementwise, kOneOperator},
     {"partial_mapreduce_grid* big_mapreduce_kernel*", kReduction, kOneOperator},
 },
 .advice = {
     {"no_tensor_cores", "CUDA.math_mode!(CUDA.FAST_MATH; precision=:TensorFloat32) for TF32"},
     {"unfused_kernels", "write the chain as one broadcast with @., or pass it to mapreduce"},
     {"repeated_preparation", "convert the matrix once, before the loop: CuSparseMatrixCSR(matrix)"},
     {"needless_transfers", "keep the data in a CuArray, and call Array() once after the loop"},
     {"memory_access", "coalesce: let threadIdx().x index the array's first dimension"},
 }},
