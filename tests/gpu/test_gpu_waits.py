"""Waits and events, which the tracer records from callbacks, against the known counts of waits.cu."""

import pytest

ROWS = """(SELECT kind, context, stream, event, event_sync_id, correlation_id FROM synchronizations UNION ALL
           SELECT 'record', context, stream, event, event_sync_id, correlation_id FROM event_records)"""

KNOWN = {
    "runtime": {
        ("record", "cudaEventRecord"): 6,
        ("stream_wait_event", "cudaStreamWaitEvent"): 6,
        ("event", "cudaEventQuery"): 6,
        ("event", "cudaEventSynchronize"): 6,
        ("stream", "cudaStreamSynchronize"): 6,
        ("stream", "cudaStreamQuery"): 6,
        ("context", "cudaDeviceSynchronize"): 1,
    },
    "per_thread": {("record", "cudaEventRecord"): 2, ("stream", "cudaStreamSynchronize"): 2},
    "driver": {
        ("record", "cuEventRecordWithFlags"): 1,
        ("stream_wait_event", "cuStreamWaitEvent"): 1,
        ("event", "cuEventSynchronize"): 1,
        ("stream", "cuStreamSynchronize"): 1,
        ("context", "cuCtxSynchronize"): 1,
    },
    "other_context": {("stream", "cuStreamSynchronize"): 1},
    "captured": {
        ("record", "cudaEventRecord"): 2,
        ("stream_wait_event", "cudaStreamWaitEvent"): 2,
        ("stream", "cudaStreamSynchronize"): 1,
    },
}


def latest(table, columns):
    return f"""(SELECT {columns} FROM {table} WHERE correlation_id <= w.correlation_id
                ORDER BY correlation_id DESC LIMIT 1)"""


@pytest.mark.parametrize("case", KNOWN)
def test_each_successful_call_has_one_row(trace, cuda_program, case):
    traced = trace([cuda_program("waits"), case])
    made = traced.rows(
        f"SELECT w.kind, name, count(*) FROM {ROWS} w LEFT JOIN api_calls USING (correlation_id) GROUP BY 1, 2"
    )
    assert {(kind, name): count for kind, name, count in made} == KNOWN[case]
    traced.assert_nothing_lost()


@pytest.mark.parametrize("case", ["runtime", "per_thread", "driver", "other_context"])
def test_rows_name_the_stream_of_their_kernel_and_the_latest_recording(trace, cuda_program, case):
    traced = trace([cuda_program("waits"), case])
    rows = traced.rows(
        f"""SELECT kind, context, stream, event, event_sync_id,
                   {latest("kernels", "context")}, {latest("kernels", "stream")},
                   {latest("event_records", "event")}, {latest("event_records", "event_sync_id")}
            FROM {ROWS} w"""
    )
    assert rows
    for kind, context, stream, event, recording, *expected in rows:
        assert context == expected[0]
        assert stream == (None if kind in ("context", "event") else expected[1])
        if kind not in ("context", "stream"):
            assert None not in (event, recording)
            assert [event, recording] == expected[2:]
