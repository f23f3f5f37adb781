"""Memory that grows, what holds it, and programs that fail."""

import math
import random
from itertools import accumulate

import pytest
from support.analyzer import ROOT, report, shared_file, text
from support.file_commands import write_json
from support.foreign_traces import gpu_event, host_event
from support.simulator import MEMORY_KINDS, MS, Program
from support.trace_file import TraceFile

RECORDINGS = ROOT / "tests" / "recordings" / "origins"
MB = 1_000_000
TORCH_KERNEL = "void at::native::vectorized_elementwise_kernel<4>(int)"


class Heap(Program):  # type: ignore[misc]
    """A program on a GPU of 80 GB that holds as much memory as it is told to."""

    def __init__(self, kernel="update", kind="device", **process):
        super().__init__(TraceFile(version=2), **process)
        self.kernel, self.kind = kernel, kind
        self.blocks = []

    def record(self, size, is_free):
        self.file.add(
            "raw_allocation",
            process_id=self.process,
            time_ns=self.now,
            correlation_id=self.call("cudaFree" if is_free else "cudaMalloc"),
            is_free=is_free,
            memory_kind=MEMORY_KINDS[self.kind],
            device=0,
            address=len(self.blocks),
            bytes=size,
        )

    def hold(self, level):
        while sum(self.blocks) > level:
            self.record(self.blocks.pop(), is_free=True)
        if more := int(level) - sum(self.blocks):
            self.record(more, is_free=False)
            self.blocks.append(more)

    def hold_tensors(self, allocated, reserved, address=1):
        columns = {"address": address, "allocated_bytes": allocated, "reserved_bytes": reserved}
        self.file.add("raw_tensor", process_id=self.process, time_ns=self.now, device=0, bytes=MB, **columns)

    def train(self, levels, step_time=10 * MS, hold=None):
        for level in levels:
            with self.range("step"):
                with self.range("keep"):
                    (hold or self.hold)(level)
                self.launch(self.kernel, step_time)
                self.sync()
        return self

    def exit(self, status):
        self.file.add("raw_fact", process_id=self.process, kind="exit", name="status", value=str(status))
        return self


@pytest.fixture
def save(tmp_path):
    def save(program):
        for device in program.file.rows["raw_device"]:
            device["memory_bytes"] = 80_000 * MB
        return program.save(tmp_path / "trace.db")

    return save


def growth_in(summary):
    return next((finding for finding in summary["findings"] if finding["root"] == "memory_growth"), None)


def evenly(each, steps=100, stair=1):
    return [1000 * MB + each * (step - step % stair) for step in range(steps)]


def test_growth_that_soon_fills_the_gpu_leads_with_its_rate_and_place(save):
    trace = save(Heap().train(evenly(50 * MB)))
    summary = report(trace)
    first = summary["findings"][0]
    assert (
        first["title"] == "Memory on GPU 0 grows by 50.0 MB a step, which fills it within 15 s or 1,500 steps"
    )
    assert (first["where"], first["remark"], summary["failed"]) == ("range keep", False, False)
    assert summary["verdict"]["sentence"].startswith("Memory keeps growing, and would run out within 15 s.")
    assert "calls failed" not in summary["verdict"]["sentence"]
    (row,) = report(trace, "memory")["growth"]
    assert row["bytes_per_step"] == 50 * MB
    assert (row["bytes_per_second"], row["full_within_ns"]) == pytest.approx(
        (5000 * MB, 14_810 * MS), rel=0.01
    )


@pytest.mark.parametrize("kind", ["device", "pinned"])
def test_growth_far_from_a_limit_is_a_remark(save, kind):
    summary = report(save(Heap(kind=kind).train(evenly(1 * MB), step_time=1000 * MS)))
    assert growth_in(summary)["remark"] and "grows" not in summary["verdict"]["sentence"]
    assert growth_in(summary)["title"].endswith(
        "22 hours or 79,000 steps" if kind == "device" else "1.00 MB a step"
    )


def test_a_few_even_stairs_are_growth(save):
    (row,) = report(save(Heap().train(evenly(50 * MB, stair=18))), "memory")["growth"]
    assert row["bytes_per_step"] == 50 * MB


def random_sizes(seed):
    sizes = random.Random(seed)
    return [sizes.lognormvariate(0, 0.5) * 1000 * MB for _ in range(200)]


