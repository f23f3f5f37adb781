"""Slow PyTorch programs and their fixed twins. twin_runner has the usage."""

import time
from collections.abc import Callable

import torch
from twin_runner import Step, run_twins


def python_work(milliseconds: float) -> None:
    end = time.perf_counter() + milliseconds / 1000
    while time.perf_counter() < end:
        pass


def heavy_kernel(size: int = 4096) -> Callable[[], torch.Tensor]:
    matrix = torch.randn(size, size, device="cuda")
    product = torch.empty_like(matrix)
    return lambda: torch.mm(matrix, matrix, out=product)


def captured(launches: Step) -> torch.cuda.CUDAGraph:
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.stream(torch.cuda.Stream()):
        graph.capture_begin()
        launches()
        graph.capture_end()
    return graph


def round_trips(fixed: bool) -> tuple[int, Step]:
    scores = torch.rand(200, device="cuda")
    model = heavy_kernel(2048)

    def step() -> float:
        model()
        if fixed:
            return float(sum((scores * 2).tolist()))
        return float(sum((score * 2).item() for score in scores))

    return 16, step


def small_uploads(fixed: bool) -> tuple[int, Step]:
    boxes = [[float(i), 0.0, 1.0, 1.0] for i in range(200)]
    model = heavy_kernel(2048)

    def step() -> object:
        model()
        if fixed:
            return torch.tensor(boxes, device="cuda")
        return [torch.tensor(box, device="cuda") for box in boxes]

    return 25, step


def early_wait(fixed: bool) -> tuple[int, Step]:
    model = heavy_kernel()

    def step() -> None:
        loss = model().mean()
        if not fixed:
            loss.item()
        python_work(2)

    return 50, step


def pageable_copy(fixed: bool) -> tuple[int, Step]:
    model = heavy_kernel()
    host = torch.empty(16, 4096, pin_memory=fixed)

    def step() -> None:
        host.copy_(model()[:16], non_blocking=True)
        python_work(2.2)
        torch.cuda.current_stream().synchronize()

    return 50, step


def allocation_churn(fixed: bool) -> tuple[int, Step]:
    matrix = torch.randn(4096, 4096, device="cuda")

    def step() -> None:
        (matrix @ matrix).relu()
        if not fixed:
            torch.cuda.empty_cache()
        python_work(1)

    return 50, step


def tiny_launches(fixed: bool) -> tuple[int, Step]:
    state = torch.rand(1024, device="cuda")

    def launches() -> None:
        for _ in range(50):
            state.mul_(0.5).add_(1).tanh_()

    launches()
    return 60, captured(launches).replay if fixed else launches


def host_work(fixed: bool) -> tuple[int, Step]:
    model = heavy_kernel()

    def load_sample() -> None:
        python_work(0.02 if fixed else 0.8)

    def step() -> None:
        for _ in range(16):
            load_sample()
        model()

    return 25, step


def graph_rebuild(fixed: bool) -> tuple[int, Step]:
    state = torch.rand(1 << 22, device="cuda")

    def launches() -> None:
        for _ in range(40):
            state.tanh_()

    launches()
    kept = captured(launches) if fixed else None

    def step() -> None:
        graph = kept or captured(launches)
        graph.replay()
        torch.cuda.synchronize()

    return 100, step


def slow_call(fixed: bool) -> tuple[int, Step]:
    model = heavy_kernel(2048)

    def step() -> None:
        for _ in range(0 if fixed else 40):
            torch.cuda.mem_get_info()
        model()
        torch.cuda.synchronize()

    return 150, step


def small_grid(fixed: bool) -> tuple[int, Step]:
    """Softmax gives each row one block; the twin spreads the same sums over the whole GPU."""
    logits = torch.rand(2, 1 << 24, device="cuda")

    def step() -> torch.Tensor:
        if not fixed:
            return logits.softmax(dim=1)
        weights = (logits - logits.amax(dim=1, keepdim=True)).exp_()
        return weights.div_(weights.sum(dim=1, keepdim=True))

    return 30, step


def full_queue(fixed: bool) -> tuple[int, Step]:
    """Nothing is wrong, so the twin that keeps the queue short is no faster."""
    state = torch.rand(1 << 25, device="cuda")

    def step() -> None:
        for _ in range(500):
            state.tanh_()
        if fixed:
            torch.cuda.synchronize()

    return 6, step


if __name__ == "__main__":
    run_twins(
        [
            round_trips,
            small_uploads,
            early_wait,
            pageable_copy,
            allocation_churn,
            tiny_launches,
            host_work,
            graph_rebuild,
            slow_call,
            small_grid,
            full_queue,
        ],
        torch.cuda.synchronize,
        torch.cuda.nvtx.range_push,
        torch.cuda.nvtx.range_pop,
        torch.cuda.empty_cache,
    )
