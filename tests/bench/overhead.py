"""How much each profiler slows a running program.

Each variant's processes start once and then take turns, so a round costs only its timed part. There are
several of each, because one start of a program can be a few percent slower than the next throughout.
"""

import os
import random
import select
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack, suppress
from pathlib import Path

from workloads import programs

from bench import figures
from bench.processes import (
    FLOOR,
    NO_STACKS,
    NONE,
    OURS,
    PEER,
    Process,
    Settings,
    Variant,
    require_whole_records,
    variant,
)

VARIANTS = (NONE, FLOOR, OURS, NO_STACKS, PEER)
PROCESSES_PER_VARIANT = 3
TIMED_CORES = 6
ANSWER_TIMEOUT_SECONDS = 300
# Lets a profiler's background threads finish with one turn's records before the next turn.
SETTLE_SECONDS = 0.01

Samples = Mapping[str, Sequence[float]]


class Server:
    def __init__(self, chosen: Variant, command: Sequence[str], folder: Path, cores: Sequence[int]) -> None:
        self.name = chosen.name
        folder.mkdir(parents=True)
        self.requests, self.answers = (self._pipe(folder / end) for end in ("in", "out"))
        self.process = Process([*chosen.prefix, *command, "serve", folder], folder, cores, chosen.variables)

    @staticmethod
    def _pipe(path: Path) -> int:
        os.mkfifo(path)
        return os.open(path, os.O_RDWR)

    def answer(self) -> str:
        for _ in range(ANSWER_TIMEOUT_SECONDS):
            if select.select([self.answers], [], [], 1)[0]:
                return self._read_line()
            if self.process.has_ended():
                break
        raise self.process.failure("gave no answer")

    def _read_line(self) -> str:
        line = b""
        while not line.endswith(b"\n"):
            line += os.read(self.answers, 256)
        return line.decode()

    def pin_when_ready(self, cores: Sequence[int]) -> None:
        """Start-up uses every core; the timed part gets the same few for every variant."""
        _, pid = self.answer().split()
        for thread in os.listdir(f"/proc/{pid}/task"):
            with suppress(ProcessLookupError):
                os.sched_setaffinity(int(thread), cores)

    def tell(self, request: str) -> None:
        os.write(self.requests, f"{request}\n".encode())

    def close(self) -> None:
        self.process.kill()
        os.close(self.requests)
        os.close(self.answers)


def take_turns(
    command: Sequence[str], names: Sequence[str], settings: Settings, variants: Sequence[str] = VARIANTS
) -> dict[str, Samples]:
    samples: dict[str, dict[str, list[float]]] = {name: {each: [] for each in variants} for name in names}
    with ExitStack() as stack:
        servers = []
        for index, each in enumerate([*variants] * PROCESSES_PER_VARIANT):
            folder = settings.folder / names[0] / each / str(index)
            servers.append(Server(variant(each), command, folder, settings.cores))
            stack.callback(servers[-1].close)
        for server in servers:
            server.pin_when_ready(settings.cores[-TIMED_CORES:])
        order = random.Random(0)
        for _ in range(settings.rounds or 5):
            for name in names:
                for server in order.sample(servers, len(servers)):
                    server.tell(name)
                    samples[name][server.name].append(float(server.answer()))
                    time.sleep(SETTLE_SECONDS)
        for server in servers:
            server.tell("quit")
        # Nsight Systems would now spend minutes on reports that nobody reads.
        for server in (server for server in servers if server.name != PEER):
            server.process.finish()
            require_whole_records(server.name, server.process)
    return dict(samples)


def show(title: str, samples: Samples) -> tuple[dict[str, float], dict[str, float]]:
    """Prints a row, and returns each variant's median time and its added time."""
    times = figures.show(title, samples, figures.duration)
    added = {name: value - times[NONE] for name, value in times.items()}
    print("  added:", "; ".join(f"{name} {figures.duration(added[name])}" for name in VARIANTS[1:]))
    return times, added


def report_small_operation(title: str, samples: Samples) -> None:
    times, added = show(title, samples)
    figures.at_most("time over the discarding client's", times[OURS] / times[FLOOR], 1.05)
    allowance = max(figures.spread(samples[OURS]), figures.spread(samples[PEER]))
    what = "added µs, against Nsight Systems' plus the spread"
    figures.at_most(what, added[OURS] / 1000, (added[PEER] + allowance) / 1000)


def report_nvtx(title: str, samples: Samples) -> None:
    _, added = show(title, samples)
    figures.at_most("added time over Nsight Systems'", added[OURS] / added[PEER], 1 / 3)


def report_eager_step(title: str, samples: Samples) -> None:
    times, added = show(title, samples)
    figures.at_most("time over the discarding client's", times[OURS] / times[FLOOR], 1.05)
    figures.at_most("added time over Nsight Systems'", added[OURS] / added[PEER], 0.6)
    figures.at_most("time over that without stacks", times[OURS] / times[NO_STACKS], 1.03)


def report_gpu_bound_step(title: str, samples: Samples) -> None:
    times, _ = show(title, samples)
    figures.at_most("added percent", 100 * (times[OURS] / times[NONE] - 1), 1)


Reports = Mapping[str, tuple[str, Callable[[str, Samples], None]]]
CUDA_REPORTS: Reports = {
    "launch": ("A tiny launch", report_small_operation),
    "round-trip": ("Launch, copy and wait", report_small_operation),
    "graph": ("A graph of 100 kernels", report_small_operation),
    "nvtx": ("NVTX push and pop", report_nvtx),
}
TORCH_REPORTS: Reports = {
    "eager-step": ("An eager PyTorch training step", report_eager_step),
    "gpu-bound-step": ("A GPU-bound training step", report_gpu_bound_step),
}


def measure(command: Sequence[str], reports: Reports, settings: Settings) -> None:
    for name, samples in take_turns(command, list(reports), settings).items():
        title, report = reports[name]
        report(title, samples)


def calls_row(settings: Settings) -> None:
    measure([str(programs.cuda_program("timed"))], CUDA_REPORTS, settings)


def pytorch_row(settings: Settings) -> None:
    measure(programs.python_program("torch_train"), TORCH_REPORTS, settings)
