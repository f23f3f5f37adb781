"""Traces the twins and the five questions: python3 -m recordings.record_twins FOLDER [NAME_PATTERN]."""

import csv
import gzip
import os
import re
import sqlite3
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

from workloads import programs
from workloads.programs import SetupError

SHARED_TWINS = {
    name: name
    for name in (
        "round_trips",
        "early_wait",
        "pageable_copy",
        "allocation_churn",
        "tiny_launches",
        "host_work",
        "slow_call",
        "small_grid",
        "full_queue",
    )
} | {"graph_rebuild": "repeated_setup"}
CUDA_TWINS = SHARED_TWINS | {
    "pageable_upload": "pageable_copy",
    "pinned_churn": "allocation_churn",
    "pool_churn": "allocation_churn",
    "module_reload": "repeated_setup",
    "low_occupancy": "low_occupancy",
    "serialized_streams": "serialized_streams",
    "failed_calls": "failed_calls",
    "page_faults": "page_faults",
    "slow_reply": "blocked",
    "callback": "host_function",
}
TORCH_TWINS = SHARED_TWINS | {"small_uploads": "round_trips"}
MODEL_TWINS = {
    "vit_float32": "no_tensor_cores",
    "vgg_float32": "no_tensor_cores",
    "llama_odd_width": "misaligned_shapes",
    "llama_even_width": "misaligned_shapes",
    "llama_attention": "unfused_attention",
    "vit_attention": "unfused_attention",
    "bert_attention_float32": "unfused_attention",
    "vgg_layout": "layout_conversion",
    "darknet_layout": "layout_conversion",
    "gelu_by_hand": "unfused_kernels",
    "graph_convolution": "repeated_preparation",
    "filter_on_host": "needless_transfers",
}
ARRAY_TWINS = {
    "option_prices": "unfused_kernels",
    "spectrum_on_host": "needless_transfers",
    "jax_highest": "no_tensor_cores",
    "jax_heat": "op_by_op",
    "kernel_source": "recompilation",
    "growing_history": "garbage_collection",
    "busy_logger": "gil_contention",
    "shared_lock": "blocked",
    "particles": "memory_access",
}
HOST_TWINS = {
    "loader_in_loop": "data_loading",
    "few_workers": "data_loading",
    "triton_constant": "recompilation",
    "compiled_shapes": "recompilation",
    "triton_key": "autotuning",
    "audio_lengths": "autotuning",
    "moving_average": "per_tensor_loop",
    "busy_neighbours": "cpu_starved",
}
SETTINGS = {"page_faults": {"GPUINJECT_UNIFIED_MEMORY": "on"}, "memory_access": {"GPUINJECT_COUNTERS": "on"}}
QUESTION_TWINS = {"question1": "round_trips", "question2": "early_wait"}
QUESTIONS = {"question3.failed": "failed_calls", "question4": "low_occupancy", "question5": "full_queue"}


@dataclass(frozen=True)
class Case:
    trace: str
    argument: str
    cause: str


def twins(prefix: str, causes: dict[str, str]) -> list[Case]:
    return [
        Case(f"{prefix}{name}.{variant}", f"{name}.{variant}", cause)
        for name, cause in causes.items()
        for variant in ("slow", "fixed")
    ]


class Run:
    """One process in a folder of its own."""

    def __init__(self, command: Sequence[str], cases: Sequence[Case], top: Path, traced: bool) -> None:
        self.folder = Path(tempfile.mkdtemp(dir=top))
        variables = programs.injected(programs.built("libgpuinject.so")) if traced else {}
        variables |= SETTINGS.get(cases[0].cause, {})
        self.child = subprocess.Popen(
            [*command, *(case.argument for case in cases)],
            cwd=self.folder,
            env=os.environ | variables,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
        )

    def read_line(self) -> str:
        assert self.child.stdout is not None
        if not (line := self.child.stdout.readline()):
            raise SetupError(f"{self.child.args!r} ended early")
        return str(line)

    def go(self) -> None:
        assert self.child.stdin is not None
        self.child.stdin.close()

    def run_ms(self) -> str:
        return f"{int(self.read_line().removeprefix('run_ns')) / 1e6:.2f}"


