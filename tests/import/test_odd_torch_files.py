"""What torch.profiler really writes, on any GPU, and formats that only look like its own."""

import gzip
import json

import pytest
from support.analyzer import report, text
from support.file_commands import refusal, rows, write_json
from support.foreign_traces import (
    NAMES_WITH_QUOTES,
    gpu_event,
    host_event,
    torch_steps,
    with_raw_name,
    write_nsys,
)

START = 10**12


def outline(path):
    summary = report(path)
    keys = ("kernels_run", "launch_calls", "steps", "step_ns")
    return (
        summary["verdict"]["kind"],
        [finding["cause"] for finding in summary["findings"]],
        *map(summary.get, keys),
    )


PLAIN = ("gpu_bound", [], 24, 24, 6, 5_000_000)


@pytest.fixture
def path(tmp_path):
    return tmp_path / "trace.json"


@pytest.mark.parametrize("name", NAMES_WITH_QUOTES)
def test_quotes_in_a_name_are_part_of_it(path, name):
    path.write_text(with_raw_name(torch_steps(), name))
    assert rows(path, "SELECT name, (SELECT count(*) FROM kernels) FROM ranges WHERE kind = 'operator'") == [
        (name, 24)
    ]


def test_quotes_are_read_alike_wherever_the_buffer_ends(path):
    operator = json.dumps(host_event("cpu_op", "NAME", 1, 1))
    names = [name + "x" * length for length in range(1, 400) for name in NAMES_WITH_QUOTES]
    path.write_text("[" + ",".join(operator.replace("NAME", name) for name in names) + "]")
    assert sorted(rows(path, "SELECT name FROM ranges")) == sorted((name,) for name in names)


@pytest.mark.parametrize(
    "value",
    [
        '"["[0, 1, 2, ...]"]"',
        '"["0", "1"]"',
        '""default_pg""',
        '["a"b", "c"]',
        '"5" wide"',
        "N/A",
        "-nan(ind)",
        "all_reduce",
    ],
)
def test_an_argument_that_is_not_json_spoils_no_other(path, value):
    path.write_text(json.dumps(torch_steps()).replace('"correlation"', f'"Ranks": {value}, "correlation"'))
    assert outline(path) == PLAIN
    assert report(path)["warnings"] == []


@pytest.mark.parametrize(
    "remains", ['"dur": 4}, {"ph": "X"}]}', '{"ph": "X", "cat": "kernel"}]}', "[1, 1]}}]}", "\xff"]
)
def test_the_remains_of_an_older_file_are_left_out(path, remains):
    path.write_text(json.dumps({"traceEvents": torch_steps()}) + "\n" + remains)
    assert outline(path) == PLAIN
    (warning,) = report(path)["warnings"]
    assert "written over a longer file" in warning


@pytest.mark.parametrize(
    ("whole", "broken", "cause"),
    [
        ('"fold",', '"fold"', "a comma or '}' is missing"),
        ('"fold",', '"fold,', "a string has no proper end"),
        ('"kernel", "name": "fold"', '"kernel, "name": "fold"', "a comma or '}' is missing"),
        ('"fold", "pid":', '"fold", "pid"', "a string has no proper end"),
    ],
)
def test_a_broken_file_gets_the_place_and_the_cause(path, whole, broken, cause):
    path.write_text(("[\n" + ",\n".join(map(json.dumps, torch_steps())) + "]").replace(whole, broken, 1))
    message = refusal(path)
    assert cause in message
    assert "in line 8 " in message
    assert "again" not in message


def test_a_pause_for_a_buffer_is_the_profilers_time(path):
    events, pause = torch_steps(), START + 15_006
    for event in events:
        if event["ts"] > pause:
            event["ts"] += 40_000
        elif event["ts"] + event["dur"] > pause:
            event["dur"] += 40_000
    overhead = {**host_event("overhead", "Activity Buffer Request", pause, 40_000), "pid": -1, "tid": 0}
    write_json(path, [*events, overhead])
    assert outline(path) == PLAIN
    assert report(path)["tracer_cost_ns"] == pytest.approx(40e6, rel=0.01)


@pytest.mark.parametrize("lead", [300, 20_000, 3_000_000])
def test_a_gpu_clock_that_is_behind_is_set_right(path, lead):
    write_json(
        path, [{**event, "ts": event["ts"] - lead * (event["cat"] == "kernel")} for event in torch_steps()]
    )
    assert outline(path) == PLAIN
    summary = report(path)
    assert summary["wall_ns"] == 30_000_000
    assert "starts before its launch" in summary["warnings"][0]


@pytest.mark.parametrize(
    ("category", "times"),
    [
        ("kernel", {"ts": 0, "dur": START}),
        ("kernel", {"ts": START - 50_000}),
        ("kernel", {"dur": 4_000_000}),
        ("kernel", {"dur": -5}),
        ("cuda_runtime", {"ts": 0, "dur": START}),
        ("user_annotation", {"dur": 2**42}),
    ],
)
def test_one_impossible_time_gets_a_warning_and_spoils_nothing_else(path, category, times):
    events = torch_steps()
    [event for event in events if event["cat"] == category][4].update(times)
    summary = report(write_json(path, events))
    assert (summary["verdict"]["kind"], summary["findings"], summary["kernels_run"]) == ("gpu_bound", [], 24)
    assert summary["wall_ns"] == 30_000_000
    assert any("no valid times: 1 " in warning for warning in summary["warnings"])


