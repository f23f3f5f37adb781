"""However the program ends, the trace opens, holds the finished work and says whether it is complete."""

import random
import signal
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

WORK = ("launch count=200", "sync")
STORED = "SELECT count(*) >= 200 FROM kernels"
SECOND = 1_000_000_000


@pytest.mark.parametrize(
    ("script", "load", "status", "ending"),
    [
        ((), "injection", 0, "exit"),
        (("exit status=3",), "injection", 3, "exit"),
        (("quick_exit status=5",), "injection", 5, "exit"),
        (("threads count=1", "exit status=6", "end"), "injection", 6, "exit"),
        (("_exit status=4",), "preload", 4, "_exit"),
        (("exit_on_signal number=15", "signal number=15"), "preload", 15, "_exit"),
        (("exec command=sleep",), "preload", 0, "exec"),
    ],
)
def test_orderly_ending(bench, script, load, status, ending):
    run = bench.run(*WORK, *script, load=load, status=status)
    assert bench.files() == ["trace.db"]
    assert (run.count("kernels"), run.process("ending")) == (200, ending)
    run.assert_whole()
    run.assert_sound()


@pytest.mark.parametrize(
    ("command", "status"),
    [("_exit status=4", 4), ("exec command=sleep", 0)]
    + [
        (f"signal number={number:d}", -number)
        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGKILL, signal.SIGSEGV)
    ],
)
def test_sudden_ending(bench, command, status):
    run = bench.start(*WORK, "pause", command)
    run.wait_until("SELECT (SELECT end_ns FROM processes) > (SELECT max(end_ns) FROM synchronizations)")
    run.resume()
    run.finish(status).assert_sound()
    assert (run.count("kernels"), run.process("complete"), run.process("ending")) == (200, 0, None)
    assert bench.report("trace.db", "summary")["complete"] is False


def test_exec_into_another_cuda_program_keeps_both_traces(bench):
    run = bench.run(*WORK, "exec command=copy", load="preload")
    traces = bench.traces()
    assert sorted((trace.count("kernels"), trace.count("memcpys")) for trace in traces) == [(0, 1), (200, 0)]
    assert {(trace.process("pid"), trace.process("run_id")) for trace in traces} == {
        (run.child.pid, run.process("run_id"))
    }


@pytest.mark.parametrize("journal", ["wal", "rollback"])
def test_tracing_goes_on_after_an_exec_that_fails(bench, journal):
    run = bench.run(
        *WORK, "exec file=no-such-program count=2", *WORK, load="preload", env={"GPUINJECT_JOURNAL": journal}
    )
    assert (run.count("kernels"), run.process("ending"), bench.files()) == (400, "exit", ["trace.db"])
    run.assert_whole()


def test_device_assert_keeps_the_failed_call_and_the_kernel(bench):
    run = bench.run(
        *WORK,
        "launch name=asserts ns=-1",
        "call name=cudaDeviceSynchronize result=710",
        "exit status=1",
        status=1,
    )
    assert run.rows("SELECT name FROM api_calls WHERE result = 710") == [("cudaDeviceSynchronize",)]
    assert run.rows("SELECT name FROM kernels WHERE duration_ns IS NULL") == [("asserts",)]


def test_work_in_the_programs_exit_handler_is_kept(bench):
    assert bench.run("init", "at_exit", *WORK, "end").count("kernels") == 200


def test_reset_loses_nothing(bench):
    run = bench.run(*WORK, "call name=cudaDeviceReset", *WORK)
    assert run.count("kernels") == 400
    run.assert_whole()


def test_kernel_that_never_finishes_is_unfinished_and_no_idle_time(bench):
    run = bench.run(*WORK, "launch name=stuck ns=-1", "sleep ms=300")
    assert run.losses() == {"unfinished": 1}
    ((start, end),) = run.rows("SELECT start_ns, end_ns FROM losses WHERE start_ns IS NOT NULL")
    assert start <= run.value("SELECT max(end_ns) FROM api_calls")
    assert end == run.process("end_ns")


