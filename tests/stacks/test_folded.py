"""Places and folded stacks, from samples whose right answer is known."""

import pytest
from support.analyzer import report, text
from support.simulator import MS, US, Program


def add_stack(program, *frames):
    """Takes (file, line, function), the outermost first."""
    stack = None
    for file, line, function in frames:
        frame = program.file.intern("raw_frame", language="python", file=file, line=line, function=function)
        stack = program.file.intern("raw_stack", caller_id=stack, frame_id=frame)
    return stack


def sample_last_call(program, weight, *frames):
    program.file.add(
        "raw_call_stack",
        thread_id=program.thread_id(),
        correlation_id=program.correlation,
        stack_id=add_stack(program, *frames),
        weight=weight,
    )


def folded(path, *options):
    lines = text(path, "export", "--to", "folded", "-o", "-", *options).splitlines()
    return {line.rpartition(" ")[0]: int(line.rpartition(" ")[2]) for line in lines}


@pytest.fixture
def sampled(tmp_path):
    program = Program()
    samples = {0: (3, 10), 20: (9, 20), 30: (0, 30)}
    for index in range(40):
        program.launch("scale", 1 * MS)
        if index in samples:
            weight, line = samples[index]
            sample_last_call(program, weight, ("/work/a.py", 1, "main"), ("/work/a.py", line, "odd;\nname"))
    with program.range("late"):
        program.launch("unsampled", 5 * MS)
    program.sync()
    sample_last_call(program, 1, ("/work/a.py", 2, "main"))
    return program.save(tmp_path / "trace.db")


def test_weights_share_out_each_kernels_exact_time(sampled):
    assert folded(sampled, "--time", "gpu") == {
        r"GPU time;a.py:1 in main;a.py:10 in odd,\x0aname;scale": 10 * MS,
        r"GPU time;a.py:1 in main;a.py:20 in odd,\x0aname;scale": 30 * MS,
        "GPU time;(no stack);late;unsampled": 5 * MS,
    }


def test_stall_time_is_under_its_own_root(sampled):
    stalls = folded(sampled, "--time", "stall")
    assert stalls == {"stall time;a.py:2 in main;cudaDeviceSynchronize": pytest.approx(45 * MS, abs=500 * US)}
    assert folded(sampled) == stalls | folded(sampled, "--time", "gpu")


def test_filters_apply(sampled):
    assert list(folded(sampled, "--time", "gpu", "--range", "late")) == ["GPU time;(no stack);late;unsampled"]


def test_counts_from_samples_are_marked(sampled):
    places = [place for place in report(sampled, "histogram")["places"] if place["name"] == "scale"]
    assert [(place["where"][:7], place["count"], place["estimated"]) for place in places] == [
        ("a.py:20", 30, True),
        ("a.py:10", 10, True),
    ]


def test_host_samples_count_by_their_weight(tmp_path):
    program = Program()
    program.launch("scale", 10 * US)
    for offset, weight, line in [(1, 1, 5), (2, 1, 5), (3, 1, 5), (9, 7, 6)]:
        program.file.add(
            "raw_host_sample",
            thread_id=program.thread_id(),
            time_ns=program.now + offset * MS,
            stack_id=add_stack(program, ("/work/a.py", line, "load")),
            weight_ns=weight * MS,
        )
    program.work(10 * MS)
    program.launch("scale", 10 * US)
    places = report(program.save(tmp_path / "trace.db"), "gaps")["places"]
    assert [(place["where"], round(place["time_ns"] / MS)) for place in places] == [
        ("a.py:6 in load", 7),
        ("a.py:5 in load", 3),
    ]
