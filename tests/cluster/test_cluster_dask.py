"""--scheduler, on a real Dask scheduler and two workers that the tests start on loopback."""

import json
import os
import signal
import subprocess
import sys
import time
from contextlib import suppress
from types import SimpleNamespace

import pytest
from support import analyzer
from support.job import Job
from support.simulator import MS

distributed = pytest.importorskip("distributed")

WITH_DASK = {"GPUINJECT_PYTHON": sys.executable}


def wait_until(condition, seconds=180):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "timed out"
        time.sleep(0.02)
    return result


@pytest.fixture(scope="module")
def job(tmp_path_factory):
    folder = tmp_path_factory.mktemp("job") / "ranks' traces"
    Job(64, slower_gpu={37: 1.4}, fetches=30, clock_ahead={3: 70 * MS}).save(folder)
    (folder / "trace.lost.db").write_bytes(b"")
    with (folder / "trace.rank5.db").open("r+b") as trace:
        trace.seek(-8192, os.SEEK_END)
        trace.write(b"\xff" * 8192)
    return folder


@pytest.fixture
def dask(tmp_path):
    started = []
    scheduler_file = tmp_path / "scheduler.json"

    def start(*words):
        command = [sys.executable, "-m", "dask", *words, "--host", "127.0.0.1", "--no-dashboard"]
        command += ["--dashboard-address", "127.0.0.1:0", "--scheduler-file", scheduler_file]
        started.append(subprocess.Popen(command, cwd=tmp_path, start_new_session=True))
        return started[-1]

    try:
        start("scheduler", "--port", "0")
        workers = {
            name: start(
                "worker", "--name", name, "--nthreads", "1", "--no-nanny", "--local-directory", tmp_path
            )
            for name in ("first", "second")
        }
        with distributed.Client(scheduler_file=str(scheduler_file), timeout=180) as client:
            client.wait_for_workers(2, timeout=180)
            yield SimpleNamespace(
                client=client, address=client.scheduler.address, file=scheduler_file, workers=workers
            )
    finally:
        for process in started:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
            process.wait()


def on_dask(job, address, *options):
    return analyzer.report(job, "cluster", "--scheduler", address, *options, env=WITH_DASK)


def test_64_ranks_give_the_same_answer_as_on_one_machine(job, dask):
    local = analyzer.report(job, "cluster")
    assert [row["rank"] for row in local["slow_ranks"]] == [37]
    assert (local["rank_count"], len(local["left_out"])) == (63, 2)
    assert on_dask(job, dask.address) == local
    executed = dask.client.run(lambda dask_worker: dask_worker.state.executed_count)
    assert min(executed.values()) > 0 and sum(executed.values()) >= 63

    filters = ["--start", "30ms", "--kernel", "layer|All Reduce"]
    assert on_dask(job, dask.file, *filters) == analyzer.report(job, "cluster", *filters) != local


def test_the_answer_is_the_same_when_a_worker_is_killed(job, dask):
    def stop_at_third_task(dask_worker):
        class Stopper(distributed.WorkerPlugin):
            tasks = 0

            def transition(self, key, start, finish, **_):
                self.tasks += finish == "executing"
                if self.tasks == 3:
                    os.kill(os.getpid(), signal.SIGSTOP)

        dask_worker.plugins["stopper"] = Stopper()

    # The victim stops in the middle of its work, so the job cannot end before it is killed.
    victim = dask.workers["first"]
    pids = dask.client.run(os.getpid)
    dask.client.run(stop_at_third_task, workers=[address for address in pids if pids[address] == victim.pid])
    command = [analyzer.GPUANALYZE, job, "cluster", "--scheduler", dask.address, "--format", "json"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, env=os.environ | WITH_DASK) as running:
        try:
            wait_until(lambda: os.waitid(os.P_PID, victim.pid, os.WSTOPPED | os.WNOHANG))
            assert running.poll() is None
            victim.kill()
            output = running.communicate(timeout=300)[0]
        finally:
            running.kill()
    assert json.loads(output) == analyzer.report(job, "cluster")
    assert len(dask.client.nthreads()) == 1


def test_a_python_that_cannot_be_used_is_named(job, tmp_path):
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", tmp_path], check=True)
    for python, remedy in (("bin/python", "gpuinject[cluster]"), ("absent", "GPUINJECT_PYTHON")):
        variables = {"GPUINJECT_PYTHON": str(tmp_path / python)}
        message = analyzer.run(job, "cluster", "--scheduler", "none://", env=variables, status=2).stderr
        assert str(tmp_path / python) in message and remedy in message


def test_a_wrong_address_is_named(job):
    message = analyzer.run(job, "cluster", "--scheduler", "none://", env=WITH_DASK, status=2).stderr
    assert "the Dask cluster at none:// failed" in message and "Traceback" not in message
