{.name = "Triton",
 .files = "triton/*",
 .frames = {
     {"triton/runtime/autotuner.py", "_bench benchmark", kTunes},
     {"triton/compiler/compiler.py", "compile _init_handles", kCompiles},
     {"triton/runtime/jit.py", "_do_compile", kCompiles},
 },
 .advice = {
     {"recompilation", "pass a value that varies, such as a shape, as a plain argument and not as tl.constexpr"},
     {"autotuning", "take sizes that vary out of triton.autotune's key, or round them to powers of two"},
 }},