HARMLESS = {
    "warm-up": [min(step, 10) * 500 * MB for step in range(100)],
    "levels off late": [min(step, 85) * 50 * MB for step in range(100)],
    "ever slower": [math.log(1 + step) * 1000 * MB for step in range(100)],
    "cleared each epoch": [step % 34 * 50 * MB for step in range(100)],
    "one jump": [(1 + (step > 60)) * 5000 * MB for step in range(100)],
    "tiny": evenly(512),
    "few steps": evenly(500 * MB, steps=4),
    **{f"largest input so far {seed}": list(accumulate(random_sizes(seed), max)) for seed in range(3)},
    **{f"follows each input {seed}": random_sizes(seed) for seed in range(8)},
}


@pytest.mark.parametrize("name", HARMLESS)
def test_growth_that_ends_by_itself_is_no_finding(save, name):
    assert growth_in(report(save(Heap().train(HARMLESS[name])))) is None


@pytest.mark.parametrize(
    ("sizes", "is_leak"), [(range(100, 200), False), (random.Random(1).choices(range(100, 200), k=100), True)]
)
def test_memory_that_follows_ever_larger_inputs_is_no_leak(save, sizes, is_leak):
    program = Heap()
    for level, blocks in zip(evenly(50 * MB, stair=5), sizes, strict=True):
        program.train([level])
        program.launch("embed", 1 * MS, blocks=blocks)
    assert (growth_in(report(save(program))) is not None) == is_leak


def test_memory_that_later_work_gives_back_is_no_growth(save):
    program = Heap().train(evenly(50 * MB))
    program.hold(0)
    program.launch("backward", 10 * MS)
    assert growth_in(report(save(program))) is None


def test_loading_a_model_is_no_growth(save):
    program = Heap()
    for level in evenly(500 * MB):
        program.hold(level)
        program.copy("HtoD", 500 * MB, blocking=True)
    assert growth_in(report(save(program))) is None


