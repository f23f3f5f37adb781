"""PyTorch and Triton programs that the host holds up, and their fixed twins. twin_runner has the usage."""

import itertools
import os
import subprocess
import sys
import tempfile
import weakref
from collections.abc import Callable

import numpy
import torch
import triton
import triton.language as tl
from twin_runner import Step, run_twins


def encoder(layers: int, width: int = 512) -> torch.nn.Module:
    layer = torch.nn.TransformerEncoderLayer(width, 8, batch_first=True, device="cuda", dtype=torch.bfloat16)
    return torch.nn.TransformerEncoder(layer, layers, enable_nested_tensor=False)


def product() -> Callable[[], torch.Tensor]:
    matrix = torch.randn(8192, 8192, device="cuda", dtype=torch.bfloat16)
    return lambda: matrix @ matrix


class Spectrograms(torch.utils.data.Dataset):  # type: ignore[misc]
    def __len__(self) -> int:
        return 1 << 20

    def __getitem__(self, index: int) -> torch.Tensor:
        sound = numpy.random.default_rng(index).random((256, 1024))
        return torch.from_numpy(numpy.abs(numpy.fft.rfft(sound))[:16, :512].astype("f"))


def loading(workers: int) -> tuple[int, Step]:
    batches = iter(torch.utils.data.DataLoader(Spectrograms(), 16, num_workers=workers))
    model = product()
    for _ in range(20):  # the workers' first batches are warm-up
        next(batches)
    return 40, lambda: (next(batches).cuda(), model(), model(), model())


def loader_in_loop(fixed: bool) -> tuple[int, Step]:
    return loading(10 if fixed else 0)


def few_workers(fixed: bool) -> tuple[int, Step]:
    return loading(10 if fixed else 1)


def scale(values, count, FACTOR: tl.constexpr, BLOCK: tl.constexpr):  # type: ignore[no-untyped-def]
    offsets = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    tl.store(values + offsets, tl.load(values + offsets, offsets < count) * FACTOR, offsets < count)


def triton_constant(fixed: bool) -> tuple[int, Step]:
    kernel, model, steps = triton.jit(scale), product(), itertools.count()

    def step() -> None:
        values = model()
        kernel[(values.numel() // 1024,)](values, values.numel(), 1 if fixed else 2 + next(steps) // 6, 1024)

    return 36, step


def triton_key(fixed: bool) -> tuple[int, Step]:
    configs = [triton.Config({"BLOCK": block}) for block in (512, 2048)]
    kernel = triton.autotune(configs, key=[] if fixed else ["count"])(triton.jit(scale))
    model, steps = product(), itertools.count()

    def step() -> None:
        count = 8192 * 8192 - 4096 * (next(steps) // 8)
        kernel[lambda meta: (triton.cdiv(count, meta["BLOCK"]),)](model(), count, 1)

    return 32, step


def compiled_shapes(fixed: bool) -> tuple[int, Step]:
    head = torch.compile(lambda x: (x * x.sigmoid()).sum(-1), dynamic=fixed)
    model, steps = product(), itertools.count()
    return 30, lambda: head(model()[: 4000 + 64 * (next(steps) // 8)])


def audio_lengths(fixed: bool) -> tuple[int, Step]:
    torch.backends.cudnn.benchmark = not fixed
    layers = [torch.nn.Conv1d(128 * n, 128 * (n + 1), 5, device="cuda") for n in (1, 2, 3)]
    lengths = itertools.count(8000, 24)

    def step() -> None:
        sound = torch.randn(32, 128, next(lengths), device="cuda")
        with torch.no_grad():
            for layer in layers:
                sound = layer(sound).relu()

    return 8, step


def moving_average(fixed: bool) -> tuple[int, Step]:
    shapes = [(1536, 512), (1536,), (512, 512), (512,), (2048, 512), (2048,), (512, 2048), (512,)] * 24
    parameters, averages = ([torch.empty(shape, device="cuda") for shape in shapes] for _ in range(2))
    model = product()

    def step() -> None:
        model()
        if fixed:
            torch._foreach_lerp_(averages, parameters, 0.001)
            return
        for average, parameter in zip(averages, parameters, strict=True):
            average.copy_(0.999 * average + 0.001 * parameter)

    return 12, step


def busy_neighbours(fixed: bool) -> tuple[int, Step]:
    cores = os.sched_getaffinity(0)
    model, tokens = encoder(2).eval(), torch.randn(8, 64, 512, device="cuda", dtype=torch.bfloat16)
    model(tokens)
    os.sched_setaffinity(0, {max(cores)})
    neighbours = [
        subprocess.Popen([sys.executable, "-S", "-c", "while 1: pass"]) for _ in range(0 if fixed else 3)
    ]

    def step() -> None:
        model(tokens)

    for neighbour in neighbours:
        weakref.finalize(step, neighbour.kill)
    weakref.finalize(step, os.sched_setaffinity, 0, cores)
    return 150, step


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as cache:
        os.environ |= {
            "TRITON_CACHE_DIR": cache,
            "TORCHINDUCTOR_CACHE_DIR": cache,
            "TORCHINDUCTOR_COMPILE_THREADS": "1",
        }
        torch.compile(abs)  # its imports take seconds
        run_twins(
            [
                loader_in_loop,
                few_workers,
                triton_constant,
                triton_key,
                compiled_shapes,
                audio_lengths,
                moving_average,
                busy_neighbours,
            ],
            torch.cuda.synchronize,
            torch.cuda.nvtx.range_push,
            torch.cuda.nvtx.range_pop,
        )
