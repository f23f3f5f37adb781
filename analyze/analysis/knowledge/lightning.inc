{.name = "Lightning",
 .files = "lightning/* pytorch_lightning/*",
 .advice = {
     {"no_tensor_cores", "torch.set_float32_matmul_precision(\"high\") for TF32, or Trainer(precision=\"bf16-mixed\")"},
     {"no_tensor_cores.half", "Trainer(precision=\"16-mixed\")"},
     {"autotuning.cudnn", "Trainer(benchmark=False), or pad the inputs to a few shapes"},
 }},
