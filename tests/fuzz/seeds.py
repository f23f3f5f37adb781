"""Writes the first inputs for a fuzzer: PYTHONPATH=tests python3 tests/fuzz/seeds.py nsys|torch FOLDER"""

import gzip
import json
import random
import sys
from pathlib import Path

from support.foreign_traces import nsys_tables, torch_trace, with_odd_values, write_nsys

ODD_SEEDS = 200


def write_nsys_seeds(folder: Path) -> None:
    """The whole sample, and each table beside only the calls, so that mutations often hit its rows."""
    tables = nsys_tables()
    calls = {"CUPTI_ACTIVITY_KIND_RUNTIME": tables["CUPTI_ACTIVITY_KIND_RUNTIME"]}
    seeds = {"all": tables, **{name: {**calls, name: rows} for name, rows in tables.items()}}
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


if __name__ == "__main__":
    {"nsys": write_nsys_seeds, "torch": write_torch_seeds}[sys.argv[1]](Path(sys.argv[2]))
