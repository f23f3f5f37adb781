"""The writer packs runs of polls and getters, and api_calls must give each of them back."""

import random

import pytest
from support.analyzer import report
from support.file_commands import converted, stock_rows
from support.foreign_traces import PID, global_id, write_nsys

NAMES = ["cudaStreamQuery", "cuEventQuery", "cudaGetDevice", "cudaGetLastError", "cudaLaunchKernel"]
# Around the sizes of the packed fields.
RARE_PAUSES = [20_000, 20_001, 2**24 - 1, 2**24, -50]
RARE_DURATIONS = [0, 255, 256, 2**16 - 1, 2**16]
RARE_ID_STEPS = [0, -3, 2**16 - 1, 2**16, 2**32]


def random_calls(seed):
    chance = random.Random(seed)

    def mostly(usual, rare):
        return chance.choice(rare) if chance.random() < 0.01 else usual

    time, correlation = 10**9, 100
    for _ in range(60):
        names, tid, result = (
            chance.sample(NAMES, chance.choice([1, 1, 2])),
            chance.choice([1, 2]),
            chance.choice([0, 600]),
        )
        for _ in range(chance.choice([1, 2, 3, 127, 128, 129, 300])):
            start = time + mostly(chance.randrange(500), RARE_PAUSES)
            time = start + mostly(chance.randrange(3000), RARE_DURATIONS)
            correlation += mostly(1, RARE_ID_STEPS)
            yield chance.choice(names), start, time, mostly(correlation, [None]), result, tid


@pytest.mark.parametrize("seed", range(4))
def test_calls_come_back_exactly(tmp_path, seed):
    calls = list(random_calls(seed))
    table = [
        {
            "nameId": NAMES.index(name),
            "start": start,
            "end": end,
            "correlationId": correlation,
            "returnValue": result,
            "globalTid": global_id(PID, tid),
        }
        for name, start, end, correlation, result, tid in calls
    ]
    strings = [{"id": index, "value": name} for index, name in enumerate(NAMES)]
    trace = converted(
        write_nsys(tmp_path / "calls.sqlite", {"StringIds": strings, "CUPTI_ACTIVITY_KIND_RUNTIME": table})
    )

    stored = stock_rows(trace, "SELECT name, start_ns, end_ns, correlation_id, result, tid FROM api_calls")
    assert sorted(stored, key=repr) == sorted(calls, key=repr)
    ((packed, packed_ns),) = stock_rows(trace, "SELECT sum(count), sum(total_ns) FROM raw_call_run")
    ((plain_ns,),) = stock_rows(trace, "SELECT sum(duration_ns) FROM raw_call")
    assert packed > len(calls) / 3
    assert packed_ns + plain_ns == sum(end - start for _, start, end, *_ in calls)


def test_a_finding_counts_each_call_of_a_packed_run(tmp_path):
    calls, kernels = [], []
    for step in range(20):
        start = 10**9 + step * 1_100_000
        calls.append((0, start, start + 5_000))
        kernels.append({"start": start + 6_000, "end": start + 9_000, "correlationId": len(calls)})
        calls += [(1, time, time + 9_000) for time in range(start + 20_000, start + 1_020_000, 10_000)]
    tables = {
        "StringIds": [{"id": 0, "value": "cudaLaunchKernel"}, {"id": 1, "value": "cudaEventQuery"}],
        "CUPTI_ACTIVITY_KIND_KERNEL": [kernel | {"globalPid": global_id(PID, 0)} for kernel in kernels],
        "CUPTI_ACTIVITY_KIND_RUNTIME": [
            {"nameId": name, "start": start, "end": end, "correlationId": correlation}
            | {"returnValue": 0, "globalTid": global_id(PID, 1)}
            for correlation, (name, start, end) in enumerate(calls, 1)
        ],
    }
    finding = report(write_nsys(tmp_path / "calls.sqlite", tables), "--start", "0")["findings"][0]
    assert (finding["cause"], finding["count"]) == ("slow_call", 2000)
