"""PyTorch operators that each meet one of the GPU's limits, or none: torch_limits.py [SECONDS].

With SECONDS it repeats a GPU-bound step for that long, and prints each second's step time and resident memory.
"""

import sys
import time
from collections.abc import Callable
from pathlib import Path

import torch
import torch.cuda.jiterator

SIDE = 16384
x, y = torch.ones(SIDE, SIDE, device="cuda"), torch.ones(SIDE, SIDE, device="cuda")
wide = torch.randn(SIDE // 2, SIDE // 2, device="cuda")
narrow = wide.bfloat16()
loop = torch.cuda.jiterator._create_jit_fn(
    "template <typename T> T loop(T a) { for (int i = 0; i < 2000; ++i) a = a * a + 0.1f; return a; }"
)


def each_limit() -> None:
    operators: tuple[tuple[str, Callable[[], object]], ...] = (
        ("saxpy", lambda: y.add_(x, alpha=2)),
        ("strided", lambda: y.add_(x.t(), alpha=2)),
        ("arithmetic", lambda: loop(wide)),
        ("float32", lambda: wide @ wide),
        ("bfloat16", lambda: narrow @ narrow),
    )
    for name, operator in operators:
        with torch.cuda.nvtx.range(name):
            for _ in range(4):
                operator()
    torch.cuda.synchronize()


def repeat_for(seconds: int) -> None:
    for _ in range(seconds):
        start, steps = time.monotonic(), 0
        while time.monotonic() - start < 1:
            for _ in range(20):
                y.add_(x, alpha=2)
                loop(wide[:512])
            torch.cuda.synchronize()
            steps += 1
        print((time.monotonic() - start) / steps, Path("/proc/self/statm").read_text().split()[1], flush=True)


repeat_for(int(sys.argv[1])) if sys.argv[1:] else each_limit()
