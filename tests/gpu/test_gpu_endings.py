"""However a real CUDA program ends, its trace opens and holds the work that finished a second earlier."""

import signal

import pytest

FINISHED = "SELECT count(*) FROM kernels WHERE name = 'finished()' AND duration_ns > 0"
LOADS = ["injection", "preload"]


@pytest.fixture
def end_by(trace, cuda_program):
    def run(ending, load="injection", env=None):
        traced = trace([cuda_program("endings"), ending], load=load, env=env, check=False, timeout=60)
        assert traced.value("PRAGMA integrity_check") == "ok"
        return traced

    return run


@pytest.mark.parametrize("load", LOADS)
@pytest.mark.parametrize(("ending", "status"), [("return", 0), ("exit", 3), ("fork", 0)])
def test_orderly_ending_is_complete(end_by, ending, status, load):
    traced = end_by(ending, load)
    assert traced.returncode == status
    assert traced.value(FINISHED) == 500
    traced.assert_nothing_lost()
    assert traced.rows("SELECT code, message FROM notes") == []
    assert [path.name for path in traced.path.parent.iterdir()] == ["trace.db"]


@pytest.mark.parametrize("load", LOADS)
@pytest.mark.parametrize(("ending", "status", "files"), [("_exit", 4, 1), ("exec", 0, 2)])
def test_ending_without_exit_handlers_is_complete_when_preloaded(end_by, ending, status, files, load):
    traced = end_by(ending, load)
    assert traced.returncode == status
    assert len(list(traced.path.parent.glob("*.db"))) == files
    assert traced.value(FINISHED) == 500
    if load == "preload":
        assert traced.rows("SELECT complete, ending FROM processes") == [(1, ending)]


@pytest.mark.parametrize("name", ["SIGINT", "SIGTERM", "SIGKILL", "SIGSEGV"])
def test_signal_keeps_finished_work_and_open_ranges(end_by, name):
    traced = end_by("segfault" if name == "SIGSEGV" else name.lower(), "preload")
    assert traced.returncode == -signal.Signals[name]
    assert traced.value(FINISHED) == 500
    assert traced.rows("SELECT complete FROM processes") == [(0,)]
    assert traced.rows("SELECT name, end_ns FROM ranges") == [("main", None)]
    assert traced.value("SELECT end_ns FROM processes") > traced.value("SELECT max(end_ns) FROM kernels")


def test_device_assert_is_seen_in_the_failed_call(end_by):
    traced = end_by("assert")
    assert traced.returncode == 0
    assert traced.value(FINISHED) == 500
    assert (
        traced.value("SELECT count(*) FROM api_calls WHERE name = 'cudaDeviceSynchronize' AND result = 710")
        == 1
    )
    assert traced.rows("SELECT ending FROM processes") == [("exit",)]
    assert "buffers_taken" not in [code for (code,) in traced.rows("SELECT code FROM notes")]


def test_reset_loses_nothing_before_or_after(end_by):
    traced = end_by("reset")
    counts = dict(traced.rows("SELECT substr(name, 1, 4), count(duration_ns) FROM kernels GROUP BY 1"))
    assert counts == {"fini": 500, "spin": 1, "late": 20}
    traced.assert_nothing_lost()


def test_kernel_that_never_finishes_is_shown_as_unfinished(end_by):
    traced = end_by("unfinished")
    assert traced.returncode == 0
    assert traced.rows("SELECT duration_ns FROM kernels WHERE name LIKE 'spinning%'") == [(None,)]
    assert traced.rows("SELECT kind, sum(count) FROM losses GROUP BY kind") == [("unfinished", 1)]


def test_hung_kernel_holds_back_only_its_own_thread(end_by):
    traced = end_by("hang_and_die")
    assert traced.value(FINISHED) == 500
    assert traced.value("SELECT count(*) FROM api_calls WHERE name = 'cudaStreamQuery'") == 100
    assert traced.value("SELECT end_ns FROM processes") < traced.value(
        "SELECT min(start_ns) FROM api_calls WHERE name = 'cudaStreamQuery'"
    )
    assert traced.rows("SELECT code FROM notes") == []


@pytest.mark.long
@pytest.mark.parametrize("ending", ["die_in_short_kernels", "die_in_long_kernels"])
def test_kill_behind_a_full_queue_loses_under_a_second(end_by, ending):
    traced = end_by(ending)
    last_stored = traced.value("SELECT max(end_ns) + (SELECT origin_unix_ns FROM processes) FROM kernels")
    print(
        f"{ending}: the last stored kernel ended {(int(traced.stdout) - last_stored) / 1e6:.0f} ms before the kill"
    )
    assert int(traced.stdout) - last_stored < 1e9


@pytest.mark.parametrize(
    "env", [{"GPUINJECT_CAPTURE": "profiler-api"}, {"GPUINJECT_CAPTURE_RANGE": "chosen"}]
)
def test_capture_holds_exactly_its_own_work(end_by, env):
    traced = end_by("capture", "preload", env)
    counts = dict(traced.rows("SELECT substr(name, 1, 4), count(duration_ns) FROM kernels GROUP BY 1"))
    assert counts == {"late": 20, "spin": 2}
    assert traced.value("SELECT count(*) FROM captures WHERE end_ns > start_ns") == 2
    assert traced.rows("SELECT kind FROM streams WHERE name = 'side'") == [("non_blocking",)]
    traced.assert_nothing_lost()
