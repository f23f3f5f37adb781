"""Slow requests, servers that wait for work, and traces with several capture windows."""

import re

import pytest
from support.analyzer import ROOT, error, report, shared_file, text
from support.samples import sampled
from support.server import BUILDS, EVENT_LOOP, LIBRARY, MAIN, QUEUE, SELECT, Server
from support.simulator import MS, US, Program
from support.trace_file import TraceFile

TWINS = ROOT / "tests" / "recordings" / "twins"


@pytest.fixture
def save(tmp_path):
    return lambda program: program.save(tmp_path / "trace.db")


def tokenize(server):
    server.spend("running", "tokenize")


def wait_for_lock(server):
    server.spend("lock", "infer", "with self.guard:")


def collect(server):
    server.spend("gc", "infer")


def compile_anew(server):
    compiler = (LIBRARY + "site-packages/torch/_dynamo/convert_frame.py", "_compile", "")
    sampled(server, "running", [("/app/serve.py", "forward", ""), compiler], 40 * MS)
    server.work(40 * MS)


def lengthen(server):
    server.size = 20


def compete(server):
    with server.thread(900):
        server.launch("rerank", 40 * MS)


def generate_more(server):
    for _ in range(60):
        server.launch("layer", 400 * US, blocks=132)


def allocate(server):
    server.call("cudaMalloc", 40 * MS)


def a_bit_of_everything(server):
    for state in ("running", "gc", "file"):
        server.spend(state, state, duration=12 * MS)


@pytest.mark.parametrize("mark", ["request", ""], ids=["marked", "unmarked"])
@pytest.mark.parametrize(
    ("before", "during", "root", "where"),
    [
        (tokenize, None, "host_work", "in tokenize"),
        (wait_for_lock, None, "blocked", "in infer"),
        (None, collect, "garbage_collection", "in infer"),
        (None, compile_anew, "recompilation", "in forward"),
        (lengthen, None, "long_input", ""),
        (None, generate_more, "long_input", ""),
        (None, compete, "gpu_contention", ""),
        (None, allocate, "allocation_churn", ""),
        (None, a_bit_of_everything, "unknown", ""),
    ],
)
def test_a_slow_request_gets_its_root(save, mark, before, during, root, where):
    server = Server(mark=mark)
    server.serve(30, before, during)
    (row,) = report(save(server), "slowest")["rows"]
    assert (row["root"], (row["where"] or "").endswith(where)) == (root, True), row
    assert row["duration_ns"] > 20 * MS
    assert row["name"] == "request 16" or not mark


@pytest.mark.parametrize("build", BUILDS)
def test_idle_time_is_not_judged_in_any_build(save, build):
    server = Server(build)
    server.serve(60, during=collect)
    trace = save(server)
    summary = report(trace)
    assert summary["latency"]["count"] == 60
    assert summary["latency"]["median_ns"] == pytest.approx(1.67 * MS, rel=0.03)
    assert summary["steady"]["wall_ns"] == pytest.approx(60 * 1.67 * MS + 40 * MS, rel=0.05)
    assert "blocked" not in [finding["root"] for finding in summary["findings"]]
    assert [row["root"] for row in report(trace, "slowest")["rows"]] == ["garbage_collection"]


def test_the_summary_of_a_server_leads_with_the_median_and_the_tail(save):
    server = Server(mark="predict")
    server.serve(200, before=tokenize)
    trace = save(server)
    lines = text(trace).splitlines()
    assert lines[2].startswith("200 requests: median 1.67 ms")
    assert "host work, at serve.py:7 in tokenize" in lines[3]
    assert (
        report(trace)["verdict"]["kind"]
        == report(trace, "--start", "100ms")["verdict"]["kind"]
        == "gpu_bound"
    )


@pytest.mark.parametrize(
    "names",
    [
        ["chat_request"] * 10 + ["embed_request"] * 20,
        ["chatRequest", "embedRequest", "rankRequest"] * 10,
        [f"request {number:x}-ab" for number in range(30)],
    ],
    ids=["in turn", "mixed", "by id"],
)
def test_requests_of_several_names_all_count_once(save, names):
    program = Program()
    for name in names:
        with program.range("parse_request"):
            program.work(100 * US)
        with program.range(name):
            with program.range("run_request"):
                program.launch("layer", 2 * MS)
            program.sync()
        program.launch("layer", 100 * US)
        program.work(5 * MS)
    summary = report(save(program))
    assert summary["gpu_work"][0]["calls_per_step"] == 1
    assert summary["latency"]["count"] == 30
    assert summary["steady"]["wall_ns"] == pytest.approx(30 * 2 * MS, rel=0.05)


def test_a_call_between_two_waits_for_work_begins_no_request(save):
    server = Server("asyncio")
    server.serve(10)
    for duration in (300 * MS, 100 * MS):
        server.idle(duration)
        server.call("cudaStreamQuery")
    server.serve(10)
    result = report(save(server), "slowest")
    assert (result["count"], result["rows"]) == (20, [])


