"""Sampling, and the lines of compiled code."""

import os
import shutil
import subprocess
import time

import pytest
from support.analyzer import report

from stacks.marks import PROGRAMS, marked_line, marked_place
from stacks.tracing import compile_cpp, trace

SOURCE = PROGRAMS / "native.cpp"
LIBRARY = PROGRAMS / "library.cpp"
LOOP_CALLS = {"often": 200_000, "as_often": 200_000, "quarter": 50_000, "late": 1, "long_wait": 1}


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    return compile_cpp(SOURCE, tmp_path_factory.mktemp("native") / "native", "-g")


def calls_by_mark(traced):
    return {mark: traced.calls_at(SOURCE, marked_line(SOURCE, mark)) for mark in LOOP_CALLS}


def own_frames(traced, module):
    return traced.rows(
        "SELECT function, line, inlined, source_line FROM stacks WHERE module = ? ORDER BY depth", str(module)
    )


def test_samples_estimate_each_line_and_miss_no_rare_one(program, tmp_path):
    traced = trace(tmp_path, program, "loop")
    calls = calls_by_mark(traced)
    assert (calls["late"], calls["long_wait"]) == (1, 1)
    # A sample of weight w adds w(w - 1) to the estimate of the variance.
    ((samples, variance),) = traced.rows("SELECT count(*), sum(weight * (weight - 1)) FROM call_stacks")
    assert samples < 45_000
    assert calls == pytest.approx(LOOP_CALLS, abs=4 * variance**0.5)
    assert 4 * variance**0.5 < 100_000


def test_all_gives_exact_counts(program, tmp_path):
    assert calls_by_mark(trace(tmp_path, program, "loop", GPUINJECT_STACKS="all")) == LOOP_CALLS


def test_off_gives_none(program, tmp_path):
    traced = trace(tmp_path, program, "once", GPUINJECT_STACKS="off")
    assert traced.rows("SELECT count(*) FROM api_calls WHERE name = 'cudaMalloc'") == [(1,)]
    assert traced.rows("SELECT * FROM call_stacks") == []


def test_gap_lies_between_two_lines(program, tmp_path):
    first = report(trace(tmp_path, program, "gaps").path, "gaps")["places"][0]
    before, after = (marked_place("native.cpp", mark) for mark in ("before_gap", "after_gap"))
    assert first["where"] == f"between {before}gaps and {after}gaps"
    assert first["count"] >= 4


@pytest.mark.parametrize("flags", ["-g", "-gdwarf-4 -no-pie", "-g -gz -Wl,--build-id=none"])
def test_inlined_frames_have_their_lines(tmp_path, flags):
    built = compile_cpp(SOURCE, tmp_path / "native", *flags.split())
    inner, outer = own_frames(trace(tmp_path, built, "once"), built)[:2]
    assert inner[1:] == (
        marked_line(SOURCE, "inlined"),
        1,
        'standinCall("cudaMalloc", 0, 0);  // here: inlined',
    )
    assert outer[:3] == ("main", marked_line(SOURCE, "once"), 0)


def test_stripped_program_has_addresses_and_no_lines(program, tmp_path):
    stripped = tmp_path / "stripped"
    subprocess.run(["strip", program, "-o", stripped], check=True)
    traced = trace(tmp_path, stripped, "once")
    assert set(own_frames(traced, stripped)) == {(None, None, 0, None)}
    ((address, build_id),) = traced.rows("SELECT address, build_id FROM stacks WHERE depth = 0")
    assert build_id in subprocess.check_output(["readelf", "-n", program], text=True)
    found = subprocess.check_output(["addr2line", "-e", program, hex(address)], text=True)
    assert found.split()[0] == f"{SOURCE}:{marked_line(SOURCE, 'inlined')}"


def test_debug_file_beside_the_program_is_used(program, tmp_path):
    subprocess.run(["objcopy", "--only-keep-debug", program, "split.debug"], cwd=tmp_path, check=True)
    subprocess.run(
        ["objcopy", "-S", "--add-gnu-debuglink=split.debug", program, "split"], cwd=tmp_path, check=True
    )
    assert trace(tmp_path, tmp_path / "split", "once").calls_at(SOURCE, marked_line(SOURCE, "once")) == 1


@pytest.mark.parametrize("build_id", ["sha1", "none"])
@pytest.mark.parametrize("rebuilt", [False, True])
def test_rebuilt_library_gives_no_line(program, tmp_path, build_id, rebuilt):
    shifted = tmp_path / "shifted.cpp"
    shifted.write_text("\n\n" + LIBRARY.read_text())
    flags = ["-g", "-shared", "-fPIC", f"-Wl,--build-id={build_id}"]
    library = compile_cpp(LIBRARY, tmp_path / "library.so", *flags)
    other = compile_cpp(shifted, tmp_path / "other.so", *flags) if rebuilt else ""
    ((function, line, *_),) = own_frames(trace(tmp_path, program, "replace", library, other), library)
    assert (function, line) == ((None, None) if rebuilt else ("run", marked_line(LIBRARY, "library")))


def test_text_of_a_source_newer_than_the_program_is_left_out(tmp_path):
    source = shutil.copy(SOURCE, tmp_path)
    built = compile_cpp(source, tmp_path / "native", "-g")
    os.utime(source, (time.time() + 1, time.time() + 1))
    assert own_frames(trace(tmp_path, built, "once"), built)[0][1:] == (
        marked_line(SOURCE, "inlined"),
        1,
        None,
    )
