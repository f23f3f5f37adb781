"""A small profile of nvprof that uses every table the importer reads."""

import struct
from typing import Any

from support.foreign_traces import NONE, PID, Tables

START = 1_600_000_000_000_000_000
# As nvprof stores the low half of a pthread_t.
TID = -1_200_000_000
STRINGS = ["", "_Z5scaleIfEvPT_", "Tesla V100", "step", "here", "trainer", "copies", "library"]
LAUNCH, MEMCPY, MEMSET, DEVICE_SYNC, EVENT_QUERY, CU_INIT = 211, 31, 49, 165, 138, 1


def call(cbid: int, start: int, end: int, correlation: int, result: int = 0) -> dict[str, Any]:
    return {
        "cbid": cbid, "start": START + start, "end": START + end, "processId": PID, "threadId": TID,
        "correlationId": correlation, "returnValue": result,
    }  # fmt: skip


def work(start: int, end: int, correlation: int, **more: Any) -> dict[str, Any]:
    return {
        "start": START + start, "end": START + end, "deviceId": 1, "contextId": 2, "streamId": 7,
        "correlationId": correlation, **more,
    }  # fmt: skip


def on_thread(tid: int = TID) -> dict[str, Any]:
    return {"objectKind": 2, "objectId": struct.pack("<iq", PID, tid)}


def marker(
    flags: int, time: int, number: int, name: str = "", domain: str = "", tid: int = TID
) -> dict[str, Any]:
    names = {"name": STRINGS.index(name), "domain": STRINGS.index(domain)}
    return {"flags": flags, "timestamp": START + time, "id": number, **on_thread(tid), **names}


def nvprof_tables() -> Tables:
    launch = {
        "name": 1, "gridX": 8, "gridY": 2, "gridZ": 1, "blockX": 128, "blockY": 1, "blockZ": 1,
        "registersPerThread": 32, "staticSharedMemory": 64, "dynamicSharedMemory": 1024, "localMemoryPerThread": 16,
    }  # fmt: skip
    tables: Tables = {
        "RUNTIME": [
            call(LAUNCH, 1000, 1100, 1), call(MEMCPY, 1200, 2600, 2), call(MEMSET, 2700, 2750, 3),
            call(EVENT_QUERY, 2760, 2770, 4, result=34), call(DEVICE_SYNC, 2800, 3100, 5), call(9999, 3200, 3210, 6),
            call(LAUNCH, 3300, 3400, 7),
        ],
        "DRIVER": [call(CU_INIT, 500, 800, 9)],
        "CONCURRENT_KERNEL": [work(1500, 2000, 1, **launch)],
        "KERNEL": [work(3500, 3700, 7, **launch)],
        "MEMCPY": [work(2100, 2500, 20, runtimeCorrelationId=2, bytes=64, copyKind=2, srcKind=3, dstKind=1)],
        "MEMCPY2": [work(2520, 2560, 2, bytes=8, copyKind=10, srcKind=3, dstKind=3, srcDeviceId=1, dstDeviceId=0)],
        "MEMSET": [work(3000, 3010, 3, bytes=32, value=255, memoryKind=3)],
        "SYNCHRONIZATION": [work(2810, 3090, 5, type=4, streamId=NONE, cudaEventId=NONE)],
        "CUDA_EVENT": [{"correlationId": 6, "contextId": 2, "streamId": 13, "eventId": 11}],
        "MARKER": [
            marker(4, 3150, 1), marker(2, 900, 1, "step"), marker(1, 1250, 2, "here", "library"),
            marker(2, 950, 3, "copies"), marker(4, 1300, 3, tid=5), marker(2, 3250, 4, "trainer"),
        ],
        "NAME": [
            {**on_thread(), "name": 5}, {"objectKind": 5, "objectId": struct.pack("<3I", 1, 2, 13), "name": 6},
        ],
        "OVERHEAD": [{"overheadKind": 2 << 16, **on_thread(), "start": START + 510, "end": START + 530}],
        "DEVICE": [{
            "id": 1, "name": 2, "uuid": bytes(range(16)), "computeCapabilityMajor": 7, "computeCapabilityMinor": 0,
            "numMultiprocessors": 80, "globalMemoryBandwidth": 900_000_000,
        }],
        "CONTEXT": [{"contextId": 2, "deviceId": 1, "nullStreamId": 7}],
        "STREAM": [{"contextId": 2, "streamId": 13, "priority": 2**32 - 1, "flag": 2}],
        "MEMORY": [work(600, 3200, 0, memoryKind=3, address=4096, bytes=512)],
        "UNIFIED_MEMORY_COUNTER": [
            work(1500, 1550, 0, counterKind=1, value=4096, address=8192, srcId=0, dstId=1),
            {**work(1400, 0, 0, counterKind=3, value=0x400000, address=8192, srcId=0, dstId=0), "end": 0},
        ],
    }  # fmt: skip
    return {
        "StringTable": [{"_id_": index, "value": text} for index, text in enumerate(STRINGS)],
        **{f"CUPTI_ACTIVITY_KIND_{kind}": rows for kind, rows in tables.items()},
    }
