import gzip
import json

import pytest
from support.analyzer import report
from support.file_commands import analyze, contents, converted, refusal, rows, write_json
from support.foreign_traces import PID, gpu_event, host_event, torch_trace

EXPECTED = {
    "pid, rank, command, source, complete, origin_unix_ns FROM processes": [
        (PID, 0, "python3", "torch", 1, 17 * 10**17)
    ],
    "name, start_ns, duration_ns, device, stream, pid, grid_x, grid_y, block_x, registers, static_shared_bytes "
    "FROM kernels": [("void scale<float>(float*)", 120_001, 10_500, 1, 7, PID, 8, 2, 128, 32, 1024)],
    "name, api, correlation_id, result FROM api_calls": [
        ("cudaLaunchKernel", "runtime", 1, None),
        ("cudaMemcpyAsync", "runtime", 2, None),
        ("cuMemsetD8", "driver", 6, None),
    ],
    "direction, src_kind, dst_kind, bytes FROM memcpys": [("DtoH", "device", "pageable", 64)],
    "memory_kind, bytes FROM memsets": [("device", 32)],
    "name, kind FROM ranges": [
        ("step \u00e9\U0001f680", "push_pop"),
        ("aten::mul", "operator"),
        ("aten::item", "operator"),
    ],
    "kind, stream, event, event_sync_id FROM synchronizations": [
        ("stream_wait_event", 20, 11, 3),
        ("event", None, 11, 3),
        ("context", None, None, None),
    ],
    "stream, correlation_id, event, event_sync_id FROM event_records": [(7, 3, 11, 3)],
    "correlation_id, depth, file, line, function FROM call_stacks JOIN stacks USING (stack_id)": [
        (1, 0, "model.py", 20, "forward"),
        (1, 1, "train.py", 41, "step"),
        (6, 0, "train.py", 41, "step"),
        (2, 0, "model.py", 9, "loss"),
        (2, 1, "train.py", 3, "<module>"),
    ],
    "device, name, multiprocessors, max_warps_per_sm FROM devices": [(1, "GPU 1", 132, 64)],
    f"name FROM threads WHERE tid = {PID}": [("main thread",)],
    "kind, detail FROM overheads": [("tracer", "Activity Buffer Request")],
    "* FROM allocations": [],
    "* FROM losses": [],
}


@pytest.mark.parametrize("query", EXPECTED)
def test_every_kind_of_event(torch, query):
    assert sorted(rows(torch, f"SELECT {query}"), key=repr) == sorted(EXPECTED[query], key=repr)


def with_members(value, change):
    if isinstance(value, dict):
        return dict(change([(key, with_members(inner, change)) for key, inner in value.items()]))
    return [with_members(inner, change) for inner in value] if isinstance(value, list) else value


def upper_case(members):
    return [(key.upper(), value.swapcase() if key in ("cat", "ph") else value) for key, value in members]


def quoted_numbers(members):
    return [(key, str(value) if isinstance(value, int | float) else value) for key, value in members]


def text(document):
    return json.dumps(document, ensure_ascii=False, indent=1)


VARIANTS = {
    "byte-order mark": lambda d: text(d).encode("utf-8-sig"),
    "crlf": lambda d: text(d).replace("\n", "\r\n").encode(),
    "utf-16": lambda d: text(d).encode("utf-16"),
    "utf-16be without a mark": lambda d: text(d).encode("utf-16-be"),
    "gzipped utf-16": lambda d: gzip.compress(text(d).encode("utf-16")),
    "two gzip members": lambda d: gzip.compress(text(d)[:99].encode()) + gzip.compress(text(d)[99:].encode()),
    "key order": lambda d: text(with_members(d, reversed)).encode(),
    "letter case": lambda d: text(with_members(d, upper_case)).encode(),
    "quoted numbers": lambda d: text(with_members(d, quoted_numbers)).encode(),
    "trailing commas": lambda d: text(d).replace("\n ]", ",\n ]").encode(),
    "bare inf": lambda d: text(d).replace('"bytes"', '"memory bandwidth (GB/s)": inf, "bytes"').encode(),
    "key without a value": lambda d: (
        text(d).replace('"bytes"', '"Process Group Description": , "bytes"').encode()
    ),
}


