"""Real files from other tools, against the figures that those tools give."""

import csv
import gzip
import json
import re
import statistics
from collections import defaultdict
from decimal import Decimal

import pytest
from support.file_commands import rows, shared_trace

COPY_NAMES = {
    "memcpy HtoD": "[CUDA memcpy Host-to-Device]",
    "memcpy DtoH": "[CUDA memcpy Device-to-Host]",
    "memcpy DtoD": "[CUDA memcpy Device-to-Device]",
    "memset": "[CUDA memset]",
}
QUERIES = {
    "cuda_api_sum": "SELECT name, duration_ns FROM api_calls",
    "cuda_gpu_kern_sum": "SELECT name, duration_ns FROM kernels",
    "cuda_gpu_mem_time_sum": "SELECT name, duration_ns FROM memcpys UNION ALL SELECT name, duration_ns FROM memsets",
}


@pytest.mark.parametrize("report", QUERIES)
@pytest.mark.parametrize("name", ["rtx3080-small", "two-gpu-before", "two-gpu-after"])
def test_statistics_equal_nsys_stats(name, report):
    durations = defaultdict(list)
    for operation, duration in rows(shared_trace(f"nsys/{name}.sqlite.gz"), QUERIES[report]):
        durations[COPY_NAMES.get(operation, operation)].append(duration)
    ours = {key: (sum(d), len(d), statistics.median(d), min(d), max(d)) for key, d in durations.items()}
    with shared_trace(f"nsys/{name}.{report}.csv").open() as file:
        lines = list(csv.reader(file))[1:]
    theirs = {
        re.sub(r"(_v\d+)+$", "", row[8]): tuple(float(row[i]) for i in (1, 2, 4, 5, 6)) for row in lines
    }
    assert ours == theirs


def test_a_wait_does_not_move_its_context_to_device_0():
    trace = shared_trace("nsys/two-gpu-before.sqlite.gz")
    places = "SELECT DISTINCT pid, context, device FROM {} ORDER BY pid"
    assert rows(trace, places.format("synchronizations")) == rows(trace, places.format("kernels"))
    assert [device for _, _, device in rows(trace, places.format("kernels"))] == [0, 1]


def test_polls_without_calls_stay_synchronizations():
    trace = shared_trace("causes/scalar-reads.slow.sqlite.gz")
    assert rows(trace, "SELECT kind, count(*) FROM synchronizations GROUP BY kind") == [("stream", 66018)]
    assert rows(trace, "SELECT count(*) FROM api_calls") == [(36050,)]


@pytest.mark.parametrize(
    ("name", "count", "total_ns"),
    [
        ("alexnet", 79, 10_692_000),
        ("cpu-only", 0, None),
        ("event-sync-multi-stream", 3, 369_000),
        ("nccl", 2700, 162_532_340),
        ("sampled-rank-0", 1154, 606_519_000),
        ("sampled-rank-1", 1104, 651_026_000),
    ],
)
def test_torch_kernel_totals(name, count, total_ns):
    trace = shared_trace(f"torch-profiler/{name}.json.gz")
    query = "SELECT count(*), sum(duration_ns), (SELECT group_concat(complete) FROM processes) FROM kernels"
    assert rows(trace, query) == [(count, total_ns, "1")]


def test_torch_times_are_exact():
    trace = shared_trace("torch-profiler/nccl.json.gz")
    document = json.loads(gzip.decompress(trace.read_bytes()), parse_float=Decimal)
    starts = [event["ts"] for event in document["traceEvents"] if event.get("cat") == "kernel"]
    expected = sorted((int(ts * 1000) + document["baseTimeNanoseconds"],) for ts in starts)
    assert rows(trace, "SELECT k.start_ns + origin_unix_ns FROM kernels k, processes ORDER BY 1") == expected


def test_folder_of_two_ranks(tmp_path):
    for rank in (0, 1):
        (tmp_path / f"{1 - rank}.json.gz").symlink_to(
            shared_trace(f"torch-profiler/sampled-rank-{rank}.json.gz")
        )
    query = "SELECT process_id, rank, count(*) FROM kernels JOIN processes USING (process_id) GROUP BY 1"
    assert rows(tmp_path, query) == [(1, 0, 1154), (2, 1, 1104)]
