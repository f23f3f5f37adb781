"""The row for large jobs: time and memory against the number of ranks."""

import json
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from support.job import Job
from workloads import programs
from workloads.programs import SetupError

from bench import figures
from bench.analysis import compare, run
from bench.processes import Settings

RANKS = (128, 256, 512, 1024)
STEPS = 100
# The straggler's kernels take this much longer; those of all ranks vary by 5%.
SLOWDOWN = 1.15


def planted_job(folder: Path, ranks: int, settings: Settings) -> Path:
    straggler = ranks * 2 // 3
    # Elsewhere, because a child's peak memory starts at that of this process.
    with ProcessPoolExecutor(1) as pool:
        pool.submit(
            Job(ranks, steps=STEPS, noise=0.05, slower_gpu={straggler: SLOWDOWN}).save, folder
        ).result()
    run([programs.built("gpuanalyze"), folder, "cluster", "--format", "json"], settings)
    named = [row["rank"] for row in json.loads((settings.folder / "log").read_text())["slow_ranks"]]
    if named != [straggler]:
        raise SetupError(f"of {ranks} ranks, {straggler} is slow, and {named} were named")
    print(f"  met     of {ranks:,} ranks, only the planted straggler, rank {straggler}, is named")
    return folder


def cluster_row(settings: Settings) -> None:
    sizes = {f"{ranks:,} ranks": ranks for ranks in (max(round(full * settings.scale), 2) for full in RANKS)}
    commands: dict[str, list[str | Path]] = {
        name: [programs.built("gpuanalyze"), planted_job(settings.folder / name, ranks, settings), "cluster"]
        for name, ranks in sizes.items()
    }
    times, _ = compare(f"cluster, {STEPS} steps a rank", commands, settings)
    per_rank = [times[name] / ranks for name, ranks in sizes.items()]
    figures.at_most("time a rank, largest job over smallest", per_rank[-1] / per_rank[0], 1.2)
