{.name = "FlashAttention, FlashInfer, TensorRT-LLM, vLLM and Apex",
 .kernels = {
     {"flash::* flash_fwd* flash_bwd* pytorch_flash::* fmha_* fmhaSm* flashinfer::*Prefill* flashinfer::*Decode* "
      "vllm::paged_attention* tensorrt_llm::*mmha*", kAttention},
     {"vllm::*rms_norm* flashinfer::norm::* cuApplyLayerNorm cuApplyRMSNorm transformer_engine::normalization::*",
      kNormalisation},
     {"vllm::act_and_mul* vllm::rotary* vllm::*quant* flashinfer::activation::*", kElementwise},
     {"bmm_*_t[0-9]*x* marlin::Marlin deep_gemm::*", kProduct},
     {"vllm::* flashinfer::* tensorrt_llm::* moe::dev::* transformer_engine::* fbgemm_gpu::* split_embedding_*", kOther},
 }},
