"""Recording on demand and in sampled windows."""

import json
import os
import shutil
import signal
import subprocess
import tempfile
from pathlib import Path

import pytest

ON_DEMAND = {"GPUINJECT_CAPTURE": "on-demand"}
READY = ("init", "print", "pause")
KERNELS = 3
REQUEST = ("push_numbered name=request", f"launch count={KERNELS}", "sync", "pop")
LOAD = ("init", "threads count=3 detach=1", "every us=500", *REQUEST, "end", "end", "print", "pause", "_exit")


def control(bench, *words, status=0, trace="trace.db"):
    return json.loads(bench.analyze(trace, "control", *words, "--format", "json", status=status).stdout)


def states(answer):
    return [row["state"] for row in answer["rows"]]


def started(bench, *script, **options):
    run = bench.start(*script, **options)
    run.read_line()
    return run


def step(run):
    run.resume()
    run.read_line()


def work(name):
    return (f"launch name={name} count=5", "sync", "print", "pause")


def kernels(trace):
    return dict(trace.rows("SELECT name, count(*) FROM kernels GROUP BY name"))


@pytest.mark.parametrize(("cupti", "journal"), [("13", "wal"), ("12", "rollback")])
def test_only_what_runs_between_start_and_stop_is_recorded(bench, cupti, journal):
    variables = ON_DEMAND | {"STANDIN_CUPTI": cupti, "GPUINJECT_JOURNAL": journal}
    run = started(bench, *work("a"), *work("b"), *work("c"), *work("d"), env=variables)
    assert states(control(bench, "status")) == ["dormant"]
    for action, state in (("start", "recording"), ("stop", "dormant"), ("start", "recording")):
        answer = control(bench, action)
        assert [(row["state"], row["pid"]) for row in answer["rows"]] == [(state, run.child.pid)]
        step(run)
    assert control(bench, "start")["rows"][0]["captures"] == 2
    assert kernels(run.finish()) == {"b": 5, "d": 5}
    assert (run.count("api_calls"), run.count("synchronizations"), run.count("call_stacks")) == (12, 2, 12)
    run.assert_whole()
    assert states(control(bench, "status", status=1)) == ["ended"]


def test_dormant_tracer_runs_no_hooks_and_says_why_it_is_empty(bench):
    run = started(bench, "launch count=100000", "sync", "print", "pause", env=ON_DEMAND)
    control(bench, "stop")
    assert "control start" in " ".join(bench.analyze("trace.db").stdout.split())
    assert "control start" in run.finish().told("capture_never_opened")
    assert run.value("SELECT sum(count) FROM tracer_costs WHERE kind = 'hooks'") is None
    assert run.count("api_calls") == run.count("call_stacks") == 0


@pytest.mark.parametrize("variables", [ON_DEMAND, {"GPUINJECT_KEEP_LAST": "1h"}])
def test_calls_may_be_under_way_at_a_switch(bench, variables):
    """The stand-in aborts where CUPTI would lose the thread, and this call has no hooks."""
    calls = ("threads detach=1", "call name=cudaDeviceGetAttribute ns=2000000 times=100000", "end")
    run = started(bench, "init", *calls, "print", "pause", env=variables)
    for action in ("start", "stop", "start"):
        control(bench, action)
    run.wait_until("SELECT count(*) FROM api_calls WHERE start_ns > (SELECT max(start_ns) FROM captures)")
    assert run.kill().count("captures") == 2


def test_records_are_stored_when_stop_answers_and_a_duration_stops_by_itself(bench):
    run = started(bench, *READY, *work("a"), *work("b"), env=ON_DEMAND)
    assert 0 < control(bench, "start", "--duration", "1h")["rows"][0]["stops_in_ns"] <= 3600e9
    step(run)
    control(bench, "stop")
    assert kernels(run) == {"a": 5}
    control(bench, "start", "--duration", "50ms")
    run.wait_until("SELECT count(end_ns) = 2 FROM captures")
    step(run)
    assert kernels(run.finish()) == {"a": 5}
    assert run.value("SELECT end_ns - start_ns FROM captures ORDER BY start_ns DESC") >= 50e6


def assert_windows_are_exact(bench, run):
    inside = "JOIN captures w ON r.start_ns >= w.start_ns AND r.end_ns <= w.end_ns"
    calls = f"""SELECT count(c.name) AS calls, count(k.name) AS kernels FROM ranges r {inside}
        LEFT JOIN api_calls c ON c.tid = r.tid AND c.start_ns BETWEEN r.start_ns AND r.end_ns
        LEFT JOIN kernels k USING (correlation_id) GROUP BY r.name"""
    assert run.rows(f"SELECT DISTINCT * FROM ({calls})") == [(KERNELS + 1, KERNELS)]
    assert run.count(f"api_calls r {inside} WHERE name = 'cudaLaunchKernel'") == run.count(
        f"api_calls r {inside} JOIN kernels USING (correlation_id)"
    )
    assert run.count("kernels WHERE correlation_id NOT IN (SELECT correlation_id FROM api_calls)") == 0
    assert (run.losses(), bench.report("trace.db", "summary")["warnings"]) == ({}, [])


def test_windows_are_exact_under_load(bench):
    bench.skip_if_sanitized("it needs the preload")
    run = started(bench, *LOAD, load="preload", env=ON_DEMAND)
    for _ in range(3):
        control(bench, "start")
        control(bench, "stop")
    assert run.finish().count("captures") == 3
    assert_windows_are_exact(bench, run)
    # The hooks of a call that was under way at an edge must not have stopped a thread's stacks.
    last = "api_calls c JOIN call_stacks USING (correlation_id) WHERE start_ns > (SELECT max(start_ns) FROM captures)"
    assert run.value(f"SELECT count(DISTINCT c.tid) FROM {last}") == 3


