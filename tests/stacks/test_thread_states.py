"""Why a thread is not launching, for each interpreter that this machine has, and for native code."""

import os
import shutil
import sys

import pytest
from support.analyzer import report

from stacks.marks import PROGRAMS
from stacks.tracing import BUILD, VERSIONS, interpreter, trace

IN_FUNCTION = """SELECT t.state FROM thread_states t JOIN host_samples h USING (tid, time_ns) JOIN stacks s USING (stack_id)
    WHERE s.function = ? AND s.file LIKE '%states.py' GROUP BY t.state ORDER BY count(*) DESC"""


@pytest.fixture(scope="module", params=VERSIONS)
def states(request, tmp_path_factory):
    if not os.path.exists("/proc/self/syscall"):
        pytest.skip("/proc does not tell what a thread waits for")
    return trace(tmp_path_factory.mktemp("states"), interpreter(request.param), PROGRAMS / "states.py")


@pytest.mark.parametrize("function", ["running", "sleep", "lock", "socket_", "child", "gc_", "gil"])
def test_the_commonest_state_in_each_function(states, function):
    found = [state for (state,) in states.rows(IN_FUNCTION, function)]
    if function == "gil":
        # The waiter wakes every few milliseconds, and on a busy machine then queues for a core as `running`.
        found = [state for state in found if state != "running"]
    assert found[0] == function.rstrip("_")


def test_the_holder_of_the_gil_has_its_name_and_its_line(states):
    holders = states.rows(
        """SELECT DISTINCT n.name, s.function FROM thread_states t JOIN threads n ON n.tid = t.holder_tid
           JOIN host_samples h ON h.tid = t.holder_tid JOIN stacks s USING (stack_id) WHERE t.state = 'gil'"""
    )
    assert ("hög", "spin") in holders
    assert ("feeder",) in states.rows("SELECT name FROM threads")


@pytest.mark.parametrize(("setting", "found"), [("on", True), ("off", False)])
def test_a_native_program_has_states_too(tmp_path, setting, found):
    launch = "launch count=1 ns=1000"
    program = [BUILD / "standin/standin_app", launch, "sleep ms=200", launch, "sync"]
    traced = trace(tmp_path, *program, GPUINJECT_THREAD_STATES=setting)
    assert (("sleep",) in traced.rows("SELECT DISTINCT state FROM thread_states")) == found
    assert (report(traced.path)["findings"][0]["root"] == "blocked") == found


def test_a_thread_in_a_long_poll_is_inside_cuda(tmp_path):
    poll = "call name=cudaStreamQuery ns=400000000 result=600"
    traced = trace(tmp_path, BUILD / "standin/standin_app", "launch", poll, "launch", "sleep ms=200", "sync")
    inside = "SELECT time_ns BETWEEN start_ns + 1e8 AND end_ns - 1e8 FROM thread_states, api_calls WHERE name = 'cudaStreamQuery'"
    assert set(traced.rows(inside)) == {(0,)}


def test_a_thread_without_a_core(tmp_path):
    if not os.path.exists("/proc/self/schedstat"):
        pytest.skip("/proc does not tell how long a thread waits for a core")
    shutil.copy(PROGRAMS / "standin.py", tmp_path)
    (tmp_path / "crowded.py").write_text(
        """import os, subprocess, sys, time, standin
standin.launch(1000)
os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})
others = [subprocess.Popen([sys.executable, "-S", "-c", "while 1: pass"]) for _ in range(3)]
while time.process_time() < 0.3:
    standin.launch(1000)
    sum(range(10_000))
for other in others:
    other.kill()
"""
    )
    traced = trace(tmp_path, sys.executable, "crowded.py")
    assert traced.rows("SELECT min(cores) FROM core_waits") == [(1,)]
    assert report(traced.path)["findings"][0]["root"] == "cpu_starved"


def test_a_package_is_a_library_wherever_it_was_installed(tmp_path):
    shutil.copy(PROGRAMS / "standin.py", tmp_path)
    for name in ("solver", "solver-1.0.dist-info"):
        (tmp_path / name).mkdir()
    (tmp_path / "solver-1.0.dist-info/RECORD").write_text("solver/__init__.py,,\n")
    (tmp_path / "solver/__init__.py").write_text(
        "import standin\ndef solve():\n    for _ in range(30):\n        standin.launch(1000)\n        sum(range(200_000))\n"
    )
    (tmp_path / "main.py").write_text("import solver\nsolver.solve()\n")
    findings = report(trace(tmp_path, sys.executable, tmp_path / "main.py").path)["findings"]
    (work,) = (finding for finding in findings if finding["root"] == "host_work")
    assert (work["where"], work["inside"]) == ("main.py:2 in <module>", "__init__.py:5 in solve")
