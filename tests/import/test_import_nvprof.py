import random
import re

import pytest
from support.analyzer import ROOT, report
from support.file_commands import analyze, converted, rows, stock_rows
from support.foreign_traces import PID, with_odd_values, write_nsys
from support.nvprof_profile import START, TID, call, nvprof_tables

EXPECTED = {
    "pid, source, complete, origin_unix_ns FROM processes": [(PID, "nvprof", 1, START)],
    "name, start_ns, duration_ns, device, stream, grid_x, grid_y, block_x, registers, static_shared_bytes, "
    "dynamic_shared_bytes FROM kernels": [
        ("void scale<float>(float*)", start, duration, 1, 7, 8, 2, 128, 32, 64, 1024)
        for start, duration in [(1500, 500), (3500, 200)]
    ],
    "name, result, tid FROM api_calls WHERE correlation_id <> 7": [
        (name, 600 if name == "cudaEventQuery" else 0, TID % 2**32)
        for name in [
            "cuInit",
            "cudaLaunchKernel",
            "cudaMemcpy",
            "cudaMemset",
            "cudaEventQuery",
            "cudaDeviceSynchronize",
            "unknown call 9999",
        ]
    ],
    "direction, src_kind, dst_kind, bytes, correlation_id, dst_device FROM memcpys": [
        ("DtoH", "device", "pageable", 64, 2, None),
        ("PtoP", "device", "device", 8, 2, 0),
    ],
    "memory_kind, bytes, value FROM memsets": [("device", 32, 255)],
    "kind, device, stream, event FROM synchronizations": [("context", 1, None, None)],
    "stream, event FROM event_records": [(13, 11)],
    "name, kind, start_ns, end_ns FROM ranges": [
        ("step", "push_pop", 900, 3150),
        ("copies", "start_end", 950, 1300),
        ("trainer", "push_pop", 3250, None),
    ],
    "name, domain FROM marks": [("here", "library")],
    "name, uuid, multiprocessors, memory_bytes_per_second FROM devices": [
        ("Tesla V100", "GPU-00010203-0405-0607-0809-0a0b0c0d0e0f", 80, 9 * 10**11)
    ],
    "stream, kind, priority, name FROM streams": [
        (7, "legacy_default", None, None),
        (13, "non_blocking", -1, "copies"),
    ],
    "name FROM threads WHERE name NOT NULL": [("trainer",)],
    "kind, duration_ns FROM overheads": [("tracer", 20)],
    "time_ns, is_free, bytes FROM raw_allocation": [(600, 0, 512), (3200, 1, 512)],
    "kind, device, amount FROM raw_unified_memory": [(1, 1, 4096), (3, None, 1)],
    "* FROM losses": [],
}


@pytest.fixture
def profile(tmp_path):
    return write_nsys(tmp_path / "run.nvvp", nvprof_tables())


def test_every_kind_of_record(profile):
    trace = converted(profile)
    for query, expected in EXPECTED.items():
        assert sorted(stock_rows(trace, f"SELECT {query}"), key=repr) == sorted(expected, key=repr), query


def test_a_profile_opens_in_a_folder_and_with_nvprofs_flag(profile):
    assert report(profile.parent)["kernels_run"] == 2
    assert report(profile.parent, "cluster")["ranks"][0]["pid"] == PID
    assert re.search(r"700ns +2 .*scale", analyze("nvprof", "-i", profile).stderr)


def test_calls_have_the_names_of_cuptis_headers(tmp_path):
    cache = (ROOT / "build" / "CMakeCache.txt").read_text()
    cuda = re.search(r"GPUINJECT_CUDA_FOUND_IN:INTERNAL=(.+)", cache)
    headers = sorted(ROOT.joinpath(cuda[1]).resolve().rglob("cupti_*_cbid.h")) if cuda else []
    tables, expected = {"StringTable": nvprof_tables()["StringTable"]}, {}
    for header in headers:
        pattern = r"CUPTI_(RUNTIME|DRIVER)_TRACE_CBID_(cu\w+?)(?:_v\d+|_ptsz|_ptds)* += (\d+)"
        for api, name, cbid in re.findall(pattern, header.read_text()):
            # nvprof ended with CUDA 12, and newer headers go on.
            if int(cbid) < {"RUNTIME": 490, "DRIVER": 780}[api]:
                number = len(expected) + 1
                tables.setdefault(f"CUPTI_ACTIVITY_KIND_{api}", []).append(
                    call(int(cbid), 10 * number, 10 * number + 5, number)
                )
                expected[number] = name
    if not expected:
        pytest.skip("this build has no CUPTI headers")
    assert (
        dict(rows(write_nsys(tmp_path / "all.nvprof", tables), "SELECT correlation_id, name FROM api_calls"))
        == expected
    )


def test_counters_and_empty_profiles_are_explained(tmp_path):
    counted = write_nsys(tmp_path / "a.nvvp", {**nvprof_tables(), "CUPTI_ACTIVITY_KIND_METRIC": [{"id": 1}]})
    assert any("collected counters" in warning for warning in report(counted)["warnings"])
    empty = write_nsys(tmp_path / "b.nvvp", {"StringTable": nvprof_tables()["StringTable"]})
    assert "holds no records" in report(empty)["warnings"][0]


def test_no_cut_passes_for_a_whole_profile(profile):
    whole = profile.read_bytes()
    for size in range(len(whole) - 1, 0, -997):
        profile.write_bytes(whole[:size])
        result = analyze(
            profile, "sql", "SELECT complete AS c FROM processes", "--format", "csv", status=None
        )
        assert (result.returncode, result.stdout) in [(0, "c\n0\n"), (2, "")], size


def test_odd_values_give_a_report(tmp_path):
    for seed in range(10):
        path = write_nsys(tmp_path / f"{seed}.nvvp", with_odd_values(nvprof_tables(), random.Random(seed)))
        assert report(path)["kernels_run"] == 2
