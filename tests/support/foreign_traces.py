"""Small Nsight Systems exports and torch.profiler traces that use every kind of record the importers read."""

import json
import random
import sqlite3
from contextlib import closing
from pathlib import Path
from typing import Any

Tables = dict[str, list[dict[str, Any]]]

NONE = 0xFFFFFFFF
PID, OTHER_PID = 4200, 4300
SESSION_START = 1_700_000_000_123_456_789
STRINGS = [
    "cudaLaunchKernel_v7000", "cudaMemcpy_ptds_v7000", "cudaStreamSynchronize_v3020", "void scale<float>(T1 *)",
    "_Z5scaleIfEvPT_", "scale", "from the table", "main thread", "Lazy Function Loading", "Chunk Allocation",
    "cudaMemcpy", "copy_back", "/opt/app", "main",
]  # fmt: skip


def global_id(pid: int, tid: int = 0) -> int:
    return 1 << 48 | pid << 24 | tid


def string_id(start: str) -> int:
    """The id of the string that is, or else begins with, `start`."""
    return (
        STRINGS.index(start)
        if start in STRINGS
        else next(i for i, s in enumerate(STRINGS) if s.startswith(start))
    )


def nsys_call(
    name: str, start: int, end: int, correlation: int, pid: int = PID, **more: Any
) -> dict[str, Any]:
    return {
        "start": start, "end": end, "eventClass": 0, "globalTid": global_id(pid, pid), "correlationId": correlation,
        "nameId": string_id(name), "returnValue": 0, **more,
    }  # fmt: skip


def nsys_work(start: int, end: int, correlation: int, pid: int = PID, **more: Any) -> dict[str, Any]:
    return {
        "start": start, "end": end, "deviceId": 1, "contextId": 2, "streamId": 7, "correlationId": correlation,
        "globalPid": global_id(pid), **more,
    }  # fmt: skip


def nsys_kernel(start: int, end: int, correlation: int, **more: Any) -> dict[str, Any]:
    launch = {
        "demangledName": string_id("void scale"), "mangledName": string_id("_Z5"), "shortName": string_id("scale"),
        "gridX": 8, "gridY": 2, "gridZ": 1, "blockX": 128, "blockY": 1, "blockZ": 1, "registersPerThread": 32,
        "staticSharedMemory": 64, "dynamicSharedMemory": 1024, "localMemoryPerThread": 16,
    }  # fmt: skip
    return nsys_work(start, end, correlation, **{**launch, **more})


def nvtx(event_type: int, start: int, end: int | None, **more: Any) -> dict[str, Any]:
    return {
        "start": start,
        "end": end,
        "eventType": event_type,
        "globalTid": global_id(PID, PID),
        "domainId": 0,
        **more,
    }