def test_withheld_work_is_not_claimed_as_stored(bench):
    polls = ("threads count=1", "call name=cuStreamQuery", "end", "pause")
    run = bench.start("launch name=stuck ns=-1", "print", *polls, "sleep ms=500", *polls)
    launched_unix_ns = int(run.read_line())
    run.resume()
    run.wait_until("SELECT count(*) = 2 FROM api_calls WHERE name = 'cuStreamQuery'")
    assert run.kill().process("origin_unix_ns + end_ns") <= launched_unix_ns


def test_exit_does_not_hang_with_cupti(bench):
    run = bench.start(*WORK, "pause", "fault name=flush_hangs", "launch")
    run.wait_until(STORED)
    run.resume()
    assert "last records are missing" in run.finish().told("flush_hung")
    assert (run.process("complete"), list(run.losses())) == (0, ["withheld"])


def test_threads_may_use_cuda_while_the_process_exits(bench):
    busy = ("repeat count=100000000", "push name=x", "copy", "pop", "end")
    run = bench.run(*WORK, "mark name=start", "threads count=3 detach=1", *busy, "end", "sleep ms=100")
    assert (run.count("kernels"), run.process("complete")) == (200, 1)
    run.assert_sound()


def time_without_a_cpu(pid):
    """How long the process's threads have been ready but not running, which no tracer can make up for."""
    return sum(int(path.read_text().split()[1]) for path in Path(f"/proc/{pid}/task").glob("*/schedstat"))


@pytest.mark.parametrize("queued", [False, True])
def test_kills_at_random_moments(bench, queued):
    """Half the programs wait for each step; half queue all their work, so CUPTI always withholds some."""
    kills = 8 if bench.sanitized else 100
    generator = random.Random(int(queued))
    moments = [
        generator.uniform(0, 0.03) if index % 4 == 0 else generator.uniform(0, 2) for index in range(kills)
    ]
    kernel_ns = 10_000_000
    launch = f"launch ns={kernel_ns}"
    script = (
        (f"{launch} count=1000", "sync")
        if queued
        else ("repeat count=1000", f"{launch} count=5", "sync", "end")
    )

    def kill_after(index):
        folder = bench.folder / str(index)
        folder.mkdir()
        journal = {"GPUINJECT_JOURNAL": "rollback" if index % 3 == 0 else "wal"}
        run = bench.start("init", "print", *script, folder=folder, env=journal)
        started_ns = int(run.read_line())
        time.sleep(moments[index])
        starved_ns = time_without_a_cpu(run.child.pid)
        killed_ns = time.time_ns()
        return run.kill(), started_ns, killed_ns, starved_ns

    with ThreadPoolExecutor(4 if bench.sanitized else 16) as pool:
        killed = list(pool.map(kill_after, range(kills)))
    worst_ns = 0
    for run, started_ns, killed_ns, starved_ns in killed:
        run.assert_sound()
        assert run.process("complete") == 0
        # Nothing is missing in between, where the kernels ran back to back.
        if queued and run.count("kernels"):
            assert (
                run.value("SELECT max(end_ns) - min(start_ns) - sum(duration_ns) FROM kernels")
                < SECOND / 10 + starved_ns
            )
        last_ns = run.value("SELECT max(end_ns) + (SELECT origin_unix_ns FROM processes) FROM kernels")
        lost_ns = killed_ns - (last_ns or started_ns)
        assert lost_ns < SECOND + starved_ns
        worst_ns = max(worst_ns, lost_ns)
    print(f"{kills} kills; the most that one lost was {worst_ns / 1e6:.0f} ms")


def test_kill_while_the_file_is_made_leaves_no_broken_trace(bench):
    for delay_ms in range(0, 24, 2):
        run = bench.start("disk ns_per_write=100000", "print", "init", "pause")
        run.read_line()
        time.sleep(delay_ms / 1000)
        run.kill()
    bench.run(*WORK).assert_whole()
    for trace in bench.traces():
        trace.assert_sound()
        assert trace.count("processes") == 1
