"""Captures, the size cap, ids that wrap, and traces that are read while they grow."""

import shutil

import pytest

START = "call name=cudaProfilerStart"
STOP = "call name=cudaProfilerStop"


def work(name):
    return (f"push name={name}", f"launch name={name} count=5", "sync", "pop")


def kernels(run):
    return dict(run.rows("SELECT name, count(*) FROM kernels GROUP BY name"))


@pytest.mark.parametrize("cupti", ["12", "13"])
def test_capture_by_profiler_api(bench, cupti):
    script = ("init", "push name=main", *work("a"), START, *work("b"), STOP, *work("c"), START, *work("d"))
    run = bench.run(*script, env={"GPUINJECT_CAPTURE": "profiler-api", "STANDIN_CUPTI": cupti})
    assert kernels(run) == {"b": 5, "d": 5}
    assert run.rows("SELECT name FROM ranges ORDER BY start_ns") == [("main",), ("b",), ("d",)]
    assert run.rows("SELECT end_ns IS NULL FROM captures") == [(0,), (1,)]
    assert (
        run.count("kernels k JOIN captures c ON k.start_ns BETWEEN c.start_ns AND coalesce(c.end_ns, 1e18)")
        == 10
    )
    assert run.rows("SELECT name FROM devices") == [("Stand-in GPU",)]
    run.assert_whole()


def test_profiler_api_is_ignored_by_default(bench):
    run = bench.run("init", *work("a"), START, *work("b"), STOP, *work("c"))
    assert (kernels(run), run.count("captures")) == ({"a": 5, "b": 5, "c": 5}, 0)


@pytest.mark.parametrize(("chosen", "steps"), [("step", 3), ("step/2", 1)])
def test_capture_by_range(bench, chosen, steps):
    loop = (
        "repeat count=3",
        "push name=step",
        *work("inner"),
        "launch name=rest",
        "sync",
        "pop",
        *work("between"),
        "end",
    )
    run = bench.run("init", *loop, env={"GPUINJECT_CAPTURE_RANGE": chosen})
    assert kernels(run) == {"inner": 5 * steps, "rest": steps}
    assert (run.count("captures"), run.count("ranges")) == (steps, 2 * steps)


def test_capture_range_may_open_before_cuda_and_close_on_another_thread(bench):
    script = ("start name=job", *work("a"), "threads count=1", "stop", "end", *work("b"))
    assert kernels(bench.run(*script, load="preload", env={"GPUINJECT_CAPTURE_RANGE": "job"})) == {"a": 5}


def test_capture_by_delay_and_duration(bench):
    script = (*work("early"), "pause", *work("within"), "pause", *work("late"))
    run = bench.start(*script, env={"GPUINJECT_DELAY": "700ms", "GPUINJECT_DURATION": "1.5s"})
    run.wait_until("SELECT count(*) FROM captures")
    run.resume()
    run.wait_until("SELECT end_ns FROM captures")
    assert kernels(run.finish()) == {"within": 5}
    assert run.rows("SELECT start_ns >= 700e6, end_ns >= 2200e6 FROM captures") == [(1, 1)]


@pytest.mark.parametrize(
    ("variables", "reason"),
    [
        ({"GPUINJECT_CAPTURE": "profiler-api"}, "never called cudaProfilerStart"),
        ({"GPUINJECT_CAPTURE_RANGE": "stop"}, "no NVTX range named 'stop'"),
        ({"GPUINJECT_CAPTURE_RANGE": "step/4"}, "asks for number 4"),
        ({"GPUINJECT_DELAY": "1h"}, "within the delay of 3600 s"),
    ],
)
def test_capture_that_never_opened_is_explained(bench, variables, reason):
    run = bench.run("init", *work("step"), env=variables)
    assert reason in run.told("capture_never_opened")
    assert run.count("kernels") == 0
    assert reason in " ".join(bench.analyze("trace.db").stdout.split())


def test_size_cap_stops_tracing_and_not_the_program(bench):
    run = bench.run("launch count=100000 ns=1", "sync", "print text=done", env={"GPUINJECT_MAX_SIZE": "2MB"})
    assert run.stdout == "done\n"
    assert 1_000_000 < run.path.stat().st_size <= 2_000_000
    assert "GPUINJECT_MAX_SIZE" in run.told("size_cap")
    assert (run.process("complete"), run.process("ending"), bench.files()) == (0, "size cap", ["trace.db"])
    assert run.rows("SELECT kind, start_ns, end_ns FROM losses") == [
        ("size_cap", run.process("end_ns"), None)
    ]


def test_correlation_ids_survive_wrapping_twice(bench):
    script = [
        word
        for id_ in (0xFFFFFF00, 0x70000000, 0xFFFFFF00)
        for word in (f"next_id id={id_}", "launch count=400")
    ]
    run = bench.run("init", *script, "sync")
    ids = [id_ for (id_,) in run.rows("SELECT correlation_id FROM kernels ORDER BY start_ns")]
    assert ids == sorted(set(ids))
    assert (len(ids), ids[-1] >> 32) == (1200, 2)
    assert run.count("kernels JOIN api_calls USING (correlation_id)") == 1200


def test_record_from_before_the_wrap_may_come_after_it(bench):
    kernel = "record kind=CONCURRENT_KERNEL contextId=1 start=+1 end=+2"
    run = bench.run(*[f"{kernel} name=k correlationId={id_}" for id_ in (0xFFFFFFF0, 5, 0xFFFFFFF1)])
    assert run.rows("SELECT correlation_id FROM kernels") == [(0xFFFFFFF0,), (2**32 + 5,), (0xFFFFFFF1,)]


def test_trace_can_be_analysed_while_it_grows_and_after_a_kill_elsewhere(bench):
    run = bench.start("launch count=30", "sync", "pause", "launch count=20", "sync", "pause")
    for count in (30, 50):
        run.wait_until(f"SELECT count(*) = {count} FROM kernels")
        assert bench.report("trace.db", "kernels")["rows"][0]["calls"] == count
        if count == 30:
            run.resume()
    run.kill()
    copy = bench.folder / "copy"
    copy.mkdir()
    for path in bench.folder.glob("trace.db*"):
        shutil.copy(path, copy)
    copy.chmod(0o555)
    assert bench.report("copy/trace.db", "kernels")["rows"][0]["calls"] == 50
    copy.chmod(0o755)
