"""Each way of waiting is found, with what it cost."""

import pytest
from support.analyzer import report, text
from support.simulator import MS, US, Program


def stalls_of(program, tmp_path, *options):
    return report(program.save(tmp_path / "trace.db"), "stalls", *options)["rows"]


def handed_off(program):
    program.poll(most=257)
    with program.thread(101):
        program.sync(stream=7)


@pytest.mark.parametrize(
    ("wait", "kind", "calls"),
    [
        (lambda program: program.sync(), "explicit", "cudaDeviceSynchronize"),
        (lambda program: program.poll(), "polling", "cuStreamQuery"),
        (handed_off, "handed_off", "cuStreamQuery → cudaStreamSynchronize"),
        (lambda program: program.copy("DtoH", 8, blocking=True), "blocking_copy", "cudaMemcpy"),
        (lambda program: program.copy("DtoH", 8, host="pageable"), "pageable_copy", "cudaMemcpyAsync"),
        (lambda program: program.barrier("cudaFree", 20 * US), "allocation", "cudaFree"),
        (lambda program: program.barrier("cuModuleLoadData", 300 * US), "module_load", "cuModuleLoadData"),
        (lambda program: program.barrier("cudaDeviceSetLimit", 5 * US), "other", "cudaDeviceSetLimit"),
    ],
)
def test_a_wait_is_found_with_the_work_before_it_and_the_idle_time_after(tmp_path, wait, kind, calls):
    program = Program()
    for _ in range(5):
        program.launch("solve", 2 * MS)
        wait(program)
        program.work(3 * MS)
    program.launch("solve", 2 * MS)
    (row,) = stalls_of(program, tmp_path)
    assert (row["kind"], row["name"], row["count"], row["waited_for"]) == (kind, calls, 5, "solve")
    assert row["waited_ns"] == pytest.approx(10 * MS, rel=0.02)
    assert row["gpu_work_ns"] == pytest.approx(10 * MS, rel=0.02)
    assert row["idle_ns"] == pytest.approx(15 * MS, rel=0.12)


def test_rows_are_ranked_by_idle_time_and_not_by_time_waited(tmp_path):
    program = Program()
    for _ in range(5):
        program.launch("long", 20 * MS)
        program.sync()
        program.launch("short", 1 * MS)
        program.sync(stream=7)
        program.work(2 * MS)
    assert [row["name"] for row in stalls_of(program, tmp_path)] == [
        "cudaStreamSynchronize",
        "cudaDeviceSynchronize",
    ]


def test_only_launches_into_a_full_queue_are_waits(tmp_path):
    program = Program()
    for _ in range(1500):
        program.launch("step", 300 * US)
    (row,) = stalls_of(program, tmp_path)
    assert row["kind"] == "full_queue"
    assert row["count"] == pytest.approx(1500 - 1024, abs=20)
    assert row["idle_ns"] < row["waited_ns"] / 100


def test_calls_that_do_not_block_are_no_waits(tmp_path):
    program = Program()
    program.launch("solve", 1 * MS)
    program.copy("DtoH", 1 << 20)
    program.call("cudaEventQuery", result=600)
    program.call("cudaMalloc", 20 * MS)
    assert "never waited" in text(program.save(tmp_path / "trace.db"), "stalls")


def test_a_wait_that_found_the_work_done_is_not_blamed_for_what_follows(tmp_path):
    program = Program()
    program.launch("solve", 1 * MS)
    program.work(2 * MS)
    program.sync()
    program.work(50 * MS)
    program.launch("solve", 1 * MS)
    (row,) = stalls_of(program, tmp_path)
    assert row["idle_ns"] < 10 * US


def test_the_enclosing_range_is_the_place_where_there_are_no_stacks(tmp_path):
    program = Program()
    program.launch("solve", 1 * MS)
    with program.range("logging"):
        program.sync()
    assert stalls_of(program, tmp_path)[0]["where"] == "range logging"