def nsys_records() -> Tables:
    process = {"globalPid": global_id(PID)}
    memory = {**process, "deviceId": 1, "address": 4096, "bytes": 512, "memKind": 2}
    return {
        "CUPTI_ACTIVITY_KIND_RUNTIME": [
            nsys_call("cudaLaunch", 1000, 1100, 1),
            nsys_call("cudaMemcpy_", 1200, 2600, 2),
            nsys_call("cudaMemcpy", 1190, 2610, 2, eventClass=67, callchainId=1),
            nsys_call("cudaStreamSync", 2700, 2800, 3, returnValue=700),
            nsys_call("cudaLaunch", 1000, 1150, 1, pid=OTHER_PID),
        ],
        "CUDA_CALLCHAINS": [
            {"id": 1, "symbol": string_id("main"), "module": string_id("/opt"), "stackDepth": 1},
            {"id": 1, "symbol": string_id("copy_back"), "module": string_id("/opt"), "stackDepth": 0},
        ],
        "CUPTI_ACTIVITY_KIND_KERNEL": [
            nsys_kernel(1500, 2000, 1),
            nsys_kernel(1600, 1900, 1, pid=OTHER_PID, deviceId=0, graphNodeId=3 << 32 | 5),
        ],
        "CUPTI_ACTIVITY_KIND_MEMCPY": [
            nsys_work(2100, 2500, 2, bytes=64, copyKind=2, srcKind=2, dstKind=0),
            nsys_work(1500, 1550, 0, bytes=4096, copyKind=11, virtualAddress=8192),
        ],
        "CUPTI_ACTIVITY_KIND_MEMSET": [nsys_work(3000, 3010, 6, bytes=32, value=255, memKind=2)],
        "CUPTI_ACTIVITY_KIND_GRAPH_TRACE": [nsys_work(3100, 3300, 7, graphId=9)],
        "CUPTI_ACTIVITY_KIND_SYNCHRONIZATION": [
            nsys_work(2710, 2790, 3, deviceId=0, syncType=2, eventId=NONE, eventSyncId=NONE),
            nsys_work(2810, 2820, 4, deviceId=0, syncType=2, eventId=11, eventSyncId=12),
            nsys_work(2830, 2840, 5, deviceId=0, streamId=NONE, syncType=1, eventId=11, eventSyncId=12),
            nsys_work(2850, 2860, 8, deviceId=0, streamId=NONE, syncType=4, eventId=NONE, eventSyncId=0),
        ],
        "CUPTI_ACTIVITY_KIND_CUDA_EVENT": [
            {**process, "contextId": 2, "streamId": 13, "correlationId": 9, "eventId": 11, "eventSyncId": 12}
        ],
        "CUDA_GPU_MEMORY_USAGE_EVENTS": [
            {**memory, "start": 1010, "memoryOperationType": 0},
            {**memory, "start": 2900, "memoryOperationType": 1},
        ],
        "CUDA_GPU_MEMORY_POOL_EVENTS": [
            {**memory, "start": 1005, "operationType": 1, "localMemoryPoolSize": 2048}
        ],
        "CUDA_UM_CPU_PAGE_FAULT_EVENTS": [{**process, "start": 1400, "address": 8192}],
        "CUDA_UM_GPU_PAGE_FAULT_EVENTS": [{**memory, "start": 1500, "end": 1540, "numberOfPageFaults": 3}],
        "NVTX_EVENTS": [
            nvtx(59, 900, 2900, text="aten::mul, op_id = 7"),
            nvtx(60, 950, 1300, textId=string_id("from the"), domainId=1, doubleValue=0.5),
            nvtx(59, 2950, None, text="never popped"),
            nvtx(34, 1250, None, text="here", int64Value=-4),
            nvtx(75, 800, None, text="library", domainId=1),
            nvtx(39, 810, None, text="trainer"),
        ],
        "CUPTI_ACTIVITY_KIND_OVERHEAD": [nsys_call("Lazy", 1010, 1050, 1)],
        "PROFILER_OVERHEAD": [nsys_call("Chunk", 100, 200, 0), nsys_call("Chunk", 100, 200, 0, pid=1)],
    }


def nsys_tables() -> Tables:
    """Two processes that share correlation and context ids, on a machine with a third that uses no CUDA."""
    return {
        "StringIds": [{"id": index, "value": text} for index, text in enumerate(STRINGS)],
        **nsys_records(),
        "TARGET_INFO_SESSION_START_TIME": [{"utcEpochNs": SESSION_START}],
        "TARGET_INFO_SYSTEM_ENV": [{"name": "Hostname", "value": "node1"}],
        "META_DATA_CAPTURE": [
            {"name": "PROCESS_0:COMMAND", "value": "python"},
            {"name": "PROCESS_0:ARGUMENT_0", "value": "train.py"},
        ],
        "PROCESSES": [{"globalPid": global_id(pid), "pid": pid, "name": "python3"} for pid in (1, PID, OTHER_PID)],
        "MPI_RANKS": [{"globalTid": global_id(pid, pid), "rank": rank} for rank, pid in enumerate((PID, OTHER_PID))],
        "ThreadNames": [{"globalTid": global_id(pid, pid), "nameId": string_id("main t")} for pid in (PID, OTHER_PID)],
        "TARGET_INFO_GPU": [{"id": gpu, "name": f"GPU {gpu}", "smCount": 132, "computeMajor": 9} for gpu in (4, 5)],
        "TARGET_INFO_CUDA_DEVICE": [{"gpuId": 5, "cudaId": 1, "pid": PID}, {"gpuId": 4, "cudaId": 0, "pid": OTHER_PID}],
        "TARGET_INFO_CUDA_CONTEXT_INFO": [{"processId": PID, "deviceId": 1, "contextId": 2, "nullStreamId": 7}],
        "TARGET_INFO_CUDA_STREAM": [
            {"processId": PID, "contextId": 2, "streamId": 13, "flag": 1, "priority": 0},
            {"processId": PID, "contextId": 2, "streamId": 14, "flag": 2, "priority": 2**32 - 5},
        ],
        "TARGET_INFO_NVTX_CUDA_STREAM": [{"processId": PID, "contextId": 2, "streamId": 14, "name": "copies"}],
        "DIAGNOSTIC_EVENT": [{"globalPid": global_id(OTHER_PID), "text": "Not all CUDA events might have been collected."}],
    }  # fmt: skip


