"""The results of the sweeps as tables, in `sql` and in an exported trace."""

import pytest
from support.file_commands import analyze, rows, shared_trace, stock_rows, write_json
from support.foreign_traces import gpu_event, host_event

MS = 1_000_000


def two_kernels_with_a_wait(rank):
    """In milliseconds: a kernel from 2 to 10 that is waited for from 3, host work, and a kernel from 21 to 25."""
    events = [
        host_event("user_annotation", "step", 1000, 24_000),
        host_event("cpu_op", "aten::item", 1000, 9000),
        host_event("cuda_runtime", "cudaLaunchKernel", 1500, 500, correlation=1),
        gpu_event("kernel", "first", 2000, 8000, correlation=1),
        host_event("cuda_runtime", "cudaDeviceSynchronize", 3000, 7000, correlation=2),
        host_event("cuda_runtime", "cudaLaunchKernel", 20_500, 500, correlation=3),
        gpu_event("kernel", "second", 21_000, 4000, correlation=3),
    ]
    return {"traceEvents": events, "distributedInfo": {"rank": rank}}


EXPECTED = {
    "SELECT rank, name, kind, w.start_ns, duration_ns, awaited_name, range_name, idle_after_ns FROM waits w": [
        ("cudaDeviceSynchronize", "explicit", 3 * MS, 7 * MS, "first", "aten::item", 11 * MS)
    ],
    "SELECT rank, device, g.start_ns, duration_ns, launching_ns, outside_cuda_ns, next_name FROM gaps g": [
        (1, 1 * MS, 1 * MS, 500_000, 500_000, "first"),
        (1, 10 * MS, 11 * MS, 500_000, 10_500_000, "second"),
    ],
    "SELECT rank, name, kernels, gpu_ns, gpu_start_ns, gpu_end_ns FROM range_gpu_work": [
        ("step", 2, 12 * MS, 2 * MS, 25 * MS),
        ("aten::item", 1, 8 * MS, 2 * MS, 10 * MS),
    ],
}


@pytest.mark.parametrize("ranks", [1, 2])
@pytest.mark.parametrize("query", EXPECTED, ids=["waits", "gaps", "range_gpu_work"])
def test_the_same_rows_in_sql_and_in_an_export(tmp_path, query, ranks):
    job = tmp_path / "job"
    job.mkdir()
    for rank in range(ranks):
        write_json(job / f"{rank}.json", two_kernels_with_a_wait(rank))
    analyze(job, "export", "-o", tmp_path / "out.db")
    expected = sorted((rank, *row) for rank in range(ranks) for row in EXPECTED[query])
    query += " JOIN processes USING (process_id)"
    assert sorted(rows(job, query)) == expected
    assert sorted(rows(tmp_path / "out.db", query)) == expected
    assert sorted(stock_rows(tmp_path / "out.db", query)) == expected


def test_counting_rows_is_enough_to_compute_a_table(tmp_path):
    trace = write_json(tmp_path / "trace.json", two_kernels_with_a_wait(0))
    assert rows(trace, "SELECT count(*) FROM GAPS") == [(2,)]


def test_gaps_of_a_real_trace_add_up():
    trace = shared_trace("causes/torch-train.batch8.sqlite.gz")
    parts = "launching_ns + waiting_ns + other_calls_ns + outside_cuda_ns + tracer_ns"
    assert rows(trace, f"SELECT count(*) > 1000, min({parts} = duration_ns) FROM gaps") == [(1, 1)]
