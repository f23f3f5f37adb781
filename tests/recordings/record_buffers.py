"""Records the raw CUPTI buffers of three programs: python3 -m recordings.record_buffers FOLDER."""

import gzip
import json
import os
import struct
import subprocess
import sys
import tempfile
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from workloads import programs

RECORD_CHUNK = 4
# The view that each CUPTI activity kind fills.
VIEWS = {1: "memcpys", 22: "memcpys", 2: "memsets", 4: "api_calls", 5: "api_calls", 10: "kernels"}
MARKER_KIND = 12
INSTANT_FLAG, START_FLAG = 1, 2


def records(recording: bytes) -> Iterator[bytes]:
    offset = len(b"GPUIREC1")
    while offset < len(recording):
        chunk, size = struct.unpack_from("<II", recording, offset)
        payload = recording[offset + 8 : offset + 8 + size]
        if chunk == RECORD_CHUNK:
            pointers, times = struct.unpack_from("<II", payload)
            yield payload[8 + 8 * pointers + 4 * times :]
        offset += 8 + size


def count_rows(recording: bytes) -> dict[str, int]:
    counts = Counter(dict.fromkeys([*VIEWS.values(), "ranges", "marks"], 0))
    for record in records(recording):
        kind, flags = struct.unpack_from("<II", record)
        if kind in VIEWS:
            counts[VIEWS[kind]] += 1
        elif kind == MARKER_KIND and flags & (INSTANT_FLAG | START_FLAG):
            counts["marks" if flags & INSTANT_FLAG else "ranges"] += 1
    return dict(counts)


def record(name: str, command: list[str], folder: Path) -> None:
    with tempfile.NamedTemporaryFile() as file:
        variables = programs.injected(programs.built("libbench_record.so")) | {"BENCH_RECORDING": file.name}
        # With the cache off, the driver compiles PTX on every run, which gives a JIT record.
        variables["CUDA_CACHE_DISABLE"] = "1"
        subprocess.run(command, env=os.environ | variables, check=True, timeout=300)
        recording = file.read()
    (folder / f"{name}.cupti.gz").write_bytes(gzip.compress(recording, mtime=0))
    description = {"command": " ".join(Path(word).name for word in command), "counts": count_rows(recording)}
    (folder / f"{name}.json").write_text(json.dumps(description, indent=2) + "\n")


def main(folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    record("example", [str(programs.cuda_program("example"))], folder)
    record("every-kind", [str(programs.cuda_program("counts")), "every_kind"], folder)
    record("pytorch", [*programs.python_program("torch_train"), "steps", "4"], folder)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