def write_nsys(path: Path, tables: Tables, encoding: str = "UTF-8", page_size: int = 512) -> Path:
    with closing(sqlite3.connect(path)) as database, database:
        database.executescript(f"PRAGMA page_size = {page_size}; PRAGMA encoding = '{encoding}'; BEGIN")
        for table, rows in tables.items():
            columns = list(dict.fromkeys(column for row in rows for column in row))
            if not columns:
                continue
            database.execute(f"CREATE TABLE {table} ({', '.join(f'[{column}]' for column in columns)})")
            database.executemany(
                f"INSERT INTO {table} VALUES ({', '.join('?' * len(columns))})",
                ([row.get(column) for column in columns] for row in rows),
            )
    return path


def host_event(category: str, name: str, ts: float, dur: float, **args: Any) -> dict[str, Any]:
    return {
        "ph": "X",
        "cat": category,
        "name": name,
        "pid": PID,
        "tid": PID,
        "ts": ts,
        "dur": dur,
        "args": args,
    }


def gpu_event(category: str, name: str, ts: float, dur: float, **args: Any) -> dict[str, Any]:
    args = {"device": 1, "context": 2, "stream": 7, **args}
    return {**host_event(category, name, ts, dur, **args), "pid": args["device"], "tid": args["stream"]}


def torch_trace(rank: int = 0) -> dict[str, Any]:
    launch = {"grid": [8, 2, 1], "block": [128, 1, 1], "registers per thread": 32, "shared memory": 1024}
    awaited = {"wait_on_stream": 7, "wait_on_cuda_event_record_corr_id": 3, "wait_on_cuda_event_id": 11}
    events = [
        host_event("user_annotation", "step \u00e9\U0001f680", 100, 100),
        host_event("cpu_op", "aten::mul", 110, 10),
        host_event(
            "cpu_op", "aten::item", 210, 30, **{"Call stack": "model.py(9): loss;train.py(3): <module>;"}
        ),
        host_event("cuda_runtime", "cudaLaunchKernel", 112, 5, correlation=1),
        host_event("cuda_runtime", "cudaMemcpyAsync", 215, 20, correlation=2),
        host_event("cuda_driver", "cuMemsetD8_v2", 150, 2, correlation=6),
        gpu_event("kernel", "void scale<float>(float*)", 120.001, 10.5, correlation=1, **launch),
        gpu_event("gpu_memcpy", "Memcpy DtoH (Device -> Pageable)", 220, 4, correlation=2, bytes=64),
        gpu_event("gpu_memset", "Memset (Device)", 155, 1, correlation=6, bytes=32),
        gpu_event("cuda_sync", "Stream Wait Event", 160, 1, correlation=4, stream=20, **awaited),
        gpu_event("cuda_sync", "Event Sync", 162, 1, correlation=5, stream=-1, **awaited),
        gpu_event("cuda_sync", "Context Sync", 164, 1, correlation=7, stream=NONE),
        gpu_event("gpu_user_annotation", "step", 120, 11),
        host_event("python_function", "<built-in method mul of Tensor object at 0x7f>", 109, 12),
        host_event("python_function", "model.py(20): forward", 105, 20),
        host_event("python_function", "train.py(41): step", 105, 90),
        {**host_event("overhead", "Activity Buffer Request", 113, 2), "pid": -1, "tid": 0},
        {**host_event("cpu_instant_event", "[memory]", 111, 0, Bytes=512, Addr=4096), "ph": "i"},
        {"ph": "f", "cat": "ac2g", "name": "ac2g", "id": 1, "pid": 1, "tid": 7, "ts": 120.001},
        {"ph": "M", "name": "process_name", "pid": PID, "tid": 0, "args": {"name": "python3"}},
        {"ph": "M", "name": "thread_name", "pid": PID, "tid": PID, "args": {"name": "main thread"}},
    ]
    return {
        "schemaVersion": 1,
        "deviceProperties": [{"id": 1, "name": "GPU 1", "numSms": 132, "maxThreadsPerMultiprocessor": 2048}],
        "distributedInfo": {"backend": "nccl", "rank": rank},
        "traceEvents": events,
        "baseTimeNanoseconds": 1_700_000_000_000_000_000,
    }