def compress(path: Path, target: Path) -> None:
    """Stores a trace, less what would identify the machine."""
    with closing(sqlite3.connect(path, isolation_level=None)) as trace:
        (command,) = trace.execute("SELECT command FROM raw_process").fetchone()
        command = " ".join(Path(word).name for word in command.split() if word != "--wait")
        trace.execute(
            "UPDATE raw_process SET host = 'gpu-host', command = ?, run_id = iif(rank IS NULL, ?, ?)",
            (command, target.name, target.parent.name),
        )
        for table, column in (("raw_frame", "file"), ("raw_module", "path")):
            update = f"UPDATE {table} SET {column} = replace({column}, ?, '/src/gpuinject')"
            trace.execute(update, (str(programs.ROOT),))
        trace.executescript(
            """UPDATE raw_device SET uuid = NULL; DELETE FROM raw_fact WHERE kind = 'variable';
               UPDATE raw_jit SET cache_path = NULL; VACUUM"""
        )
    target.write_bytes(gzip.compress(path.read_bytes(), mtime=0))


def store(run: Run, target: Path) -> None:
    if run.child.wait() != 0:
        raise SetupError(f"{run.child.args!r} ended with status {run.child.returncode}")
    path = run.folder / "trace.db"
    with closing(sqlite3.connect(path)) as trace:
        if not trace.execute("SELECT 1 FROM ranges WHERE name = 'run'").fetchone():
            raise SetupError(f"the trace of {run.child.args!r} has no range named run")
    compress(path, target)


def time_untraced(run: Run, cases: list[Case]) -> list[str]:
    run.go()
    times = [run.run_ms() for _ in cases]
    run.child.wait()
    return times


def record(command: list[str], cases: list[Case], folder: Path, scratch: Path) -> list[list[str]]:
    """A case that fails is told of and left out, since the others have cost GPU time."""
    # These leave threads, caches and settings behind, so they cannot share one untraced process.
    timed = [case for case in cases if not case.trace.startswith(("model-", "host-", "array-"))]
    plans = [(timed, False)] * bool(timed) + [([case], True) for case in cases]
    runs: Iterator[Run] = (Run(command, chosen, scratch, traced) for chosen, traced in plans)
    if "--wait" in command:
        started = list(runs)
        for run in started:
            run.read_line()
        runs = iter(started)
    untraced = dict(zip(timed, time_untraced(next(runs), timed), strict=True)) if timed else {}
    rows = []
    # A process that is still ending would slow the next one, and show in its counters.
    for case, run in zip(cases, runs, strict=True):
        run.go()
        try:
            row = [case.trace, case.cause, untraced.get(case, "-"), run.run_ms()]
            store(run, folder / f"{case.trace}.db.gz")
        except SetupError as error:
            print(error, file=sys.stderr)
            continue
        rows.append(row)
        print(*row, flush=True)
    return rows


def update_table(path: Path, rows: list[list[str]]) -> None:
    earlier = [line.split("\t") for line in path.read_text().splitlines()[1:]] if path.exists() else []
    with path.open("w", newline="") as file:
        table = csv.writer(file, delimiter="\t", lineterminator="\n")
        table.writerow(["trace", "cause", "untraced_ms", "traced_ms"])
        table.writerows(sorted({row[0]: row for row in earlier + rows}.values()))


def main(folder: Path, pattern: str) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    programs.build_all()
    questions = twins("", QUESTION_TWINS) + [Case(name, name, cause) for name, cause in QUESTIONS.items()]
    for command, cases in (
        ([str(programs.cuda_program("questions"))], questions),
        ([str(programs.cuda_program("twins"))], twins("cuda-", CUDA_TWINS)),
        ([str(programs.cuda_program("limits"))], twins("cuda-", {"strided": "memory_access"})),
        ([*programs.python_program("torch_twins"), "--wait"], twins("torch-", TORCH_TWINS)),
        ([*programs.python_program("model_twins"), "--wait"], twins("model-", MODEL_TWINS)),
        ([*programs.python_program("host_twins"), "--wait"], twins("host-", HOST_TWINS)),
        ([*programs.python_program("array_twins"), "--wait"], twins("array-", ARRAY_TWINS)),
    ):
        chosen = [case for case in cases if re.search(pattern, case.trace)]
        with tempfile.TemporaryDirectory() as scratch:
            update_table(folder / "times.tsv", record(command, chosen, folder, Path(scratch)))


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2] if len(sys.argv) > 2 else "")
