"""Runs programs on fixed cores, under each of the profilers that the benchmark compares."""

import os
import signal
import sqlite3
import subprocess
import time
from collections.abc import Mapping, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass, field
from pathlib import Path

from workloads import programs
from workloads.programs import SetupError

NONE = "no tracer"
FLOOR = "discarding client"
OURS = "gpuinject"
SWITCHED = "gpuinject, switched on"
SAMPLED_GRAPHS = "gpuinject, sampled graphs"
WHOLE_GRAPHS = "gpuinject, whole graphs"
NO_OPERATORS = "gpuinject, no operators"
ALL_CALLS = "gpuinject, all calls"
PEER = "Nsight Systems"

TRACER_SETTINGS = {
    OURS: {},
    SWITCHED: {"GPUINJECT_CAPTURE": "profiler-api"},
    SAMPLED_GRAPHS: {"GPUINJECT_GRAPHS": "sampled"},
    WHOLE_GRAPHS: {"GPUINJECT_GRAPHS": "whole"},
    NO_OPERATORS: {"GPUINJECT_OPERATORS": "off"},
    ALL_CALLS: {"GPUINJECT_API": "all"},
}
# The coverage that matches the tracer's.
PEER_FLAGS = ["-t", "cuda,nvtx", "-s", "none", "--cpuctxsw=none", "--cuda-graph-trace=node"]
PEER_SUMMARY = ["stats", "-r", "cuda_api_sum,cuda_gpu_kern_sum,cuda_gpu_mem_time_sum"]


@dataclass(frozen=True)
class Settings:
    folder: Path
    cores: list[int]
    rounds: int | None
    scale: float
    seed: Path | None


@dataclass(frozen=True)
class Variant:
    name: str
    variables: dict[str, str] = field(default_factory=dict)
    prefix: list[str] = field(default_factory=list)


def nsys() -> str:
    path = programs.find_nsys()
    if path is None:
        raise SetupError("Nsight Systems is missing: put nsys on the PATH, or set NSYS")
    return path


def variant(name: str) -> Variant:
    if name == NONE:
        return Variant(name)
    if name == PEER:
        return Variant(name, prefix=[nsys(), "profile", *PEER_FLAGS, "-o", "report"])
    if name == FLOOR:
        return Variant(name, programs.injected(programs.built("libbench_discard.so")))
    return Variant(name, programs.injected(programs.built("libgpuinject.so")) | TRACER_SETTINGS[name])


class Process:
    """A command in a process group of its own, with its output in FOLDER/log."""

    def __init__(
        self,
        command: Sequence[str | Path],
        folder: Path,
        cores: Sequence[int],
        variables: Mapping[str, str] | None = None,
    ) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        self.command = [str(word) for word in command]
        self.log = folder / "log"
        self.start_ns = time.monotonic_ns()
        with self.log.open("w") as log:
            self.child = subprocess.Popen(
                ["taskset", "-c", ",".join(map(str, cores)), *self.command],
                cwd=folder,
                env={**os.environ, **(variables or {})},
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                start_new_session=True,
            )

    def has_ended(self) -> bool:
        # This leaves the process to be reaped by finish, which needs its resource usage.
        return os.waitid(os.P_PID, self.child.pid, os.WEXITED | os.WNOHANG | os.WNOWAIT) is not None

    def printed(self, key: str) -> int | None:
        """The number after `key` in the output so far."""
        for line in self.log.read_text(errors="replace").split("\n")[:-1]:
            if line.startswith(f"{key} "):
                return int(line.split()[1])
        return None

    def failure(self, what: str) -> SetupError:
        return SetupError(f"{' '.join(self.command)} {what}:\n{self.log.read_text(errors='replace')[-2000:]}")

    def finish(self, worst_status: int = 0) -> "Finished":
        try:
            _, status, usage = os.wait4(self.child.pid, 0)
        except KeyboardInterrupt:
            self.kill()
            raise
        end_ns = time.monotonic_ns()
        self.child.returncode = os.waitstatus_to_exitcode(status)
        if not 0 <= self.child.returncode <= worst_status:
            raise self.failure(f"ended with status {self.child.returncode}")
        return Finished(end_ns, end_ns - self.start_ns, usage.ru_maxrss * 1024)

    def kill(self) -> None:
        if self.child.returncode is None:
            with suppress(ProcessLookupError):
                os.killpg(self.child.pid, signal.SIGKILL)
            self.child.wait()


@dataclass(frozen=True)
class Finished:
    end_ns: int
    duration_ns: int
    peak_bytes: int  # never below the size of this Python process, which the command starts as


def require_whole_records(name: str, process: Process) -> None:
    """A figure counts only if its profiler was loaded and kept everything."""
    if name == FLOOR and not process.printed("discarded_bytes"):
        raise process.failure("gave the discarding client no records")
    if name in TRACER_SETTINGS:
        path = process.log.with_name("trace.db")
        if not path.exists():
            raise process.failure("left no trace")
        with closing(sqlite3.connect(path)) as trace:
            losses = trace.execute("SELECT kind, count, detail FROM losses").fetchall()
            if losses or not trace.execute("SELECT 1 FROM kernels LIMIT 1").fetchone():
                raise process.failure(f"left a trace with no kernels or with losses {losses}")
