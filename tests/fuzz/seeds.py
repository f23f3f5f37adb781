"""Writes the first inputs for a fuzzer: PYTHONPATH=tests python3 tests/fuzz/seeds.py IMPORTER FOLDER"""

import gzip
import json
import random
import sys
from pathlib import Path

from support.foreign_traces import (
    NAMES_WITH_QUOTES,
    Tables,
    nsys_tables,
    torch_steps,
    torch_trace,
    with_odd_values,
    with_raw_name,
    write_nsys,
)
from support.nvprof_profile import nvprof_tables

ODD_SEEDS = 200


def write_sqlite_seeds(folder: Path, tables: Tables) -> None:
    """The whole sample, and each table beside only the strings and the calls, so that mutations often hit its rows."""
    basis = {name: rows for name, rows in tables.items() if name.endswith(("RUNTIME", "StringTable"))}
    seeds = {"all": tables, **{name: {**basis, name: rows} for name, rows in tables.items()}}
    seeds.update({f"odd-{seed}": with_odd_values(tables, random.Random(seed)) for seed in range(ODD_SEEDS)})
    for name, seed in seeds.items():
        (folder / name).unlink(missing_ok=True)
        write_nsys(folder / name, seed)


def write_torch_seeds(folder: Path) -> None:
    trace = torch_trace()
    text = json.dumps(trace)
    (folder / "plain").write_text(text)
    (folder / "gzip").write_bytes(gzip.compress(text.encode(), mtime=0))
    (folder / "utf-16").write_text(
        json.dumps(trace["traceEvents"][:2], ensure_ascii=False), encoding="utf-16"
    )
    for seed in range(ODD_SEEDS):
        (folder / f"odd-{seed}").write_text(json.dumps(with_odd_values(trace, random.Random(seed))))
    for index, event in enumerate(trace["traceEvents"]):
        (folder / f"event-{index}").write_text(json.dumps([trace["traceEvents"][3], event]))
    ranks = [torch_steps(pid=10 + rank, device=rank)[:10] for rank in range(2)]
    (folder / "ranks").write_text(json.dumps(ranks[0] + ranks[1]))
    labelled = [{**event, "pid": f"[TP0{rank}] {event['pid']}"} for rank in range(2) for event in ranks[rank]]
    (folder / "labelled").write_text(json.dumps(labelled))
    (folder / "stray").write_text(json.dumps([*ranks[0], {**ranks[0][1], "ts": 0}]))
    (folder / "counters").write_text(json.dumps([ranks[0][1], {**ranks[0][2], "cat": "cuda_profiler_range"}]))
    write_json_seeds(folder)


def write_json_seeds(folder: Path) -> None:
    events = torch_trace()["traceEvents"]
    for index, name in enumerate([*NAMES_WITH_QUOTES, "--token=a 'pwd': 'b' http://c:d@e"]):
        (folder / f"quotes-{index}").write_text(with_raw_name(events[:2], name) + "}, {")
    for index, event in enumerate(events):
        (folder / f"one-{index}").write_text(json.dumps([event]).replace('"ph"', '"rate": N/A, "ph"'))


if __name__ == "__main__":
    {
        "nsys": lambda folder: write_sqlite_seeds(folder, nsys_tables()),
        "nvprof": lambda folder: write_sqlite_seeds(folder, nvprof_tables()),
        "torch": write_torch_seeds,
        "json": write_json_seeds,
    }[sys.argv[1]](Path(sys.argv[2]))
