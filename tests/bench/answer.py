"""From a program's last CUDA call to its summary: time, memory and the size of the trace.

Programs have the GPU one at a time. What follows a program's last call runs on in the background, on cores of
its own, because Nsight Systems needs minutes for that.
"""

import queue
import shutil
import time
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass

from workloads import programs

from bench import figures
from bench.processes import (
    ALL_CALLS,
    FLOOR,
    NONE,
    OURS,
    PEER,
    PEER_SUMMARY,
    Process,
    Settings,
    nsys,
    require_whole_records,
    variant,
)

CORES_PER_RUN = 4


@dataclass(frozen=True)
class Outcome:
    exit_ns: int
    summary_ns: int
    peak_bytes: int
    trace_bytes: int


def wait_for_last_call(process: Process) -> int:
    while True:
        ended = process.has_ended()
        if (last_call_ns := process.printed("last_call_ns")) is not None:
            return last_call_ns
        if ended:
            raise process.failure("did not reach its last call")
        time.sleep(0.002)


def summarise(name: str, process: Process, last_call_ns: int, cores: Sequence[int]) -> Outcome:
    folder = process.log.parent
    program = process.finish()
    end_ns, trace_bytes = program.end_ns, 0
    if name not in (NONE, FLOOR):
        if name == PEER:
            trace, command = (
                folder / "report.sqlite",
                [nsys(), *PEER_SUMMARY, str(folder / "report.nsys-rep")],
            )
        else:
            trace, command = (
                folder / "trace.db",
                [str(programs.built("gpuanalyze")), str(folder / "trace.db")],
            )
        end_ns = Process(command, folder / "summary", cores).finish().end_ns
        trace_bytes = trace.stat().st_size
    require_whole_records(name, process)
    shutil.rmtree(folder)
    return Outcome(program.end_ns - last_call_ns, end_ns - last_call_ns, program.peak_bytes, trace_bytes)


def run_all(mode: str, count: int, names: Sequence[str], settings: Settings) -> dict[str, list[Outcome]]:
    free_cores: queue.SimpleQueue[list[int]] = queue.SimpleQueue()
    for first in range(0, max(1, len(settings.cores) - CORES_PER_RUN + 1), CORES_PER_RUN):
        free_cores.put(settings.cores[first : first + CORES_PER_RUN])

    def follow(name: str, process: Process, last_call_ns: int, cores: list[int]) -> Outcome:
        try:
            return summarise(name, process, last_call_ns, cores)
        finally:
            free_cores.put(cores)

    command = [str(programs.cuda_program("timed")), mode, str(count)]
    outcomes: dict[str, list[Future[Outcome]]] = {name: [] for name in names}
    with ThreadPoolExecutor(len(settings.cores)) as pool:
        for index, chosen in enumerate([variant(name) for name in names] * (settings.rounds or 3)):
            cores = free_cores.get()
            process = Process(
                [*chosen.prefix, *command], settings.folder / f"{mode}-{index}", cores, chosen.variables
            )
            following = pool.submit(follow, chosen.name, process, wait_for_last_call(process), cores)
            outcomes[chosen.name].append(following)
            if chosen.name != PEER:
                # The next program's start would hold up this one's exit inside the driver.
                following.result()
    return {name: [future.result() for future in futures] for name, futures in outcomes.items()}


def pick(outcomes: dict[str, list[Outcome]], figure: Callable[[Outcome], int]) -> dict[str, list[float]]:
    return {name: [figure(outcome) for outcome in runs] for name, runs in outcomes.items()}


def report_answer(title: str, outcomes: dict[str, list[Outcome]], size_target: float) -> None:
    traced = {name: runs for name, runs in outcomes.items() if name not in (NONE, FLOOR)}
    heading = f"{title}: from the last call to the summary"
    times = figures.show(heading, pick(traced, lambda run: run.summary_ns), figures.duration)
    for name in (name for name in traced if name != PEER):
        figures.at_least(f"times sooner, {name}", times[PEER] / times[name], 30)
    sizes = figures.show(
        f"{title}: SQLite file", pick(traced, lambda run: run.trace_bytes), figures.megabytes
    )
    figures.at_most("size over Nsight Systems'", sizes[OURS] / sizes[PEER], size_target)


def launches_row(settings: Settings) -> None:
    count = round(1_000_000 * settings.scale)
    title = f"{count:,} launches"
    outcomes = run_all("launches", count, (PEER, NONE, FLOOR, OURS), settings)
    report_answer(title, outcomes, 1 / 2)
    del outcomes[PEER]
    heading = f"{title}: from the last call to the exit"
    exits = figures.show(heading, pick(outcomes, lambda run: run.exit_ns), figures.duration)
    figures.at_most("seconds", exits[OURS] / 1e9, 0.5)
    heading = f"{title}: peak resident memory"
    peaks = figures.show(heading, pick(outcomes, lambda run: run.peak_bytes), figures.megabytes)
    figures.at_most("MB over the discarding client", (peaks[OURS] - peaks[FLOOR]) / 1e6, 128)


def scalar_reads_row(settings: Settings) -> None:
    count = round(300_000 * settings.scale)
    outcomes = run_all("scalar-reads", count, (PEER, OURS, ALL_CALLS), settings)
    report_answer(f"{count:,} scalar reads", outcomes, 1 / 3)
    figures.at_most("MB", max(run.trace_bytes for run in outcomes[OURS]) / 1e6, 150 * settings.scale)
