"""export --to chrome."""

import gzip
import json
from collections import defaultdict

import pytest
from support import programs
from support.analyzer import ROOT, report, run, shared_file, text
from support.simulator import MS, US, Program
from support.trace_file import TraceFile


def events_of(program, tmp_path, *options):
    trace = program.save(tmp_path / "trace.db")
    return json.loads(text(trace, "export", "--to", "chrome", "-o", "-", *options))["traceEvents"]


def having(events, **wanted):
    return [event for event in events if wanted.items() <= event.items()]


def place(event):
    return event["pid"], event["tid"], event["ts"]


def test_events_have_the_categories_and_arguments_of_torch_profiler(tmp_path):
    program = Program()
    with program.range("step"):
        program.launch("gemm", 2 * MS + 1, blocks=12, threads=64, registers=40)
        program.copy("DtoH", 4096, host="pageable")
        program.call("cuStreamQuery")
    events = events_of(program, tmp_path)
    assert {(event["cat"], event["name"]) for event in having(events, ph="X")} == {
        ("user_annotation", "step"),
        ("cuda_runtime", "cudaLaunchKernel"),
        ("cuda_runtime", "cudaMemcpyAsync"),
        ("cuda_driver", "cuStreamQuery"),
        ("kernel", "gemm"),
        ("gpu_memcpy", "Memcpy DtoH (Device -> Pageable)"),
    }
    [kernel] = having(events, cat="kernel")
    assert kernel["dur"] == 2000.001
    wanted = {"device": 0, "stream": 7, "grid": [12, 1, 1], "block": [64, 1, 1], "registers per thread": 40}
    assert wanted.items() <= kernel["args"].items()


def test_each_kernel_has_an_arrow_from_its_launch_and_a_named_track(tmp_path):
    file = TraceFile()
    for rank in range(2):
        program = Program(file, pid=100, rank=rank, host=f"node{rank}")
        program.launch("alone", 1 * MS)
        program.launch_graph([("first", 5 * US), ("second", 5 * US)])
    events = events_of(file, tmp_path)
    starts = {event["id"]: place(event) for event in having(events, ph="s")}
    arrows = {place(event): starts[event["id"]] for event in having(events, ph="f")}
    calls = {place(call): call for call in having(events, cat="cuda_runtime")}
    kernels = having(events, cat="kernel")
    assert len(arrows) == len(starts) == len(kernels) == 6
    for kernel in kernels:
        assert calls[arrows[place(kernel)]]["args"]["correlation"] == kernel["args"]["correlation"]
    named = {place(event)[:2] for event in having(events, name="thread_name")}
    assert {place(event)[:2] for event in having(events, ph="X")} == named
    assert "GPU 0 of rank 1" in {event["args"]["name"] for event in having(events, name="process_name")}


def test_overlapping_kernels_of_a_stream_get_tracks_of_their_own(tmp_path):
    program = programs.training(steps=3)
    for row in program.file.rows["raw_kernel"]:
        row["duration_ns"] += 50 * US
    ends = defaultdict(float)
    for kernel in having(events_of(program, tmp_path), cat="kernel"):
        assert kernel["ts"] >= ends[kernel["tid"]]
        assert kernel["args"]["stream"] == 7
        ends[kernel["tid"]] = kernel["ts"] + kernel["dur"]
    assert len(ends) == 2


def test_counters_follow_the_queue_and_memory(tmp_path):
    program = Program()
    for _ in range(3):
        program.launch("gemm", 1 * MS)
    for time, is_free, address in [(1, 0, 16), (2, 0, 32), (3, 1, 16), (4, 1, 99)]:
        where = {"process_id": program.process, "memory_kind": 3, "device": 0, "address": address}
        program.file.add("raw_allocation", time_ns=MS + time, is_free=is_free, bytes=address * 10, **where)
    events = events_of(program, tmp_path)
    assert [event["args"]["operations"] for event in having(events, name="queue depth")] == [1, 2, 3, 2, 1, 0]
    assert [event["args"]["bytes"] for event in having(events, name="GPU 0 memory")] == [160, 480, 320]


def test_memory_counters_peak_where_the_memory_report_does(tmp_path):
    program = Program()
    program.launch("gemm", 5 * MS)
    for kind in range(1, 8):
        where = {"process_id": program.process, "memory_kind": kind, "device": 0, "address": kind}
        program.file.add("raw_allocation", time_ns=MS + kind, is_free=0, bytes=1 << kind, **where)
    program.sync()
    events = events_of(program, tmp_path)
    spaces = report(tmp_path / "trace.db", "memory")["allocations"]
    assert len(spaces) == 4
    for space in spaces:
        assert having(events, name=f"{space['memory']} memory")[-1]["args"]["bytes"] == space["peak_bytes"]


@pytest.mark.parametrize(
    ("options", "kernels"),
    [
        (["--range", "step/2"], ["gemm", "relu"]),
        (["--kernel", "relu"], ["relu"] * 3),
        (["--end", "3ms"], ["gemm"]),
    ],
)
def test_filters(tmp_path, options, kernels):
    events = events_of(programs.training(steps=3), tmp_path, *options)
    assert [event["name"] for event in having(events, cat="kernel")] == kernels


def test_polls_can_be_merged(tmp_path):
    trace = ROOT / "tests/recordings/twins/question1.slow.db.gz"

    def polls(*options):
        events = json.loads(text(trace, "export", "--to", "chrome", "-o", "-", *options))["traceEvents"]
        return having(events, name="cuStreamQuery")

    each, merged = polls(), polls("--merge-polls")
    assert len(merged) < len(each) == sum(event["args"].get("polls", 1) for event in merged)


def test_an_incomplete_trace_says_so(tmp_path):
    done = run(Program(complete=0).save(tmp_path / "trace.db"), "export", "--to", "chrome", "-o", "-")
    assert "Incomplete" in done.stderr
    assert "Incomplete" in json.loads(done.stdout)["warnings"][0]


@pytest.mark.parametrize(
    "source",
    [
        lambda: ROOT / "tests/recordings/twins/torch-round_trips.slow.db.gz",
        lambda: ROOT / "tests/recordings/twins/cuda-tiny_launches.fixed.db.gz",
        lambda: shared_file("traces/torch-profiler/alexnet.json.gz"),
    ],
)
def test_a_gzipped_export_reads_back_the_same(tmp_path, source):
    exported = tmp_path / "timeline.json.gz"
    run(source(), "export", "-o", exported)
    assert json.loads(gzip.decompress(exported.read_bytes()))["traceEvents"]
    for command in ("kernels", "api"):
        original, copy = (
            {row["name"]: (row["calls"], row["total_ns"]) for row in report(trace, command)["rows"]}
            for trace in (source(), exported)
        )
        assert copy == original != {}
