"""The command line of scripts/bench."""

import argparse
import os
import re
import sqlite3
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from workloads import programs

from bench import analysis, answer, cluster, growth, operators, overhead, servers, tracer_line
from bench.processes import Settings


class Row(NamedTuple):
    measure: Callable[[Settings], None]
    needs_gpu: bool
    description: str


ROWS = {
    "calls": Row(overhead.calls_row, True, "overhead on launches, waits, graphs, polls and NVTX ranges"),
    "eager": Row(overhead.eager_row, True, "overhead on an eager PyTorch step"),
    "operators": Row(overhead.operators_row, True, "what operators add to that step"),
    "gpu-bound": Row(overhead.gpu_bound_row, True, "overhead on a GPU-bound training step"),
    "decoder": Row(overhead.decoder_row, True, "overhead on a graphed decoder, with each value of --graphs"),
    "op-windows": Row(
        operators.windows_row, True, "what the windows that observe operators add to eager steps"
    ),
    "tracer-line": Row(
        tracer_line.tracer_line_row, True, "the summary's line Tracer against the real slowdown"
    ),
    "dormant": Row(
        servers.dormant_row, True, "an eager step under --capture on-demand, before and after a capture"
    ),
    "sampled": Row(servers.sampled_row, True, "an eager step under --sample 1s/20s"),
    "look-back": Row(servers.look_back_row, False, "--keep-last on the stand-in: size, memory and 100 kills"),
    "launches": Row(answer.launches_row, True, "1,000,000 launches: exit, memory, time to the summary, size"),
    "scalar-reads": Row(answer.scalar_reads_row, True, "300,000 scalar reads: time to the summary, size"),
    "summary": Row(analysis.summary_row, False, "summary of 10 million records (needs --seed)"),
    "ranges": Row(analysis.ranges_row, False, "ranges of 10 million records (needs --seed)"),
    "scaling": Row(
        analysis.scaling_row, False, "100 million records against 10 (needs --seed and 15 GB of disk)"
    ),
    "growth": Row(growth.growth_row, False, "each command on ten times the input, in many shapes"),
    "folder": Row(growth.folder_row, False, "each command on a folder of 2,000 small traces"),
    "cluster": Row(cluster.cluster_row, False, "128 to 1,024 generated ranks with a planted straggler"),
    "writer": Row(analysis.writer_row, False, "the writer against a bare multi-row insert loop"),
}


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="scripts/bench",
        description="Measures gpuinject beside no tracer, a discarding CUPTI client and Nsight Systems.\n"
        "It uses the binaries in build/ or $GPUINJECT_BUILD_DIR, the nsys on the PATH or in $NSYS,\n"
        "and $TMPDIR for traces.",
        epilog="rows:\n" + "\n".join(f"  {name:<14}{row.description}" for name, row in ROWS.items()),
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("rows", nargs="+", choices=ROWS, metavar="ROW")
    parser.add_argument("--rounds", type=int, help="interleaved rounds (10 for overhead, else 3)")
    parser.add_argument("--scale", type=float, default=1.0, help="the share of a row's full size to run")
    parser.add_argument("--seed", type=Path, help="a SQLite export of Nsight Systems, plain or gzipped")
    parser.add_argument(
        "--cores",
        type=lambda text: [int(core) for core in text.split(",")],
        default=sorted(os.sched_getaffinity(0))[-16:],
        help="the cores to run on, such as 4,5,6,7 (the last 16)",
    )
    arguments = parser.parse_args()
    if arguments.scale <= 0 or (arguments.rounds is not None and arguments.rounds < 1):
        parser.error("--scale and --rounds must be above zero")
    if programs.gpu_name() is None and (rows := [row for row in arguments.rows if ROWS[row].needs_gpu]):
        parser.error(f"there is no NVIDIA GPU here for {', '.join(rows)}")
    return arguments


def main() -> int:
    arguments = parse_arguments()
    processor = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    print(
        programs.gpu_name() or "no GPU",
        f"{len(arguments.cores)} cores",
        *(processor.groups() if processor else ()),
        sep=" · ",
    )
    status = 0
    with tempfile.TemporaryDirectory(prefix="gpuinject-bench-", ignore_cleanup_errors=True) as folder:
        seed = arguments.seed and arguments.seed.resolve()
        settings = Settings(Path(folder), arguments.cores, arguments.rounds, arguments.scale, seed)
        for name in dict.fromkeys(arguments.rows):
            try:
                ROWS[name].measure(settings)
            except (programs.SetupError, OSError, sqlite3.Error) as error:
                print(f"scripts/bench: {name}: {error}", file=sys.stderr)
                status = 2
            sys.stdout.flush()
    return status


if __name__ == "__main__":
    sys.exit(main())
