"""Programs with known counts in PyTorch, CuPy and JAX: frameworks.py torch|cupy|jax."""

import math
import os
import sys


def run_torch() -> None:
    import torch

    values = torch.ones(1000, device="cuda")
    for _ in range(10):
        with torch.cuda.nvtx.range("step"):
            for _ in range(20):
                values.sin_()
            last = values[0].item()
    assert math.isclose(last, iterated_sine(200), rel_tol=1e-3)


def run_cupy() -> None:
    import cupy

    source = 'extern "C" __global__ void count_up(int* counter) { *counter += 1; }'
    kernel = cupy.RawKernel(source, "count_up")
    counter = cupy.zeros(1, dtype=cupy.int32)
    for _ in range(5):
        for _ in range(30):
            kernel((1,), (1,), (counter,))
        count = counter.get()[0]
    assert count == 150


def run_jax() -> None:
    os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"
    import jax
    import numpy

    values = jax.device_put(numpy.ones(1000, dtype=numpy.float32), jax.devices("gpu")[0])
    sine = jax.jit(jax.numpy.sin)
    for _ in range(120):
        values = sine(values)
    assert math.isclose(numpy.asarray(values)[0], iterated_sine(120), rel_tol=1e-3)


def iterated_sine(times: int) -> float:
    value = 1.0
    for _ in range(times):
        value = math.sin(value)
    return value


if __name__ == "__main__":
    {"torch": run_torch, "cupy": run_cupy, "jax": run_jax}[sys.argv[1]]()
