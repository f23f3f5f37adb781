"""PyTorch beside its own profiler, and in several processes. Each process launches ten `sin` kernels."""

import multiprocessing
import sys

import torch


def work() -> None:
    values = torch.ones(1000, device="cuda")
    for _ in range(10):
        values.sin_()
    torch.cuda.synchronize()


def profiled_work() -> None:
    activities = [torch.profiler.ProfilerActivity.CPU, torch.profiler.ProfilerActivity.CUDA]
    with torch.profiler.profile(activities=activities) as profile:
        work()
    print("profiler saw", sum(event.count for event in profile.key_averages() if event.key == "aten::sin_"))


def profiler_second() -> None:
    torch.cuda.init()
    profiled_work()


def workers(method: str) -> None:
    torch.cuda.nvtx.mark("before the workers")
    processes = [multiprocessing.get_context(method).Process(target=work) for _ in range(2)]  # type: ignore[attr-defined]
    for process in processes:
        process.start()
    for process in processes:
        process.join()
        assert process.exitcode == 0


def data_loader() -> None:
    work()
    for _ in torch.utils.data.DataLoader(range(8), num_workers=2, multiprocessing_context="fork"):
        pass


CASES = {
    "work": work,
    "profiler_first": profiled_work,
    "profiler_second": profiler_second,
    "fork": lambda: workers("fork"),
    "spawn": lambda: workers("spawn"),
    "data_loader": data_loader,
}

if __name__ == "__main__":
    CASES[sys.argv[1]]()