def test_graph_that_was_captured_while_dormant_has_its_origin(bench):
    script = (
        "launch count=5000",
        "push name=attention",
        "capture_graph",
        "pop",
        "print",
        "pause",
        "graph kernels=1",
        "sync",
    )
    run = started(bench, *script, env=ON_DEMAND)
    control(bench, "start")
    known = "kernels JOIN graph_nodes USING (graph, graph_node) JOIN origins USING (origin_id)"
    assert run.finish().rows(f"SELECT ranges, stack_id NOT NULL FROM {known}") == [("attention", 1)]


def test_every_process_of_the_run_is_reached_or_named(bench):
    job = ON_DEMAND | {"GPUINJECT_RUN": "job"}
    ranks = [started(bench, *READY, *work("a"), env=job | {"RANK": str(rank)}) for rank in range(3)]
    started(bench, *READY, env=job | {"GPUINJECT_OUTPUT": "other.db"})
    ranks[1].kill()
    ranks[2].child.send_signal(signal.SIGSTOP)
    answer = control(bench, "start", status=1)
    assert states(answer) == ["recording", "gone", "no answer"]
    for rank, warning in zip(ranks[1:], answer["warnings"], strict=True):
        assert f"Process {rank.child.pid} " in warning
    ranks[2].child.send_signal(signal.SIGCONT)
    assert states(control(bench, "status", status=1)) == ["recording", "gone", "dormant"]
    assert states(control(bench, "status", trace=".")) == ["dormant"]


def test_forked_child_does_not_keep_a_killed_parent_reachable(bench):
    run = started(bench, "init", "fork detach=1", "print", "pause", "end", "sleep ms=60000", env=ON_DEMAND)
    run.child.kill()
    os.waitid(os.P_PID, run.child.pid, os.WEXITED | os.WNOWAIT)
    assert states(control(bench, "status", status=1)) == ["gone"]
    run.finish(-9)


@pytest.mark.skipif(os.getuid() != 0, reason="only root can be a second user")
def test_another_user_is_refused(bench):
    nobody = 65534
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        folder.chmod(0o755)
        started(bench, *READY, env=ON_DEMAND, folder=folder)
        command = [shutil.copy(bench.analyzer, folder), folder / "trace.db", "control", "start"]
        done = subprocess.run(command, user=nobody, capture_output=True, text=True, check=False)
        assert (done.returncode, "another user" in " ".join(done.stdout.split())) == (1, True)
        assert states(control(bench, "status", trace=folder)) == ["dormant"]


def test_ranks_sample_the_same_moments_at_changing_offsets(bench):
    bench.skip_if_sanitized("it needs the preload")
    period, window = 150e6, 50e6
    variables = {"GPUINJECT_SAMPLE": "50ms/150ms"}
    first = started(bench, *LOAD, load="preload", env=variables)
    started(bench, *READY, env=variables | {"GPUINJECT_OUTPUT": "idle.db"})
    second = bench.trace("idle.db")
    second.wait_until("SELECT count(end_ns) >= 8 FROM captures")
    control(bench, "stop")
    first.finish()
    sql = "SELECT origin_unix_ns + start_ns, end_ns - start_ns FROM captures, raw_trace WHERE end_ns NOT NULL"
    starts = [{start // period: start % period for start, _ in trace.rows(sql)} for trace in (first, second)]
    # A busy machine wakes a process late now and then, so only most windows need agree.
    apart = sorted(abs(starts[0][key] - starts[1][key]) for key in starts[0].keys() & starts[1].keys())
    assert apart[len(apart) // 2] < window / 2
    assert max(starts[1].values()) - min(starts[1].values()) > window / 5
    lengths = sorted(length for _, length in second.rows(sql))
    assert lengths[len(lengths) // 2] == pytest.approx(window, rel=0.5)
    assert_windows_are_exact(bench, first)


def test_run_that_ends_before_its_first_window_is_explained(bench):
    run = bench.run("launch", env={"GPUINJECT_SAMPLE": "10ms/1000h"})
    assert "before its first sampled window" in run.told("capture_never_opened")


def test_wrong_use_is_explained(bench):
    started(bench, *READY)
    assert "--capture on-demand" in control(bench, "start", status=1)["warnings"][0]
    (bench.folder / "notes.txt").write_text("no trace")
    for words, advice in (
        ("absent.db control start", "first CUDA context"),
        ("notes.txt control start", "is not a trace"),
        ("trace.db control stop --duration 1s", "goes with 'control start'"),
        ("trace.db control start --duration 0s", "longer than 0"),
        ("trace.db control snapshot", "-o FILE"),
        ("trace.db control begin", "start, stop, status"),
        ("run --sample 2s/1s -- true", "shorter than the period"),
        ("run --sample 1s -- true", "1s/60s"),
        ("run --keep-last 1ms -- true", "at least 100ms"),
        ("run --keep-slow step/1s -- true", "Add --keep-last"),
        ("run --keep-last 1s --keep-slow step/3 -- true", "NAME/TIME"),
        ("run --max-slow 0 -- true", "from 1 to 1000"),
    ):
        assert advice in bench.analyze(*words.split(), status=2).stderr, words