@pytest.mark.parametrize("variant", VARIANTS)
def test_variants_give_the_same_trace(torch, variant):
    other = torch.with_name("no extension")
    other.write_bytes(VARIANTS[variant](torch_trace()))
    assert contents(converted(other)) == contents(converted(torch))


@pytest.mark.parametrize(
    ("spelling", "nanoseconds"),
    [
        ("1712867402348628.123", 1712867402348628123),
        ("1712867402348628", 1712867402348628000),
        ("1.712867402348628123e15", 1712867402348628123),
        ("7312911171372.1525", 7312911171372153),
        ("15E-4", 2),
    ],
)
def test_times_lose_no_digits(tmp_path, spelling, nanoseconds):
    path = tmp_path / "trace.json"
    path.write_text(f'[{{"ph": "X", "cat": "kernel", "name": "k", "ts": {spelling}, "dur": 0.001}}]')
    assert rows(path, "SELECT k.start_ns + origin_unix_ns, duration_ns FROM kernels k, processes") == [
        (nanoseconds, 1)
    ]


def test_order_of_events_does_not_move_the_clock(tmp_path):
    events = [gpu_event("kernel", "k", ts, 1) for ts in (5_000_001, 9_000_000)]
    for order in (events, events[::-1]):
        path = write_json(tmp_path / "trace.json", order)
        query = "SELECT k.start_ns, origin_unix_ns FROM kernels k, processes ORDER BY 1"
        assert rows(path, query) == [(1000, 5 * 10**9), (4 * 10**9, 5 * 10**9)]


def test_old_categories_and_lanes(tmp_path):
    events = [
        {**host_event("Operator", "ProfilerStep#3", 1, 50), "tid": "77"},
        {**host_event("Runtime", "cudaLaunchKernel", 2, 1, correlation=5), "tid": "77"},
        {
            "ph": "X",
            "cat": "Kernel",
            "name": "k",
            "pid": 2,
            "tid": "stream 9",
            "ts": 4,
            "dur": 3,
            "args": {"correlation": 5},
        },
    ]
    path = write_json(tmp_path / "trace.json", events)
    assert rows(path, "SELECT device, stream, tid, pid, queue_ns FROM launches") == [(2, 9, 77, PID, 1000)]
    assert rows(path, "SELECT kind FROM ranges") == [("push_pop",)]


