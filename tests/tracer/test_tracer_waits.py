"""Waits and events, which the tracer records from the callbacks of their calls."""

import pytest

LEGACY, PER_THREAD = 7, 8
WAITS = "SELECT kind, context, stream FROM synchronizations ORDER BY correlation_id"
EVENTS = "SELECT event, event_sync_id FROM {} ORDER BY correlation_id"


def call(name, first=0, second=0, more=""):
    return f"call_with name={name} first={first} second={second} {more}".strip()


@pytest.mark.parametrize(
    ("command", "row"),
    [
        (call("cudaDeviceSynchronize"), ("context", 1, None)),
        (call("cuCtxSynchronize_v2", 5), ("context", 5, None)),
        (call("cuCtxSynchronize_v2"), ("context", 1, None)),
        (call("cudaStreamSynchronize", 20), ("stream", 1, 20)),
        (call("cudaStreamSynchronize"), ("stream", 1, LEGACY)),
        (call("cudaStreamSynchronize", 2), ("stream", 1, PER_THREAD)),
        (call("cudaStreamSynchronize_ptsz"), ("stream", 1, PER_THREAD)),
        (call("cuStreamSynchronize_ptsz", 1), ("stream", 1, LEGACY)),
        (call("cuStreamQuery", 20), ("stream", 1, 20)),
        (call("cudaEventQuery", 90), ("event", 1, None)),
        (call("cuStreamWaitEvent", 20, 90), ("stream_wait_event", 1, 20)),
        (call("cudaStreamSynchronize", 20, more="nested=cuStreamSynchronize"), ("stream", 1, 20)),
        (call("cudaDeviceSynchronize", more="context=0 nested=cuCtxSynchronize"), ("context", 1, None)),
    ],
)
def test_a_wait_has_one_row_that_spans_its_call(bench, command, row):
    run = bench.run(command)
    assert run.rows(WAITS) == [row]
    spans = "w.start_ns <= a.start_ns AND a.end_ns <= w.end_ns"
    assert run.rows(f"SELECT {spans} FROM synchronizations w JOIN api_calls a USING (correlation_id)") == [
        (1,)
    ]
    run.assert_whole()


@pytest.mark.parametrize(
    "command",
    [
        call("cudaStreamQuery", 20, more="result=600"),
        call("cudaEventRecord", 90, 20, "result=400"),
        call("cudaStreamSynchronize", 20, more="destroys=20"),
        call("cudaStreamSynchronize", more="context=0"),
        call("cudaEventRecordWithFlags", 90, 20, "third=1"),
    ],
)
def test_a_call_that_fails_or_has_no_stream_has_no_row(bench, command):
    run = bench.run(command)
    assert [run.count(view) for view in ("api_calls", "synchronizations", "event_records")] == [1, 0, 0]


def test_a_poll_that_succeeds_again_is_counted_but_not_described_again(bench):
    done, busy = call("cuStreamQuery", 20), call("cuStreamQuery", 20, more="result=600")
    slow = "call name=cudaMalloc ns=100000"
    run = bench.run(*[done] * 300, *[busy, done] * 20, *[call("cuStreamQuery", 21), done] * 20, slow, done)
    polls = run.rows(
        """SELECT start_ns, end_ns, correlation_id IN (SELECT correlation_id FROM synchronizations)
           FROM api_calls WHERE name = 'cuStreamQuery' ORDER BY correlation_id"""
    )
    assert len(polls) == 381
    assert all(described for _, _, described in [polls[0], *polls[301:340:2], *polls[340:]])
    # The tracer reads its clock between two calls' records. A slow build or a busy machine has longer pauses.
    prompt = [poll for before, poll in zip(polls, polls[2:300], strict=False) if poll[0] - before[1] < 20_000]
    assert prompt or bench.sanitized
    assert not any(described for _, _, described in prompt)


@pytest.mark.parametrize(("stacks", "polls"), [("sampled", 1_000_000), ("all", 2000)])
def test_the_stacks_of_repeated_polls_stand_for_them_all(bench, stacks, polls):
    busy = call("cuStreamQuery", 20, more="result=600")
    run = bench.run(f"repeat count={polls}", busy, "end", env={"GPUINJECT_STACKS": stacks})
    ((estimate, variance),) = run.rows("SELECT sum(weight), sum(weight * (weight - 1)) FROM call_stacks")
    assert abs(estimate - polls) <= 5 * variance**0.5 < polls / 2
    assert (variance == 0) == (stacks == "all")


def test_a_stream_keeps_its_own_context(bench):
    wait = call("cudaStreamSynchronize", 20)
    run = bench.run("new_stream id=20 context=3", wait, f"{wait} destroys=20", "new_stream id=20", wait)
    assert run.rows(WAITS) == [("stream", 3, 20), ("stream", 1, 20)]


def test_the_null_stream_is_told_apart_by_context_and_variant_each_time(bench):
    waits = [call("cuStreamQuery"), call("cuStreamQuery_ptsz"), call("cuStreamQuery", more="context=2")]
    rows = [("stream", 1, LEGACY), ("stream", 1, PER_THREAD), ("stream", 2, LEGACY)]
    assert bench.run(*waits, *waits).rows(WAITS) == rows * 2


def test_a_wait_names_the_latest_recording_of_a_living_event(bench):
    record, wait = call("cudaEventRecord", 90, 20), call("cudaEventSynchronize", 90)
    other = call("cuEventRecordWithFlags", 91, 21)
    held = call("cudaStreamWaitEvent", 21, 90)
    run = bench.run(record, other, wait, record, held, call("cudaEventDestroy", 90), wait)
    assert run.rows(EVENTS.format("event_records")) == [(1, 1), (2, 2), (1, 3)]
    assert run.rows(EVENTS.format("synchronizations")) == [(1, 1), (1, 3), (3, None)]
    assert run.rows("SELECT stream FROM event_records ORDER BY correlation_id") == [(20,), (21,), (20,)]


def test_waits_obey_captures(bench):
    start, stop = "call name=cudaProfilerStart", "call name=cudaProfilerStop"
    record, wait = call("cudaEventRecord", 90, 20), call("cudaEventSynchronize", 90)
    script = ["sync", start, record, stop, record, "sync", start, wait, stop]
    run = bench.run(*script, env={"GPUINJECT_CAPTURE": "profiler-api"})
    assert run.rows(EVENTS.format("event_records")) == [(1, 1)]
    assert run.rows(EVENTS.format("synchronizations")) == [(2, None)]


def test_no_wait_is_lost_across_threads_exit_handlers_and_wrapping_ids(bench):
    threads = ["threads count=4", "repeat count=1500", "sync", "end", "end"]
    run = bench.run("init", "next_id id=4294966000", *threads, "at_exit", "sync", "end")
    assert run.count("synchronizations") == 6001
    assert run.count("synchronizations JOIN api_calls USING (correlation_id)") == 6001
    assert run.value("SELECT max(correlation_id) FROM synchronizations") > 2**32


@pytest.mark.parametrize("cupti", ["12", "13"])
def test_records_of_waits_are_asked_for_only_without_stream_ids(bench, cupti):
    assert bench.run("sync", env={"STANDIN_CUPTI": cupti}).rows(WAITS) == [("context", 1, None)]
    refused = bench.run("fault name=refuse_kind value=36", "sync", env={"STANDIN_CUPTI": cupti})
    assert ("kind_refused" in refused.notes()) == (cupti == "12")
