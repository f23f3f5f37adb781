"""How the analyzer's time grows with a trace, in the shapes that tempt an algorithm to be quadratic."""

import shutil
import sqlite3
from collections.abc import Callable
from contextlib import ExitStack, closing
from pathlib import Path

from support.simulator import US, Program
from support.trace_file import TraceFile
from workloads import programs

from bench import figures
from bench.analysis import run
from bench.processes import Process, Settings

SIZE = 30_000
FILES = 2_000
ONE_OPERATOR = "void at::native::vectorized_elementwise_kernel<4, at::native::CUDAFunctor_add<float>>(int)"


def step(program: Program, kernel: str = "scale(float*)", stream: int = 7) -> None:
    program.launch(kernel, 20 * US, stream=stream)
    program.sync(stream)
    program.work(30 * US)


def forgotten_pops(program: Program, size: int) -> None:
    for _ in range(size):
        with program.range("step"):
            program.work(1 * US)
            with program.range("forward"):
                step(program)
        program.file.rows["raw_range"][-1]["duration_ns"] = None


def deep_nesting(program: Program, size: int) -> None:
    with ExitStack() as ranges:
        for _ in range(size):
            ranges.enter_context(program.range("recurse"))
            step(program)


def overlapping_ranges(program: Program, size: int) -> None:
    for _ in range(size):
        with program.range("request", kind=1):
            step(program)
    for row in program.file.rows["raw_range"]:
        row["duration_ns"] = program.now // 2


def short_threads(program: Program, size: int) -> None:
    for number in range(size):
        with program.thread(1000 + number), program.range("request"):
            step(program)


def many_streams(program: Program, size: int) -> None:
    for number in range(size):
        program.stream_ends.clear()
        step(program, stream=20 + number)


def many_names(program: Program, size: int) -> None:
    for number in range(size):
        with program.range(f"item{number}x"):
            step(program, kernel=f"fused_{number}_kernel(float*)")


