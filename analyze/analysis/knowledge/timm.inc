{.name = "timm",
 .files = "timm/*",
 .advice = {{"unfused_attention",
             "call timm.layers.set_fused_attn(True) before creating the model, so that it uses "
             "scaled_dot_product_attention"}}},