def test_a_lock_under_an_event_loop_is_no_wait_for_work(save):
    server = Server("asyncio")
    server.serve(30, before=wait_for_lock)
    assert [row["root"] for row in report(save(server), "slowest")["rows"]] == ["blocked"]


def test_a_lock_in_the_middle_of_a_native_request_does_not_end_it(save):
    server = Server("native")
    server.serve(30, during=wait_for_lock)
    assert [row["root"] for row in report(save(server), "slowest")["rows"]] == ["blocked"]


def test_native_code_that_loads_what_it_has_just_made_is_compiling(save):
    def compile_and_load(server):
        server.spend("running", "")
        server.call("cuModuleLoadData", 1 * MS)

    server = Server("native", mark="request")
    server.serve(30, during=compile_and_load)
    assert [row["root"] for row in report(save(server), "slowest")["rows"]] == ["recompilation"]


@pytest.mark.parametrize(
    ("busy_for", "holder"), [(40 * MS, "thread 900 at serve.py:7 in reload"), (90 * MS, None)]
)
def test_a_holder_is_a_thread_that_stops_when_the_wait_ends(save, busy_for, holder):
    def wait_for_reload(server):
        sampled(server, "file", [("/app/serve.py", "reload", "")], busy_for, tid=900)
        wait_for_lock(server)

    server = Server(mark="request")
    server.serve(30, before=wait_for_reload)
    assert report(save(server), "slowest")["rows"][0]["holder"] == holder


def test_requests_that_an_event_loop_marks_and_a_worker_serves(save):
    server = Server("condition")
    for number in range(20):
        server.idle(10 * MS)
        sampled(server, "socket", [MAIN, EVENT_LOOP, SELECT], 45 * MS if number == 9 else 2 * MS, tid=100)
        server.tid = 100
        with server.range(f"request {2 * number}", kind=1), server.range(f"request {2 * number + 1}", kind=1):
            server.request(before=tokenize if number == 9 else None)
            server.tid = 100
    server.call("cudaDeviceSynchronize")
    result = report(save(server), "slowest")
    assert (result["count"], [row["where"] for row in result["rows"]]) == (40, ["serve.py:7 in tokenize"] * 2)