def test_names_that_are_not_quite_json(tmp_path):
    path = tmp_path / "trace.json"
    path.write_bytes(b'[{"ph": "X", "cat": "cpu_op", "name": "C:\\users\\x\ty\xff", "ts": 1, "dur": 1}]')
    assert rows(path, "SELECT hex(name) FROM ranges") == [(b"C:\\users\\x\ty\\xff".hex().upper(),)]


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_cut_short_gives_the_whole_events(tmp_path, pack):
    whole = pack(
        json.dumps({"traceEvents": [gpu_event("kernel", "k", 1 + i, 0.5) for i in range(5000)]}).encode()
    )
    path = tmp_path / "trace.json"
    path.write_bytes(whole[: len(whole) // 2])
    ((count, total),) = rows(path, "SELECT count(*), sum(duration_ns) FROM kernels")
    assert 2000 < count < 3000
    assert total == 500 * count
    assert rows(path, "SELECT complete, code FROM processes JOIN notes USING (process_id)") == [
        (0, "cut_short")
    ]


def test_no_cut_passes_for_a_whole_file(torch):
    whole = torch.read_bytes()
    for size in range(len(whole) - 1, 0, -97):
        torch.write_bytes(whole[:size])
        result = analyze(torch, "sql", "SELECT complete AS c FROM processes", "--format", "csv", status=None)
        assert (result.returncode, result.stdout) in [(0, "c\n0\n"), (2, "")], size


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"[" * 100_000, "deeper than 64"),
        (b'{"name": "a package"}', "not a torch.profiler trace"),
        (b'{"traceEvents": []}\n{"traceEvents": []}', "several JSON documents"),
        (b"[1, 2, 3]", "not a torch.profiler trace"),
        (
            b'{"traceEvents": [{"ph": "X", "cat": "v8", "name": "gc", "ts": 1, "dur": 1}]}',
            "not a torch.profiler",
        ),
        (b'{"traceEvents": [{"ph" "X"}]}', "a colon is missing at byte 23"),
        (gzip.compress(b'{"traceEvents": []}')[:-8] + b"12345678", "damaged gzip"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_json_is_refused_with_its_cause(tmp_path, content, cause):
    path = tmp_path / "bad.json"
    path.write_bytes(content)
    message = refusal(path, "sql", "SELECT 1")
    assert cause in message
    assert str(path) in message


@pytest.mark.parametrize("start", [b'{"traceEvents": [', b'{"traceName": "', b"SQLite format 3\0"])
def test_gzip_bomb_is_refused(tmp_path, start):
    path = tmp_path / "bomb.gz"
    path.write_bytes(gzip.compress(start) + gzip.compress(b" " * 2**23) * 1000)
    assert "expands more than 500 times" in refusal(path, "sql", "SELECT 1")


def test_a_pipe_is_read(torch):
    assert rows("/dev/stdin", "SELECT count(*) FROM kernels", input=torch.read_text()) == [(1,)]


def test_launches_get_their_operators_shapes_and_modules(tmp_path):
    inputs = {"Input type": ["float", "float", "Scalar"], "Input Dims": [[8, 4], [4, 2], []]}
    message = {"In msg nelems": 256, "Out msg nelems": 1024, "dtype": "Half", "Group size": 4}
    events = [host_event("python_function", "train.py(3): step", 100, 400)]

    def launch(time, name="gemm", tid=PID, **more):
        events.append(
            host_event("cuda_runtime", "cudaLaunchKernel", time, 2, correlation=time) | {"tid": tid}
        )
        events.append(gpu_event("kernel", name, time + 10, 5, correlation=time, **more))

    for layer in range(2):
        start, number = 110 + 100 * layer, {"Sequence number": 7 + layer}
        events.append(host_event("python_function", f"nn.Module: Block_{layer}", start, 50))
        events.append(host_event("python_function", f"nn.Module: Linear_{layer}", start + 1, 40))
        events.append(host_event("cpu_op", "aten::mm", start + 2, 30, **inputs, **number))
        launch(start + 3)
        backward = "autograd::engine::evaluate_function: MmBackward0"
        events.insert(0, host_event("cpu_op", backward, 800 - 100 * layer, 50, **number) | {"tid": 5})
        launch(810 - 100 * layer, tid=5)
    launch(900, "ncclDevKernel_AllGather_RING_LL", **message)
    path = write_json(tmp_path / "trace.json", {"traceEvents": events})
    query = 'SELECT operator, module, shapes, "where" FROM work_origins ORDER BY start_ns'
    assert [tuple(row.values()) for row in report(path, "sql", query)["rows"]] == [
        *(
            ("aten::mm", f"Block.{layer}.Linear", "f32[8,4] f32[4,2]", "train.py:3 in step")
            for layer in (0, 1)
        ),
        *(("MmBackward0", f"Block.{layer}.Linear", None, "train.py:3 in step") for layer in (1, 0)),
        ("ncclAllGather", None, None, None),
    ]
    assert [(row["bytes"], row["ranks"]) for row in report(path, "ranks")["messages"]] == [(2048, 4)]
