"""What the settings for servers and long jobs cost, and whether --keep-last holds its bounds."""

import random
import sqlite3
import statistics
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from pathlib import Path

from support.look_back import KERNELS_PER_REQUEST, assert_last_stretch_is_whole
from workloads import programs

from bench import figures
from bench.processes import NONE, Process, Settings, Variant
from bench.turns import TIMED_CORES, Server

PAIRS = 8
# The writer stores a window's last records after it has closed.
AFTERMATH_NS = 500_000_000


def tracer_with(**variables: str) -> dict[str, str]:
    settings = {f"GPUINJECT_{name.upper()}": value for name, value in variables.items()}
    return programs.injected(programs.built("libgpuinject.so")) | settings


def start_trainers(stack: ExitStack, variants: list[Variant], settings: Settings) -> list[Server]:
    servers = []
    for index, each in enumerate(variants):
        folder = settings.folder / each.name / str(index)
        servers.append(Server(each, programs.python_program("torch_train"), folder, settings.cores))
        stack.callback(servers[-1].close)
    for server in servers:
        server.pin_when_ready(settings.cores[-TIMED_CORES:])
    return servers


def time_step(server: Server) -> float:
    server.tell("eager-step")
    return float(server.answer())


def show_pairs(title: str, servers: list[Server], rounds: int) -> None:
    """Each pair takes its two turns back to back. One start of a program differs from the next throughout,
    so the pairs are the samples."""
    order = random.Random(0)
    pairs = list(zip(servers[::2], servers[1::2], strict=True))
    ratios: list[list[float]] = [[] for _ in pairs]
    for _ in range(rounds):
        for pair, own in zip(pairs, ratios, strict=True):
            times = {server: time_step(server) for server in order.sample(pair, 2)}
            own.append(times[pair[1]] / times[pair[0]])
    added = [100 * (statistics.median(own) - 1) for own in ratios]
    error = statistics.stdev(added) / len(added) ** 0.5
    print(f"\n{title}\n  added percent in each pair:", *(f"{each:.1f}" for each in added))
    figures.at_most(f"added percent (standard error {error:.1f})", statistics.mean(added), 1)


def dormant_row(settings: Settings) -> None:
    with ExitStack() as stack:
        variants = [Variant(NONE), Variant("dormant", tracer_with(capture="on-demand"))]
        servers = start_trainers(stack, variants * PAIRS, settings)
        show_pairs("An eager step, dormant from the start", servers, settings.rounds or 15)
        for server in servers[1::2]:
            control = [str(programs.ANALYZER), str(server.process.log.with_name("trace.db")), "control"]
            subprocess.run([*control, "start"], check=True, capture_output=True)
            time_step(server)
            subprocess.run([*control, "stop"], check=True, capture_output=True)
        show_pairs("An eager step, dormant after a capture", servers, settings.rounds or 15)


def sampled_row(settings: Settings) -> None:
    """One process is its own pair: all its steps against those between the windows."""
    turns = []
    with ExitStack() as stack:
        (server,) = start_trainers(stack, [Variant("sampled", tracer_with(sample="1s/20s"))], settings)
        end = time.monotonic() + 100 * settings.scale
        while time.monotonic() < end:
            turns.append((time.time_ns(), time_step(server), time.time_ns()))
        server.tell("quit")
        server.process.finish()
    with closing(sqlite3.connect(server.process.log.with_name("trace.db"))) as trace:
        sql = "SELECT origin_unix_ns + start_ns, origin_unix_ns + end_ns FROM captures, raw_trace WHERE end_ns NOT NULL"
        windows = [window for window in trace.execute(sql) if window[0] > turns[0][0]]
    if not windows:
        raise server.process.failure("recorded no window; raise --scale")
    near: list[tuple[int, float]] = []
    between: list[tuple[int, float]] = []
    for start, step, stop in turns:
        is_near = any(start < last + AFTERMATH_NS and first < stop for first, last in windows)
        (near if is_near else between).append((stop - start, step))
    steps = {
        "in or after a window": [step for _, step in near],
        "between windows": [step for _, step in between],
    }
    figures.show(f"An eager step with --sample 1s/20s, in {len(windows)} windows", steps, figures.duration)
    lost = sum(turn for turn, _ in near) - len(near) * statistics.mean(turn for turn, _ in between)
    figures.at_most("added percent of a period, over a dormant tracer's", 100 * lost / len(windows) / 20e9, 2)


def serve(folder: Path, settings: Settings, keep: str, seconds: int) -> Process:
    request = ["push_numbered name=request", f"launch count={KERNELS_PER_REQUEST}", "sync", "pop"]
    script = ["init", f"every us=500 ms={seconds * 1000}", *request, "end", "print_peak_kilobytes"]
    return Process(
        [programs.built("standin/standin_app"), *script], folder, settings.cores, tracer_with(keep_last=keep)
    )


def look_back_row(settings: Settings) -> None:
    runs = [serve(settings.folder / f"{seconds}s", settings, "2s", seconds) for seconds in (6, 60)]
    sizes, memories = [], []
    for run in runs:
        run.finish()
        sizes.append(run.log.with_name("trace.db").stat().st_size)
        memories.append(int(run.log.read_text().split()[-1]) * 1024)
    print("\n--keep-last 2s, after 6 s and after 60 s")
    for what, (short, long) in (("file", sizes), ("memory", memories)):
        figures.at_most(
            f"{what}, {figures.megabytes(short)} and {figures.megabytes(long)}", long / short, 1.1
        )

    def is_whole_after_kill(seed: int) -> bool:
        run = serve(settings.folder / f"kill{seed}", settings, "300ms", 60)
        time.sleep(random.Random(seed).uniform(0.8, 1.6))
        run.kill()
        path = run.log.with_name("trace.db")
        opens = subprocess.run([programs.ANALYZER, path], capture_output=True, check=False).returncode == 0
        try:
            assert_last_stretch_is_whole(path, 300_000_000)
        except AssertionError:
            return False
        return opens

    with ThreadPoolExecutor(4) as pool:
        figures.at_least(
            "of 100 kills, those that left the last stretch whole",
            sum(pool.map(is_whole_after_kill, range(100))),
            100,
        )