def many_captures(program: Program, size: int) -> None:
    for _ in range(size // 3):
        start = program.now
        for _ in range(3):
            with program.range("step"):
                step(program)
        program.file.add("raw_capture", process_id=program.process, start_ns=start, end_ns=program.now)
        program.work(500 * US)


def many_losses(program: Program, size: int) -> None:
    for _ in range(size // 3):
        for _ in range(3):
            step(program)
        stretch = {"start_ns": program.now, "end_ns": program.now + 50 * US}
        program.file.add("raw_loss", process_id=program.process, kind="dropped", count=1, **stretch)
        program.work(60 * US)


def many_allocations(program: Program, size: int) -> None:
    for number in range(size):
        block = {"memory_kind": 3, "device": 0, "address": number << 24, "bytes": 256 * (number + 1)}
        call = {"time_ns": program.now, "correlation_id": program.call("cudaMalloc", 40 * US)}
        program.file.add("raw_allocation", process_id=program.process, is_free=0, **call, **block)
        step(program)


def many_events(program: Program, size: int) -> None:
    for number in range(size):
        program.stream_ends = dict(list(program.stream_ends.items())[-2:])
        program.wait_for_stream(21 + number, 20 + number)
        program.launch("scale(float*)", 20 * US, stream=21 + number)
    program.sync()


def many_stacks(program: Program, size: int) -> None:
    file = program.file
    for number in range(size):
        frame = file.add("raw_frame", language="python", function="step", file="train.py", line=number + 1)
        stack = file.add("raw_stack", caller_id=number // 2 or None, frame_id=frame)
        sample = {"thread_id": program.thread_id(), "stack_id": stack}
        for call in (1, 2):
            file.add("raw_call_stack", correlation_id=program.correlation + call, weight=1, **sample)
        step(program)
        file.add("raw_host_sample", time_ns=program.now - 10 * US, weight_ns=50 * US, **sample)


def many_waiters(program: Program, size: int) -> None:
    for number in range(size):
        with program.thread(1000 + number):
            program.launch("scale(float*)", 100 * US)
            launched = program.now
            program.sync(7)
            program.now = launched
    program.sync()


def operators_on_many_streams(program: Program, size: int) -> None:
    for number in range(size):
        program.stream_ends.clear()
        with program.range("step"):
            step(program, kernel=ONE_OPERATOR, stream=20 + number)


def many_origins(program: Program, size: int) -> None:
    file = program.file
    for number in range(size):
        frame = file.add("raw_frame", language="python", function="step", file="train.py", line=number + 1)
        origin = file.add(
            "raw_origin",
            operator_id=file.intern("raw_string", text="aten::relu"),
            stack_id=file.add("raw_stack", frame_id=frame),
        )
        file.add(
            "raw_call_origin",
            process_id=program.process,
            correlation_id=program.correlation + 1,
            origin_id=origin,
        )
        step(program)


SHAPES: dict[str, Callable[[Program, int], None]] = {
    "ranges that are never closed": forgotten_pops,
    "deeply nested ranges": deep_nesting,
    "overlapping ranges": overlapping_ranges,
    "short-lived threads": short_threads,
    "streams": many_streams,
    "names of kernels and ranges": many_names,
    "steps in short captures": many_captures,
    "steps between losses": many_losses,
    "allocations": many_allocations,
    "streams that wait for each other": many_events,
    "call stacks": many_stacks,
    "threads that wait at once": many_waiters,
    "steps on streams of their own": operators_on_many_streams,
    "lines with operators": many_origins,
}
REPORTS = "summary kernels api histogram stalls gaps steps ranges slowest operators memory whatif events"
VIEWS = ("range_gpu_work", "waits", "gaps", "findings")


def commands_on(trace: Path) -> dict[str, list[str | Path]]:
    commands: dict[str, list[str | Path]] = {name: [trace, name] for name in REPORTS.split()}
    commands |= {f"sql {view}": [trace, "sql", f"SELECT * FROM {view}"] for view in VIEWS}
    for form in ("folded", "chrome", "sqlite"):
        commands[f"export {form}"] = [trace, "export", "--to", form, "-o", f"out.{form}"]
    return commands | {
        "report": [trace, "report", "-o", "out.html"],
        "diff": [trace, "diff", trace],
        "check": [trace, "check", "--baseline", trace, "--max-slowdown", "5%"],
    }


def quickest_ns(words: list[str | Path], settings: Settings) -> int:
    times = []
    for _ in range(settings.rounds or 3):
        process = Process([programs.built("gpuanalyze"), *words], settings.folder, settings.cores)
        times.append(process.finish(worst_status=1 if "check" in words else 0).duration_ns)
        for output in settings.folder.glob("out.*"):
            output.unlink()
    return min(times)


def save(shape: Callable[[Program, int], None], size: int, folder: Path) -> Path:
    program = Program(TraceFile(version=2))
    shape(program, size)
    folder.mkdir(parents=True)
    return Path(program.save(folder / "trace.db"))


def growth_row(settings: Settings) -> None:
    size = round(SIZE * settings.scale)
    for name, shape in SHAPES.items():
        traces = [save(shape, each, settings.folder / name / str(each)) for each in (size // 10, size)]
        small, large = (
            {command: quickest_ns(words, settings) for command, words in commands_on(trace).items()}
            for trace in traces
        )
        print(f"\n{size // 10:,} and {size:,} {name}")
        for command in large:
            what = f"{command}, {figures.duration(small[command])} and {figures.duration(large[command])}"
            figures.at_most(what, large[command] / small[command], 12)


def folder_row(settings: Settings) -> None:
    """The files are those of the tracer itself, since most of a small one is its schema."""
    first = settings.folder / "trace.db"
    script = ["init", "launch count=20", "sync"]
    run(
        [
            programs.built("gpuanalyze"),
            "run",
            "-o",
            first,
            "--",
            programs.built("standin/standin_app"),
            *script,
        ],
        settings,
    )
    folder = settings.folder / "job"
    folder.mkdir()
    files = round(FILES * settings.scale)
    for rank in range(files):
        with closing(sqlite3.connect(shutil.copy(first, folder / f"trace.rank{rank}.db"))) as trace, trace:
            trace.execute(
                "UPDATE raw_process SET pid = ?1 + 1, rank = ?1, host = 'node' || (?1 / 8)", (rank,)
            )
            trace.execute("UPDATE raw_device SET uuid = ?", (f"GPU-{rank}",))
    print(f"\nA folder of {files:,} small traces")
    commands = commands_on(folder) | {name: [folder, name] for name in ("ranks", "cluster")}
    commands["summary of one file's run"] = [folder / "trace.rank0.db"]
    for name, words in commands.items():
        read = files * words.count(folder) or files
        figures.at_most(f"ms a file in {name}", quickest_ns(words, settings) / 1e6 / read, 2)
