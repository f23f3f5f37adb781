"""Traces the programs whose operators and lines are known: python3 -m recordings.record_origins FOLDER."""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

from workloads import programs

from recordings.record_twins import compress

RANKS = {
    "WORLD_SIZE": "2",
    "MASTER_ADDR": "127.0.0.1",
    "MASTER_PORT": "29517",
    "GPUINJECT_RUN": "collectives",
}
# Those in one group run together.
GROUPS: list[dict[str, tuple[str, dict[str, str]]]] = [
    {"transformer": ("transformer", {})},
    {"decoder": ("decoder", {})},
    {"leak": ("leak", {})},
    *({name: (name, {"GPUINJECT_CAPTURE_RANGE": "run"})} for name in ("compiled", "resnet")),
    {"varying": ("varying", {"GPUINJECT_OPERATORS": "all"})},
    {"leak-tensors": ("leak", {"GPUINJECT_TENSORS": "on"})},
    {f"collectives/rank{rank}": ("collectives", RANKS | {"RANK": str(rank)}) for rank in range(2)},
]


def start(command: list[str], trace: Path, variables: dict[str, str]) -> "subprocess.Popen[str]":
    trace.parent.mkdir(exist_ok=True)
    variables = variables | programs.injected(programs.built("libgpuinject.so"))
    environment = os.environ | variables | {"GPUINJECT_OUTPUT": str(trace)}
    return subprocess.Popen(
        command, env=environment, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
    )


def main(folder: Path, scratch: Path) -> None:
    children = {
        name: start(
            [*programs.python_program("origins"), program, "--wait"], scratch / f"{name}.db", variables
        )
        for group in GROUPS
        for name, (program, variables) in group.items()
    }
    late = {"GPUINJECT_CAPTURE": "profiler-api"}
    start([str(programs.cuda_program("graphs"))], scratch / "graphs.db", late).communicate()
    start(programs.python_program("jax_step"), scratch / "jax.db", {}).communicate()
    for group in GROUPS:
        for name in group:
            print(file=children[name].stdin, flush=True)
        for name in group:
            print(name, children[name].communicate()[0], flush=True)
    for trace in scratch.glob("**/*.db"):
        target = folder / f"{trace.relative_to(scratch)}.gz"
        target.parent.mkdir(parents=True, exist_ok=True)
        compress(trace, target)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        main(Path(sys.argv[1]), Path(temporary))
