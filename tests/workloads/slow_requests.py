"""A pool of workers that serves its own client. Five of 200 requests are slow, each for another reason.

Usage: slow_requests.py marked|unmarked
"""

import contextlib
import gc
import random
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import torch
import triton
import triton.language as tl

WIDTH = 2048
COLLECTS, COMPILES, IS_OVERTAKEN, WAITS, IS_LONG = 40, 70, 100, 130, 160


@triton.jit  # type: ignore[untyped-decorator]
def scale(values: tl.tensor, factor: tl.constexpr) -> None:
    places = values + tl.arange(0, 1024)
    tl.store(places, tl.load(places) * factor)


class Service:
    def __init__(self, marks: bool) -> None:
        self.marks = marks
        self.weights = torch.randn(WIDTH, WIDTH, device="cuda", dtype=torch.bfloat16) / WIDTH
        self.index = torch.randn(16384, 16384, device="cuda", dtype=torch.bfloat16)
        self.cache = [[number] for number in range(2_000_000)]
        self.lock = threading.Lock()

    def rebuild_index(self) -> None:
        for _ in range(6):
            torch.mm(self.index, self.index)

    def reload(self) -> None:
        with self.lock:
            end = time.perf_counter() + 0.08
            while time.perf_counter() < end:
                torch.mm(self.index, self.index)[0, 0].item()

    def answer(self, number: int) -> float:
        with torch.cuda.nvtx.range(f"request {number}") if self.marks else contextlib.nullcontext():
            with self.lock:
                rows = 500_000 if number == IS_LONG else 4096
            values = torch.ones(rows, 1, dtype=torch.bfloat16).cuda().expand(rows, WIDTH)
            for _ in range(8):
                values = torch.relu(values @ self.weights)
            if number == COLLECTS:
                gc.collect()
            # A factor that no earlier run has had is in no cache of compiled kernels.
            scale[(1,)](values, 1 + random.SystemRandom().random() if number == COMPILES else 1.0)
            return float(values[0, 0].item())


def main() -> None:
    service = Service(sys.argv[1] == "marked")
    service.rebuild_index()
    service.answer(0)
    arrivals = random.Random(1)
    with ThreadPoolExecutor(3) as workers, ThreadPoolExecutor(1) as chores:
        chores.submit(service.reload).result()
        for number in range(1, 201):
            if number == IS_OVERTAKEN:
                chores.submit(service.rebuild_index).result()
            if number == WAITS:
                chores.submit(service.reload)
                time.sleep(0.002)
            workers.submit(service.answer, number).result()
            time.sleep(arrivals.expovariate(100))


if __name__ == "__main__":
    main()
