{.name = "cuBLAS and CUTLASS",
 .wrappers = "cutlass::Kernel cutlass::Kernel2 cutlass::device_kernel",
 .kernels = {
     {"*splitKreduce_kernel *epilogue::impl::globalKernel", kProduct, kAuxiliary | kEndsProduct},
     {"*gemv2[NT]_kernel* *gemvx::kernel gemvNSP_kernel gemmk1_kernel gemmSN_* ?gemm_largek*", kProduct, kAuxiliary},
     {"nvjet_* sm[0-9]*_xmma_gemm* cutlass_[0-9]*gemm* cutlass3x_*gemm* cutlass::gemm::kernel::* magma_*gemm* "
      "maxwell_*gemm_* volta_*gemm_* turing_*gemm_* ampere_*gemm_* Cijk_A*", kProduct},
     {"dot_kernel nrm2_kernel asum_kernel reduce_1Block_kernel", kReduction, 0, "cublas"},
     {"axpy_kernel* scal_kernel*", kElementwise, 0, "cublas"},
     {"cutlass* cublas*", kOther},
 }},