def test_python_frames_name_the_time_between_calls(path):
    events = []
    for step in range(6):
        now = START + 9000 * step
        events.append(host_event("python_function", "loader.py(7): fetch", now, 4000))
        events.append(host_event("python_function", "loop.py(3): step", now, 9000))
        events += [
            {**event, "args": {**event["args"], "correlation": event["args"]["correlation"] + 10 * step}}
            for event in torch_steps(now + 4000)[1:10]
        ]
    query = "SELECT sum(weight_ns) FROM host_samples JOIN stacks USING (stack_id) WHERE function = 'fetch'"
    assert rows(write_json(path, events), query) == [(24_000_000,)]
    assert "loader.py:7 in fetch" in text(path, "gaps")


def test_counter_ranges_are_kernels_without_times(path):
    events = [
        {**event, "cat": "cuda_profiler_range", "args": {}} if event["cat"] == "kernel" else event
        for event in torch_steps()
    ]
    summary = report(write_json(path, events))
    assert (summary["kernels_run"], summary["findings"], summary["gpu_idle_ns"]) == (24, [], 0)
    assert any("cuda_profiler_range" in warning for warning in summary["warnings"])
    assert rows(path, "SELECT count(duration_ns), max(name) FROM kernels WHERE correlation_id % 10 = 2") == [
        (0, "mix")
    ]


@pytest.mark.parametrize(
    "launch", ["hipLaunchKernel", "hipExtModuleLaunchKernel", "hipModuleLaunchKernel", "hipExtLaunchKernel"]
)
def test_calls_of_hip_mean_what_cudas_do(path, launch):
    events = torch_steps(late=900)
    write_json(path, events)
    query = "SELECT count, waited_ns FROM sync_stalls"
    with_cuda = outline(path), report(path)["host_waiting_ns"], rows(path, query)
    path.write_text(json.dumps(events).replace("cudaLaunchKernel", launch).replace("cudaStream", "hipStream"))
    assert (outline(path), report(path)["host_waiting_ns"], rows(path, query)) == with_cuda


def test_an_amd_gpu_has_no_compute_capability(path):
    device = {"id": 0, "name": "Instinct", "warpSize": 64, "computeMajor": 9, "numSms": 304}
    copy = gpu_event("gpu_memcpy", "CopyDeviceToHost", 5, 1, device=0)
    write_json(path, {"deviceProperties": [device], "traceEvents": [copy]})
    assert rows(path, "SELECT compute_major, multiprocessors, direction FROM raw_device, memcpys") == [
        (None, 304, "DtoH")
    ]


COLLECTIVES = [
    "ncclDevKernel_Generic_4(ncclDevKernelArgsStorage<4096ul>)",
    "void rccl_main_kernel<2, false>(ncclDevComm*)",
    "mscclKernel_Sum_half_Simple_false(ncclDevComm*)",
    "void (anonymous namespace)::multimem_all_gather_kernel<16>(char*)",
    "void vllm::cross_device_reduce_2stage<__half, 8>(vllm::RankData*)",
    "void tensorrt_llm::kernels::oneShotAllReduceKernel<float, 2>(Params)",
    "void deep_ep::internode_ll::dispatch<true, 7168>(void*)",
    "void deep_ep::intranode::combine<__nv_bfloat16, 8>(void*)",
    "void moeA2ADispatchKernel<8>(int)",
    "void mori::moe::EpCombineIntraNodeKernel<float>(Args)",
]
LOCAL_KERNELS = [
    "small_reduce_kernel",
    "void flash::flash_fwd_splitkv_combine_kernel<Traits>(Params)",
    "triton_poi_fused_add_all_reduce_3",
    "void at::native::reduce_kernel<512, AllReduceOp>(ncclDataType_t)",
    "void deep_ep::layout::get_dispatch_layout<256>(long*)",
    "void cub::DeviceReduceKernel<Policy>(float*)",
    "void at::native::vectorized_gather_kernel<16>(char*)",
]


def test_collectives_of_any_library_are_communication(tmp_path):
    for rank, name in enumerate(COLLECTIVES + LOCAL_KERNELS):
        events = torch_steps(pid=100 + rank, last_kernel=name)
        write_json(tmp_path / f"{rank}.json", {"distributedInfo": {"rank": rank}, "traceEvents": events})
    exposed = [row["exposed_ns"] for row in report(tmp_path, "ranks")["rows"]]
    assert exposed == [6 * 1_960_000] * len(COLLECTIVES) + [0] * len(LOCAL_KERNELS)
    assert report(tmp_path / "3.json", "ranks")["collectives"] == 6


def lanes(name):
    events = [
        {"ph": "M", "name": "process_name", "pid": 1, "args": {"name": name}},
        {"ph": "X", "name": "k", "ts": 1, "dur": 1},
    ]
    return json.dumps({"traceEvents": events}).encode()


@pytest.mark.parametrize(
    ("content", "named"),
    [
        (
            json.dumps(
                [
                    {"name": "mul", "ph": "X", "ts": 1, "dur": 2, "pid": f"{lane} functions"}
                    for lane in ("CPU", "CUDA")
                ]
            ).encode(),
            "legacy autograd",
        ),
        (b"\n{\x12\t/host:CPU\x1a\x00", "XPlane"),
        (gzip.compress(lanes("/device:GPU:0")), "XPlane"),
        (lanes("CPU HIP API"), "rocprof"),
        (b'{"rocprofiler-sdk-tool": [{"metadata": {}}]}', "rocprof"),
        (b'"Kind","Agent_Id","Queue_Id","Kernel_Id","Kernel_Name"\n', "rocprof"),
        (b"Index,KernelName,gpu-id,queue-id\n", "rocprof"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_format_that_is_not_read_is_named(path, content, named):
    path.write_bytes(content)
    assert named in refusal(path).replace(str(path), "")


def test_the_database_of_rocprof_is_named(tmp_path):
    assert "AMD's rocprof" in refusal(write_nsys(tmp_path / "results.db", {"rocpd_op": [{"id": 1}]}))
