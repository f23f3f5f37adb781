"""Trains a small transformer in eager PyTorch.

torch_train.py steps COUNT   a few annotated steps
torch_train.py serve FOLDER  takes measurements by name from the pipe FOLDER/in, and answers on FOLDER/out
"""

import os
import sys
import time
from pathlib import Path

import torch

WIDTH = 256
LENGTH = 128
# The batch size and the number of timed steps. The host limits the first, the GPU the second.
MEASUREMENTS = {"eager-step": (8, 6), "gpu-bound-step": (256, 2)}


class Trainer:
    def __init__(self) -> None:
        torch.manual_seed(0)
        layer = torch.nn.TransformerEncoderLayer(WIDTH, 8, 4 * WIDTH, batch_first=True)
        self.model = torch.nn.TransformerEncoder(layer, 6, enable_nested_tensor=False).cuda()
        self.optimizer = torch.optim.AdamW(self.model.parameters(), lr=1e-4)
        self.data = torch.randn(
            max(batch for batch, _ in MEASUREMENTS.values()), LENGTH, WIDTH, device="cuda"
        )

    def step(self, batch: int) -> None:
        with torch.cuda.nvtx.range("step"):
            with torch.cuda.nvtx.range("forward"):
                loss = self.model(self.data[:batch]).square().mean()
            with torch.cuda.nvtx.range("backward"):
                loss.backward()
            with torch.cuda.nvtx.range("optimizer"):
                self.optimizer.step()
                self.optimizer.zero_grad()

    def time_step(self, batch: int, steps: int) -> float:
        self.step(batch)
        torch.cuda.synchronize()
        start = time.monotonic_ns()
        for _ in range(steps):
            self.step(batch)
        torch.cuda.synchronize()
        return (time.monotonic_ns() - start) / steps


def serve(trainer: Trainer, folder: Path) -> None:
    trainer.time_step(*MEASUREMENTS["eager-step"])
    with (folder / "in").open() as requests, (folder / "out").open("w") as answers:
        print("ready", os.getpid(), file=answers, flush=True)
        while (name := requests.readline().strip()) not in ("", "quit"):
            nanoseconds = trainer.time_step(*MEASUREMENTS[name])
            if name == "gpu-bound-step":
                torch.cuda.empty_cache()  # many of these processes share the GPU's memory
            print(nanoseconds, file=answers, flush=True)


if __name__ == "__main__":
    mode, argument = sys.argv[1:]
    if mode == "serve":
        serve(Trainer(), Path(argument))
    else:
        print("step_ns", round(Trainer().time_step(8, int(argument))))