def test_requests_that_overlap_keep_their_own_time_and_root(save):
    server = Server(mark="request")
    server.serve(10)
    start = server.now
    server.request(before=wait_for_lock)
    server.now, server.stream_ends = start + 2 * MS, {}
    server.request(before=lambda server: server.spend("running", "tokenize", duration=30 * MS))
    server.now = start + 50 * MS
    server.serve(10)
    rows = report(save(server), "slowest")["rows"]
    assert [(row["root"], row["duration_ns"] // MS) for row in rows] == [("blocked", 41), ("host_work", 31)]


@pytest.mark.parametrize(
    ("state", "frames", "kernel", "waits"),
    [
        ("lock", QUEUE, "model", [10, 11, 12]),
        ("lock", [], "model", [10, 11, 12]),
        ("sleep", [MAIN], "model", [3, 10, 40]),
        (
            "lock",
            [MAIN, ("/x/site-packages/torch/utils/data/dataloader.py", "__next__", ""), *QUEUE[1:]],
            "model",
            [3, 10, 40],
        ),
        ("lock", QUEUE, "softmax_warp_backward", [3, 10, 40]),
    ],
    ids=["its own loader", "a native loader", "sleep", "a DataLoader", "training"],
)
def test_a_loop_that_waits_is_no_server(save, state, frames, kernel, waits):
    program = Program(TraceFile(version=2))
    for wait in waits * 10:
        sampled(program, state, frames, wait * MS)
        program.work(wait * MS)
        program.launch(f"void (anonymous namespace)::{kernel}<float>(float*)", 1 * MS)
        program.sync()
    summary = report(save(program))
    assert (summary["verdict"]["kind"], "latency" in summary) == ("host_bound", False)


@pytest.mark.parametrize(
    ("name", "root"), [("array-growing_history", "garbage_collection"), ("host-triton_key", "autotuning")]
)
def test_slow_steps_of_real_programs(name, root):
    result = report(TWINS / f"{name}.slow.db.gz", "slowest")
    assert (result["kind"], [row["root"] for row in result["rows"][:3]]) == ("step", [root] * 3)


def test_five_causes_in_a_real_server():
    rows = report(TWINS.parent / "server" / "slow_requests.db.gz", "slowest")["rows"]
    assert {row["name"]: row["root"] for row in rows if row["duration_ns"] > 10 * MS} == {
        "request 0": "recompilation",
        "request 40": "garbage_collection",
        "request 70": "recompilation",
        "request 100": "gpu_contention",
        "request 130": "blocked",
        "request 160": "long_input",
    }


def test_the_recorded_server():
    rows = report(shared_file("traces/programs/server.db.gz"), "slowest", "--range", "request*")["rows"][:6]
    assert {int(row["name"].split()[1]): (row["root"], row["where"].split()[0]) for row in rows} == {
        **dict.fromkeys((40, 240), ("host_work", "server.py:16")),
        **dict.fromkeys((130, 190), ("blocked", "server.py:21")),
        **dict.fromkeys((100, 270), ("long_input", "server.py:23")),
    }


def test_a_compilers_threads_are_no_requests():
    assert "latency" not in report(shared_file("traces/programs/jax-reshape.slow.db.gz"))


def test_a_range_takes_a_star_unless_a_name_has_it(save):
    program = Program()
    for name in ("a*b", "a[1]b", "axb", "axbc"):
        with program.range(name):
            program.launch("kernel", 1 * MS)
            program.sync()
    trace = save(program)
    chosen = {"a*b": 1, "a*": 4, "*b": 3, "a[*]*": 1, "*x*c": 1, "a*/2": 1}
    assert {name: report(trace, "--range", name)["kernels_run"] for name in chosen} == chosen
    assert "no range named" in error(trace, "--range", "axb*b")


def test_ranges_gives_percentiles(save):
    program = Program()
    for length in range(100, 0, -1):
        with program.range("work"):
            program.work(length * MS)
    (row,) = report(save(program), "ranges")["rows"]
    assert [row[key] / MS for key in ("median_ns", "p90_ns", "p95_ns", "p99_ns")] == [50.5, 90, 95, 99]


def sampled_job(loading_times, marked):
    """Steps of about 6 ms, of which each window holds some whole ones and a piece at either end."""
    program = Program(TraceFile(version=2))
    windows = []
    for loading in loading_times:
        start = program.now + 3 * MS
        for index in range(12):
            began = program.now
            sampled(program, "file", [("/app/train.py", "load", "")], loading)
            program.work(loading + (500 * MS if index == 11 else 0))
            program.copy("HtoD", 4096)
            program.launch("forward", 2 * MS)
            program.launch("update", 2 * MS)
            program.sync()
            if marked:
                program.now, end = began, program.now
                with program.range("step"):
                    program.now = end
            if index == 10:
                windows.append((start, program.now + 1 * MS))
    for start, end in windows:
        program.file.add("raw_capture", process_id=program.process, start_ns=start, end_ns=end)
    for table, key in [(f"raw_{name}", "start_ns") for name in ("call", "kernel", "memcpy", "sync")] + [
        (f"raw_{name}", "time_ns") for name in ("host_sample", "thread_state")
    ]:
        rows = program.file.rows[table]
        rows[:] = [row for row in rows if any(start <= row[key] < end for start, end in windows)]
    program.file.rows["raw_kernel"][:] = [
        row
        for row in program.file.rows["raw_kernel"]
        if any(call["correlation_id"] == row["correlation_id"] for call in program.file.rows["raw_call"])
    ]
    return program


@pytest.mark.parametrize("marked", [True, False])
def test_a_later_window_is_slower_and_cut_steps_are_not_blamed(save, marked):
    trace = save(sampled_job([2 * MS, 2 * MS, 4 * MS], marked))
    result = report(trace, "slowest")
    assert (result["rows"], result["max_ns"] // MS) == ([], 8)
    assert [(row["median_ns"] // MS, row["slower_than"] is None) for row in result["windows"]] == [
        (6, True),
        (6, True),
        (8, False),
    ]
    assert (result["windows"][2]["root"], result["windows"][2]["where"]) == ("blocked", "train.py:7 in load")
    assert "Window 3 of 3 is slower" in text(trace)
    assert max(row["duration_ns"] for row in report(trace, "steps")["rows"]) < 9 * MS


def test_equal_windows_are_called_so(save):
    trace = save(sampled_job([2 * MS] * 3, marked=True))
    assert "none is clearly slower" in text(trace)
    assert report(trace, "slowest", "--range", "step")["partly_recorded"] > 0


def test_a_range_from_before_the_oldest_record_is_left_out(save):
    server = Server(mark="request")
    server.request(before=lambda server: server.work(100 * MS))
    server.serve(10)
    server.file.add("raw_capture", process_id=server.process, start_ns=90 * MS)
    result = report(save(server), "slowest")
    assert (result["count"], result["rows"]) == (10, [])


def test_the_time_between_captures_is_not_taken_for_a_lack_of_requests(save):
    server = Server(mark="request")
    for _ in range(2):
        start = server.now
        server.serve(10)
        server.file.add("raw_capture", process_id=server.process, start_ns=start, end_ns=server.now + MS)
        server.now += 5001 * MS
    summary = " ".join(text(save(server)).split())
    assert re.search(r"no request \d+ ms \S+ not recorded 5\.0\d s", summary)


def test_diff_of_servers_leaves_out_the_wait_for_requests(tmp_path):
    for name, pause in {"busy": 5 * MS, "quiet": 50 * MS}.items():
        server = Server(mark="request")
        for _ in range(20):
            server.idle(pause)
            server.request()
        (server.on_another_host() if name == "quiet" else server).save(tmp_path / f"{name}.db")
    assert report(tmp_path / "busy.db", "diff", tmp_path / "quiet.db")["result"] == "same"