def test_growth_with_no_loop_is_by_the_second(save):
    program, pauses = Heap(), random.Random(1)
    for number in range(60):
        program.hold(program.now // 100)
        program.launch(f"stage{number}", pauses.randrange(200, 600) * MS)
        program.sync()
    (row,) = report(save(program), "memory")["growth"]
    assert (row["bytes_per_step"], row["bytes_per_second"]) == (None, pytest.approx(10 * MB, rel=0.03))


def test_a_cache_that_stalls_at_the_limit_ran_out_and_names_no_line(save):
    levels = evenly(50 * MB, steps=60, stair=6)
    program = Heap(TORCH_KERNEL).train(levels + [levels[-1] - step % 2 * 1200 * MB for step in range(40)])
    program.call("cudaMalloc", result=2)
    trace = save(program.exit(1))
    assert text(trace, "kernels").startswith("! The program ran out of memory and exited with status 1.")
    first = report(trace)["findings"][0]
    assert (first["title"], first["where"]) == (
        "Memory on GPU 0 grew by 50.0 MB a step until it ran out",
        None,
    )
    assert "run --tensors" in first["advice"]


def test_one_large_request_after_level_memory_is_no_growth(save):
    program = Heap().train(HARMLESS["warm-up"])
    program.call("cudaMalloc", result=2)
    summary = report(save(program.exit(1)))
    assert "ran out of memory" in summary["warnings"][0] and growth_in(summary) is None


@pytest.mark.parametrize("status", [0, 3])
def test_a_request_that_fails_as_a_probe_is_no_failure(save, status):
    program = Heap()
    program.hold_tensors(0, 0, address=None)
    trace = save(program.train([MB] * 20).exit(status))
    summary = report(trace)
    assert summary["warnings"] == ["The program failed: it exited with status 3."] * bool(status)
    assert summary["failed"] == bool(status) and "complete, nothing lost" in text(trace)


def test_a_cache_that_grows_while_its_tensors_do_not(save):
    program = Heap(TORCH_KERNEL)
    program.train(evenly(50 * MB), hold=lambda level: program.hold_tensors(500 * MB, level))
    assert "expandable_segments" in growth_in(report(save(program)))["advice"]


def test_frees_that_were_not_recorded_are_no_growth(save):
    program = Heap()
    for level in evenly(500 * MB, steps=20):
        start = program.now
        program.train([level] * 5)
        program.file.add("raw_capture", process_id=program.process, start_ns=start, end_ns=program.now)
        program.work(1000 * MS)
    assert growth_in(report(save(program))) is None


def test_torch_profilers_tensors(tmp_path):
    events = []
    for step, level in enumerate(evenly(50 * MB, steps=20)):
        at = 1000 + 1000 * step
        totals = {"Total Allocated": level, "Total Reserved": 3000 * MB, "Bytes": 50 * MB, "Device Id": 1}
        events += [
            host_event("user_annotation", f"ProfilerStep#{step}", at, 990),
            host_event("cuda_runtime", "cudaLaunchKernel", at + 10, 5, correlation=step + 1),
            gpu_event("kernel", TORCH_KERNEL, at + 20, 900, correlation=step + 1),
            *(
                host_event(
                    "cpu_instant_event",
                    "[memory]",
                    at + 5,
                    0,
                    Addr=step + 1,
                    **totals,
                    **{"Device Type": kind},
                )
                | {"ph": "i"}
                for kind in (0, 1)
            ),
        ]
    events.append(
        host_event("cpu_instant_event", "[OutOfMemory]", 20_995, 0, **totals, **{"Device Type": 1})
        | {"ph": "i"}
    )
    memory = report(write_json(tmp_path / "trace.json", {"traceEvents": events}), "memory")
    assert memory["warnings"][0] == "The program ran out of memory on GPU 1, asking for 50.0 MB."
    assert [(row["allocations"], row["peak_bytes"]) for row in memory["tensors"]] == [(20, 1950 * MB)]
    assert [(row["bytes_per_step"], row["ran_out"]) for row in memory["growth"]] == [(50 * MB, True)]


@pytest.mark.parametrize("name", ["leak", "leak-tensors"])
def test_a_real_leak(name):
    trace = RECORDINGS / f"{name}.db.gz"
    summary, memory = report(trace), report(trace, "memory")
    assert summary["warnings"][0].startswith("The program ran out of memory on GPU 0")
    assert summary["findings"][0]["root"] == "memory_growth"
    assert memory["growth"][0]["bytes_per_step"] == pytest.approx(32 << 20, rel=0.03)
    assert {row["where"] for row in memory["never_freed"] if row["memory"] == "GPU 0"} == {None}
    assert "allocate GPU 0" not in [row["name"] for row in memory["places"]]
    if name == "leak":
        assert summary["findings"][0]["where"] is None and "run --tensors" in memory["hidden_by_cache"]
    else:
        assert summary["findings"][0]["source_line"].startswith("kept.append(")


def test_live_tensors_sum_to_pytorchs_own_count():
    memory = report(RECORDINGS / "leak-tensors.db.gz", "memory")
    (gpu,) = memory["tensors"]
    for key in ("peak_bytes", "end_bytes"):
        assert sum(row[key] for row in memory["tensor_lines"]) == gpu[key] <= gpu["peak_reserved_bytes"]
        assert sum(row[key] for row in memory["tensor_modules"]) == gpu[key]
    first = memory["tensor_lines"][0]
    assert first["source_line"].startswith("kept.append(")
    assert first["end_bytes"] == first["end_tensors"] * (32 << 20) > gpu["end_bytes"] / 2
    assert any((row["module"] or "").endswith("c_fc") for row in memory["tensor_modules"])


def test_a_leak_in_a_trace_that_holds_no_failure():
    first = report(shared_file("traces/programs/leak.db.gz"))["findings"][0]
    assert (first["root"], first["where"]) == ("memory_growth", None)


def test_a_teardown_that_frees_tensors_hides_no_growth(save):
    program = Heap()
    program.train(
        range(1000 * MB, 5000 * MB, 100 * MB), hold=lambda level: program.hold_tensors(level, 6000 * MB)
    )
    program.hold_tensors(500 * MB, 6000 * MB)
    program.copy("DtoH", 100 * MB)
    assert "100 MB a step" in growth_in(report(save(program), "summary"))["title"]


def test_memory_says_that_a_capture_saw_only_some_allocations(save):
    program = Heap().train([100 * MB] * 3)
    program.file.add("raw_capture", process_id=program.process, start_ns=0, end_ns=program.end)
    assert any("while recording" in warning for warning in report(save(program), "memory")["warnings"])
