{.name = "Transformers",
 .files = "transformers/*",
 .frames = {{"transformers/generation/utils.py", "generate", kGenerates},
            {"transformers/utils/generic.py transformers/utils/deprecation.py transformers/utils/output_capturing.py "
             "transformers/modeling_layers.py accelerate/utils/operations.py", "*", kOnlyWraps}},
 .advice = {
     {"unfused_attention", "load the model with attn_implementation=\"sdpa\", and do not ask for output_attentions"},
     {"tiny_launches.generate",
      "pass more prompts as one batch, or let generate() use CUDA graphs: cache_implementation=\"static\""},
 }},
