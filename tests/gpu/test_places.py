"""Reports point at the line that was planted, on a real GPU."""

import sys

import pytest
from stacks.marks import PROGRAMS, marked_line, marked_place


def first_place(traced):
    return traced.report("summary")["findings"][0]["where"] or ""


@pytest.mark.parametrize("case", ["item", "mask", "tensor", "dataset"])
def test_pytorch_line_comes_first(trace, needs, case):
    needs("torch")
    traced = trace([sys.executable, PROGRAMS / "planted.py", case])
    assert first_place(traced).startswith(marked_place("planted.py", case))


def test_the_function_that_empties_the_cache_comes_first(trace, needs):
    """Whether its allocations or its frees cost more depends on the machine."""
    needs("torch")
    traced = trace([sys.executable, PROGRAMS / "planted.py", "empty_cache"])
    assert first_place(traced).endswith(" in releases")
    assert marked_place("planted.py", "empty_cache") in traced.text("summary")


def test_cupy_line_comes_first(trace, needs):
    needs("cupy")
    traced = trace([sys.executable, PROGRAMS / "planted_cupy.py"])
    assert first_place(traced).startswith(marked_place("planted_cupy.py", "get"))


def test_cpp_line_comes_first(trace, cuda_program):
    traced = trace([cuda_program(PROGRAMS / "planted.cu")])
    assert first_place(traced).startswith(marked_place("planted.cu", "memcpy"))
    assert marked_place("planted.cu", "launch") in traced.text("histogram")


def test_backward_thread_is_given_the_line_that_called_backward(trace, needs):
    needs("torch")
    traced = trace([sys.executable, PROGRAMS / "planted.py", "plain"])
    lines = traced.rows(
        "SELECT DISTINCT line FROM call_stacks JOIN stacks USING (stack_id) "
        "WHERE tid != pid AND function = 'train'"
    )
    assert lines == [(marked_line(PROGRAMS / "planted.py", "backward"),)]


@pytest.mark.long
def test_two_minutes_of_threads_forks_and_collections(trace, needs):
    needs("torch")
    traced = trace([sys.executable, PROGRAMS / "stress.py", 120], timeout=240)
    assert "forks" in traced.stdout
    threads = traced.value(
        "SELECT count(DISTINCT tid) FROM call_stacks WHERE stack_id IN "
        "(SELECT stack_id FROM stacks WHERE function = 'work')"
    )
    assert threads >= 32
