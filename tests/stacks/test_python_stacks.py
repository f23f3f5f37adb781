"""Python frames, for each supported interpreter that this machine has."""

import os
import platform
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from support.analyzer import ROOT, report

from stacks.marks import PROGRAMS, marked_line, marked_place
from stacks.tracing import VERSIONS, compile_cpp, interpreter, trace

FRAMES = PROGRAMS / "frames.py"


@pytest.fixture(scope="module", params=VERSIONS)
def python(request):
    return interpreter(request.param)


@pytest.fixture(scope="module")
def frames(python, tmp_path_factory):
    return trace(tmp_path_factory.mktemp("frames"), python, FRAMES)


def python_stacks(traced):
    stacks = {}
    for stack, *frame in traced.rows(
        "SELECT stack_id, function, line, source_line FROM stacks WHERE language = 'python' "
        "AND stack_id IN (SELECT stack_id FROM call_stacks) ORDER BY stack_id, depth"
    ):
        stacks.setdefault(stack, []).append(tuple(frame))
    return list(stacks.values())


def test_each_kind_of_frame_has_its_function_line_and_text(frames):
    innermost = {stack[0] for stack in python_stacks(frames)}
    text = FRAMES.read_text().splitlines()
    for function, mark in [
        ("__init__", "constructor"),
        ("generate", "generator"),
        ("coroutine", "coroutine"),
        ("größe_数", "unicode"),
        ("recurse", "deep"),
        ("on_thread", "thread"),
    ]:
        line = marked_line(FRAMES, mark)
        assert (function, line, text[line - 1].strip()) in innermost
    assert ("<module>", 70_001, None) in innermost


def test_callers_follow_with_no_hidden_frames(frames):
    lines = {
        tuple(frame[1] for frame in stack) for stack in python_stacks(frames) if stack[0][0] == "__init__"
    }
    assert lines == {tuple(marked_line(FRAMES, mark) for mark in ("constructor", "construct", "main"))}
    assert frames.calls_at(FRAMES, marked_line(FRAMES, "constructor")) == 100


def test_time_outside_cuda_is_given_to_the_line_that_spent_it(frames):
    assert report(frames.path, "gaps")["places"][0]["where"].startswith(marked_place("frames.py", "sleep"))


def test_threads_forks_and_collections(python, tmp_path):
    seconds = os.environ.get("GPUINJECT_STRESS_SECONDS", 2)
    traced = trace(tmp_path, python, PROGRAMS / "threads.py", seconds, GPUINJECT_STACKS="all")
    assert traced.rows("SELECT complete FROM processes") == [(1,)]
    assert traced.rows(
        "SELECT count(DISTINCT tid) FROM call_stacks WHERE stack_id IN "
        "(SELECT stack_id FROM stacks WHERE function = 'descend')"
    ) == [(32,)]
    # Freed code must never lend its line to the code that takes its address. Only a call's stack can
    # promise that: a host sample reads a thread that is running.
    made = traced.rows(
        "SELECT DISTINCT file, line FROM call_stacks JOIN stacks USING (stack_id) WHERE file LIKE '<made%' AND line > 0"
    )
    assert sorted(made) == [(f"<made {number}>", number + 1) for number in range(7)]


def test_layout_is_that_of_the_headers(python, tmp_path):
    query = "import sysconfig; print(sysconfig.get_path('include'))"
    include = Path(subprocess.check_output([python, "-c", query], text=True).strip())
    if not (include / "Python.h").exists():
        pytest.skip("the interpreter has no headers")
    source = PROGRAMS.parent / "python_offsets.c"
    subprocess.run(["cc", f"-I{include}", source, "-o", tmp_path / "offsets"], check=True)
    row = subprocess.check_output([tmp_path / "offsets"], text=True)
    assert row in (ROOT / "inject/stacks/python_layout.h").read_text()


def test_unknown_interpreter_gets_native_frames(tmp_path):
    source = tmp_path / "version.cpp"
    source.write_text('extern "C" const char* Py_GetVersion() { return "3.99.0"; }\n')
    program = compile_cpp(PROGRAMS / "native.cpp", tmp_path / "native", "-g", "-rdynamic", source)
    traced = trace(tmp_path, program, "once")
    assert traced.calls_at(PROGRAMS / "native.cpp", marked_line(PROGRAMS / "native.cpp", "once")) == 1


def test_text_of_a_file_that_was_edited_is_left_out(tmp_path):
    shutil.copy(PROGRAMS / "standin.py", tmp_path)
    script = tmp_path / "edited.py"
    script.write_text(
        "import pathlib, time, standin\n"
        "time.sleep(0.1)\n"
        "pathlib.Path(__file__).write_text('other\\n' * 9)\n"
        "standin.allocate()\n"
    )
    assert python_stacks(trace(tmp_path, sys.executable, script)) == [[("<module>", 4, None)]]


def test_backward_thread_is_given_the_caller_of_backward(tmp_path):
    engine = tmp_path / "site-packages/torch/autograd"
    engine.mkdir(parents=True)
    (engine / "graph.py").write_text(
        "import ctypes, threading, time, standin\n"
        "def work(done):\n"
        "    ctypes.CDLL(None).prctl(15, b'pt_autograd_0')\n"
        "    while not ready or __import__('sys')._current_frames()[ready[0]].f_lineno != 12:\n"
        "        time.sleep(0.001)\n"
        "    standin.allocate()\n"
        "    done.release()\n"
        "def _engine_run_backward():\n"
        "    (done := threading.Lock()).acquire()\n"
        "    ready.append(threading.get_ident())\n"
        "    threading.Thread(target=work, args=(done,)).start()\n"
        "    done.acquire()\n"
        "ready = []\n"
    )
    script = tmp_path / "train.py"
    script.write_text("import standin, graph\nstandin.synchronize()\ngraph._engine_run_backward()\n")
    traced = trace(tmp_path, sys.executable, script, PYTHONPATH=f"{engine}:{PROGRAMS}")
    assert traced.calls_at(script, 3) == 1


@pytest.mark.skipif(platform.machine() != "x86_64", reason="the generated code is x86-64")
@pytest.mark.parametrize("kind, place", [("map", (None, None)), ("dump", ("/models/heat.jl", 12))])
def test_generated_code_is_named(tmp_path, kind, place):
    traced = trace(tmp_path, sys.executable, PROGRAMS / "jit.py", kind)
    (tmp_path / traced.stdout.strip()).unlink()
    assert traced.rows("SELECT function, file, line FROM stacks WHERE language = 'jit'") == [
        ("solve step", *place)
    ]
