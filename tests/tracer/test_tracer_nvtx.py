"""NVTX ranges, marks and names."""

import pytest


def test_ranges_nest_within_their_thread_and_domain(bench):
    run = bench.run(
        "init",
        "push name=outer",
        "push name=theirs domain=library",
        "push name=inner",
        "pop",
        "pop",
        "mark name=between",
        "pop domain=library",
        "pop",
    )
    ranges = run.rows("SELECT name, domain, kind FROM ranges ORDER BY end_ns")
    assert ranges == [
        ("inner", None, "push_pop"),
        ("outer", None, "push_pop"),
        ("theirs", "library", "push_pop"),
    ]
    run.assert_whole()


def test_details_wide_text_and_names_are_kept(bench):
    script = ["push name=step category=2 color=0xff00ff00 payload=-7", "pop", "wide_mark"]
    run = bench.run("launch", "sync", *script, "name thread=main context=primary stream=default")
    assert run.rows("SELECT name, category, color, payload FROM ranges") == [("step", 2, 0xFF00FF00, -7)]
    assert run.rows("SELECT name FROM marks") == [("a\u00e9\u20ac\U0001f600",)]
    for view, name in (("threads", "main"), ("contexts", "primary"), ("streams", "default")):
        assert run.rows(f"SELECT name FROM {view}") == [(name,)]


def test_a_name_that_is_not_utf8_is_stored_as_text(bench):
    run = bench.run("init", b"push name=caf\xe9", "pop", "push name=caf\u00e9", "pop")
    assert run.rows("SELECT name FROM ranges ORDER BY start_ns") == [("caf\\xe9",), ("caf\u00e9",)]


def test_range_may_end_on_another_thread(bench):
    run = bench.run(
        "init", "threads count=1", "start name=request", "end", "stop", "mark name=filler count=2000"
    )
    assert run.rows("SELECT name, kind, duration_ns > 0, tid = pid FROM ranges") == [
        ("request", "start_end", 1, 0)
    ]


def test_open_range_is_visible_and_is_closed_later(bench):
    run = bench.start("init", "push name=epoch", "pause", "pop")
    run.wait_until("SELECT count(*) FROM ranges WHERE name = 'epoch' AND end_ns IS NULL")
    run.resume()
    assert run.finish().rows("SELECT name, duration_ns > 0 FROM ranges") == [("epoch", 1)]


@pytest.mark.parametrize("load", ["preload", "variable"])
def test_ranges_before_cuda_are_kept(bench, load):
    variables = {"CUDA_INJECTION64_PATH": bench.library, "NVTX_INJECTION64_PATH": bench.library}
    options = {"load": "preload"} if load == "preload" else {"env": variables}
    run = bench.run("push name=import", "pop", "push name=main", "launch", "sync", "pop", **options)
    assert run.rows("SELECT name FROM ranges WHERE start_ns >= 0 ORDER BY start_ns") == [
        ("import",),
        ("main",),
    ]


def test_nvtx_without_cuda_writes_and_prints_nothing(bench):
    run = bench.run(
        "repeat count=100000",
        "push name=x",
        "pop",
        "end",
        load="preload",
        env={"GPUINJECT_QUEUE_SIZE": "1MB"},
    )
    assert (bench.files(), run.stderr) == ([], "")


def test_ranges_that_come_through_cupti_pair_in_any_order(bench):
    marker = "record kind=MARKER objectKind=2 objectId.pt.threadId=41"
    run = bench.run(
        f"{marker} id=2 flags=4 timestamp=+90",
        f"{marker} id=1 flags=2 timestamp=+10 name=first domain=lib",
        "record kind=MARKER_DATA id=1 flags=2 color=5 payloadKind=4 payload=12",
        f"{marker} id=2 flags=2 timestamp=+20 name=second",
        f"{marker} id=1 flags=4 timestamp=+50",
    )
    ranges = run.rows("SELECT name, domain, duration_ns, color, payload FROM ranges ORDER BY start_ns")
    assert ranges == [("first", "lib", 40, 5, 12), ("second", None, 70, None, None)]