def torch_steps(
    start: float = 10**12, pid: int = PID, device: int = 0, late: float = 0, last_kernel: str = "finish"
) -> list[dict[str, Any]]:
    """Six steps of 5 ms, each of four kernels and a wait. The last kernel ends at the same time however `late`."""
    events = []
    for step in range(6):
        now, first_id = start + 5000 * step, 10 * step + 1
        events.append(host_event("user_annotation", f"ProfilerStep#{step}", now, 5000))
        for index, name in enumerate(["load", "mix", "fold", last_kernel]):
            delay = late if index == 3 else 0
            begins = now + 20 + 1000 * index + delay
            duration = 1000 if index < 3 else 1960 - delay
            launched = begins - 15 if delay else now + 5 + 10 * index
            ids = {"correlation": first_id + index}
            events.append(host_event("cuda_runtime", "cudaLaunchKernel", launched, 8, **ids))
            events.append(gpu_event("kernel", name, begins, duration, device=device, **ids))
        waits = launched + 10
        events.append(
            host_event(
                "cuda_runtime", "cudaStreamSynchronize", waits, now + 4990 - waits, correlation=first_id + 4
            )
        )
    return [event if event["cat"] == "kernel" else {**event, "pid": pid, "tid": pid} for event in events]


# Names as torch.profiler writes them, with no quote escaped.
NAMES_WITH_QUOTES = [
    'table = make("left", "right")\n(3): build',
    '__all__ = ["a", "b"]',
    '{"kind": "gpu", "sizes": {"x": "y"}, "more": [{"a": "b"}, {"c": "d"}]}(7): go',
    'print(", ".join(x), "}", "]")',
    '"""A docstring."""',
    'a 5" disk',
    'cut = {"open": "never closed',
    '"',
]


def with_raw_name(events: list[dict[str, Any]], name: str) -> str:
    """The text of the events, with one more operator of that name."""
    named = [
        events[0],
        {**host_event("cpu_op", "NAME", events[0]["ts"], 1), "pid": events[0]["pid"]},
        *events[1:],
    ]
    return json.dumps({"traceEvents": named}).replace("NAME", name)


ODD_VALUES = [
    None,
    "",
    "x",
    "12",
    0.5,
    1e300,
    -1,
    0,
    1,
    NONE,
    2**61 - 1,
    1 - 2**61,
    2**63 - 1,
    -(2**63),
    2305843009213693,
]


def with_odd_values(value: Any, chance: random.Random) -> Any:
    """Tables or a trace in which one value in ten is extreme or of the wrong type."""
    if isinstance(value, dict):
        return {key: with_odd_values(inner, chance) for key, inner in value.items()}
    if isinstance(value, list):
        return [with_odd_values(inner, chance) for inner in value]
    return chance.choice(ODD_VALUES) if chance.random() < 0.1 else value
