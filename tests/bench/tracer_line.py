"""Whether the summary's line `Tracer` tells how much tracing slowed a program."""

import json
import statistics
import subprocess
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from workloads import programs

from bench import figures, overhead
from bench.processes import NONE, OURS, Settings
from bench.turns import take_turns


def stated_share(trace: Path, name: str) -> float:
    command = [str(programs.built("gpuanalyze")), str(trace), "summary", "--range", name, "--format", "json"]
    summary = json.loads(subprocess.run(command, capture_output=True, check=True).stdout)
    return float(summary["tracer_cost_ns"] / summary["steady"]["wall_ns"])


def compare(command: Sequence[str], names: Sequence[str], settings: Settings) -> None:
    settings = replace(settings, folder=settings.folder / "tracer-line", rounds=settings.rounds or 10)
    for name, turns in take_turns(command, names, settings, (NONE, OURS), 4).items():
        overhead.show(name, turns)
        measured = 1 - turns.ratio(NONE, OURS).value
        traces = (settings.folder / names[0] / OURS).glob("*/trace.db")
        stated = statistics.median(stated_share(trace, name) for trace in traces)
        print(f"  tracing took {measured:.1%} of the traced time, and the line says {stated:.1%}")
        figures.at_most(
            "error, in percent of the traced time", 100 * abs(stated - measured), max(25 * measured, 2)
        )


def tracer_line_row(settings: Settings) -> None:
    compare([str(programs.cuda_program("timed"))], ["launch", "polling", "round-trip", "graph"], settings)
    compare(programs.python_program("torch_train"), ["eager-step", "graphed-decoder"], settings)
