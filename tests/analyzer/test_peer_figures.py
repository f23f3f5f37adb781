"""Our figures equal those of Nsight Systems and torch.profiler on real traces."""

import csv
import gzip
import os
import re
import subprocess
from collections import Counter, defaultdict

import pytest
from support.analyzer import report, shared_file

EXPORTS = ["rtx3080-small", "two-gpu-before", "two-gpu-after"]
COPIES = {"Device-to-Device": "DtoD", "Host-to-Device": "HtoD", "Device-to-Host": "DtoH"}
COLUMNS = {"total_ns": "Total Time", "mean_ns": "Avg", "median_ns": "Med", "min_ns": "Min", "max_ns": "Max"}


def export(name):
    return shared_file(f"traces/nsys/{name}.sqlite.gz")


def read_csv(path):
    with path.open(newline="") as file:
        return list(csv.DictReader(file))


def their_name(row):
    if "Operation" in row:
        words = row["Operation"].strip("[]").split()[1:]
        return " ".join(COPIES.get(word, word) for word in words)
    return re.sub(r"(_v\d+)+$", "", row["Name"])


@pytest.mark.parametrize("name", EXPORTS)
@pytest.mark.parametrize(
    ("command", "table", "count"),
    [
        ("kernels", "cuda_gpu_kern_sum", "Instances"),
        ("api", "cuda_api_sum", "Num Calls"),
        ("memory", "cuda_gpu_mem_time_sum", "Count"),
    ],
)
def test_tables_equal_nsys_stats(name, command, table, count):
    theirs = {their_name(row): row for row in read_csv(shared_file(f"traces/nsys/{name}.{table}.csv"))}
    ours = report(export(name), command)["rows"]
    assert sorted(row["name"] for row in ours) == sorted(theirs)
    for row in ours:
        expected = theirs[row["name"]]
        assert row["calls"] == int(expected[count])
        # We round to whole nanoseconds, and they to tenths.
        for key, column in COLUMNS.items():
            assert row[key] == pytest.approx(float(expected[f"{column} (ns)"]), abs=0.55), (row["name"], key)
        assert row["stddev_ns"] == pytest.approx(float(expected["StdDev (ns)"]), abs=0.55)


@pytest.mark.parametrize(
    ("name", "kernels", "microseconds"),
    [
        ("alexnet", 79, 10692),
        ("event-sync-multi-stream", 3, 369),
        ("nccl", 2700, 162532.34),
        ("sampled-rank-0", 1154, 606519),
        ("sampled-rank-1", 1104, 651026),
        ("cpu-only", 0, 0),
    ],
)
def test_kernels_equal_torch_profilers(name, kernels, microseconds):
    path = shared_file(f"traces/torch-profiler/{name}.json.gz")
    rows = report(path, "kernels")["rows"]
    assert sum(row["calls"] for row in rows) == kernels
    assert sum(row["total_ns"] for row in rows) == pytest.approx(microseconds * 1000, abs=5)
    assert sum(row["calls"] for row in report(path, "histogram")["rows"]) == kernels


def nsys_stats(name, table, folder):
    if not os.environ.get("NSYS"):
        pytest.skip("set NSYS to the nsys program")
    plain = folder / "export.sqlite"
    plain.write_bytes(gzip.decompress(export(name).read_bytes()))
    command = [os.environ["NSYS"], "stats", "-r", table, "-f", "csv", "-o", folder / "out", plain]
    subprocess.run(command, check=True, capture_output=True, timeout=600)
    return read_csv(folder / f"out_{table}.csv")


@pytest.mark.parametrize("name", EXPORTS)
def test_queue_times_equal_nsys_stats(name, tmp_path):
    # They have a row for each thread, device and call as well.
    parts = defaultdict(list)
    for row in nsys_stats(name, "cuda_kern_exec_sum", tmp_path):
        parts[row["Kernel Name"]].append(row)
    ours = {row["name"]: row for row in report(export(name), "kernels")["rows"] if row["launch_mean_ns"]}
    assert ours.keys() == parts.keys()
    for kernel, rows in parts.items():
        for count, letter, key in (("QCount", "Q", "queue"), ("Count", "A", "launch")):
            counted = [row for row in rows if int(row[count]) > 0]
            total = sum(int(row[count]) * float(row[f"{letter}Avg (ns)"]) for row in counted)
            longest = max((int(row[f"{letter}Max (ns)"]) for row in counted), default=None)
            assert ours[kernel][f"{key}_total_ns"] == pytest.approx(
                total, abs=0.05 * ours[kernel]["calls"] + 1
            )
            assert ours[kernel][f"{key}_max_ns"] == longest
        assert ours[kernel]["queued"] == sum(int(row["QCount"]) for row in rows)


@pytest.mark.parametrize("name", EXPORTS[1:])
def test_projections_equal_nsys_stats(name, tmp_path):
    columns = {
        "projection_ns": "Total Proj Time (ns)",
        "calls_with_gpu_work": "Range Instances",
        "operations": "Total GPU Ops",
    }
    theirs, ours = Counter(), Counter()
    for row in nsys_stats(name, "nvtx_gpu_proj_sum", tmp_path):
        base = re.sub(r", (seq|op_id|sizes) = .*", "", row["Range"].split(":", 1)[1])
        theirs.update({(base, key): int(row[column]) for key, column in columns.items()})
    for row in report(export(name), "ranges", "--by", "name")["rows"]:
        ours.update({(row["name"], key): row[key] for key in columns})
    assert len(theirs) > 100
    assert +ours == +theirs
