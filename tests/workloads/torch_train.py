"""Trains a small transformer in eager PyTorch.

torch_train.py steps COUNT   a few annotated steps
torch_train.py serve FOLDER  takes measurements by name from the pipe FOLDER/in, and answers on FOLDER/out;
                             after the word `recorded`, between cudaProfilerStart and cudaProfilerStop
"""

import os
import sys
import time
from collections.abc import Callable
from contextlib import nullcontext
from functools import cache, partial
from pathlib import Path

import torch

WIDTH = 256
LENGTH = 128
# The host limits a step of the first, the GPU one of the second.
SMALL_BATCH = 8
LARGE_BATCH = 256


class Trainer:
    def __init__(self) -> None:
        torch.manual_seed(0)
        layer = torch.nn.TransformerEncoderLayer(WIDTH, 8, 4 * WIDTH, batch_first=True)
        self.model = torch.nn.TransformerEncoder(layer, 6, enable_nested_tensor=False).cuda()
        self.optimizer = torch.optim.AdamW(self.model.parameters(), lr=1e-4)
        self.data = torch.randn(LARGE_BATCH, LENGTH, WIDTH, device="cuda")

    def step(self, batch: int) -> None:
        with torch.cuda.nvtx.range("step"):
            with torch.cuda.nvtx.range("forward"):
                loss = self.model(self.data[:batch]).square().mean()
            with torch.cuda.nvtx.range("backward"):
                loss.backward()
            with torch.cuda.nvtx.range("optimizer"):
                self.optimizer.step()
                self.optimizer.zero_grad()


class Decoder:
    """Replays one graph for each token, and reads the token."""

    def __init__(self) -> None:
        width = 2048
        layer = torch.nn.TransformerEncoderLayer(width, 16, 2 * width, device="cuda", dtype=torch.bfloat16)
        self.model = torch.nn.TransformerEncoder(layer, 24, enable_nested_tensor=False).eval()
        self.model.requires_grad_(False)
        self.state = torch.randn(1, 1, width, device="cuda", dtype=torch.bfloat16)
        self.model(self.state)
        self.graph = torch.cuda.CUDAGraph()
        with torch.cuda.graph(self.graph):
            self.token = self.model(self.state).argmax()

    def step(self) -> None:
        self.graph.replay()
        self.token.item()


def time_step(name: str, step: Callable[[], None], steps: int) -> float:
    step()
    torch.cuda.synchronize()
    with torch.cuda.nvtx.range(name):
        start = time.monotonic_ns()
        for _ in range(steps):
            step()
        torch.cuda.synchronize()
        return (time.monotonic_ns() - start) / steps


def serve(trainer: Trainer, folder: Path) -> None:
    decoder = cache(Decoder)
    measurements: dict[str, tuple[Callable[[], None], int]] = {
        "eager-step": (partial(trainer.step, SMALL_BATCH), 4),
        "gpu-bound-step": (partial(trainer.step, LARGE_BATCH), 2),
        "graphed-decoder": (lambda: decoder().step(), 80),
    }
    time_step("warm-up", *measurements["eager-step"])
    with (folder / "in").open() as requests, (folder / "out").open("w") as answers:
        print("ready", os.getpid(), file=answers, flush=True)
        while (request := requests.readline().strip()) not in ("", "quit"):
            name = request.removeprefix("recorded ")
            with torch.cuda.profiler.profile() if name != request else nullcontext():
                step, steps = measurements[name]
                # Other processes have had the cores and the GPU since the last turn. Both parts run from one
                # line, as a real loop does: the tracer observes operators for longer where stacks are new.
                for label, count in (("warm-up", min(steps, 4)), (name, steps)):
                    nanoseconds = time_step(label, step, count)
            if name == "gpu-bound-step":
                torch.cuda.empty_cache()  # many of these processes share the GPU's memory
            print(nanoseconds, file=answers, flush=True)


if __name__ == "__main__":
    mode, argument = sys.argv[1:]
    if mode == "serve":
        serve(Trainer(), Path(argument))
    else:
        print("step_ns", round(time_step("run", partial(Trainer().step, SMALL_BATCH), int(argument))))
