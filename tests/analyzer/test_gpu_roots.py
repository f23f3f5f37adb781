"""Kernel roles, the roots in the GPU's own work, counters and clocks, on built records."""

import json
import random

import pytest
from support.analyzer import report, run, text
from support.simulator import MS, US, Program
from support.trace_file import TraceFile

SGEMM = "ampere_sgemm_128x128_nn"
TF32 = "void cutlass::Kernel2<cutlass_80_tensorop_s1688gemm_128x128_32x3_nn_align4>(Params)"
HALF = "nvjet_sm90_tst_256x128_64x4_1x2_h_bz_coopA_TNT"
ADD = "void at::native::vectorized_elementwise_kernel<4, at::native::CUDAFunctor_add<float>>(int)"
EXP = "void at::native::vectorized_elementwise_kernel<4, at::native::exp_kernel_cuda<c10::Half>>(int)"
CAST = "void at::native::unrolled_elementwise_kernel<at::native::direct_copy_kernel_cuda<float>>(int)"
SOFTMAX = "void (anonymous namespace)::softmax_warp_forward<float, float, float, 10, false, false>(float*)"
LOG_SOFTMAX = SOFTMAX.replace("false, false", "true, false")
SORT = "void cub::CUB_200700_900_NS::DeviceRadixSortOnesweepKernel<int>(int*)"
SPMV = "void cusparse::csrmv_v3_kernel<double>(int)"
ROLES = {
    SGEMM: ("product", "float32", False),
    TF32: ("product", "tf32", True),
    HALF: ("product", "bfloat16", True),
    "turing_fp16_s1688gemm_fp16_128x128_ldg8_f2f_tn": ("product", "float16", True),
    "volta_dgemm_64x64_nn": ("product", "float64", None),
    "volta_scudnn_128x64_relu_interior_nn_v1": ("convolution", "float32", False),
    "sm80_xmma_fprop_implicit_gemm_f16f16_f16f32_f32_nhwckrsc_nhwc": ("convolution", "float16", True),
    "void flash::flash_fwd_kernel<Flash_fwd_kernel_traits<64, cutlass::bfloat16_t>>(int)": (
        "attention",
        "bfloat16",
        True,
    ),
    EXP: ("elementwise", "float16", False),
    "cupy_multiply__float64_float64_float64": ("elementwise", "float64", False),
    "triton_red_fused_sum_3": ("reduction", None, False),
    SOFTMAX: ("normalisation", "float32", False),
    "void cudnn::ops::nchwToNhwcKernel<__half, __half, float>(int)": ("layout_change", "float16", False),
    SORT: ("sort", None, False),
    SPMV: ("sparse", "float64", False),
    "ncclDevKernel_AllReduce_Sum_f32_RING_LL": ("communication", None, None),
    "my_attention(float*)": ("other", "float32", None),
    "fast_gemm_sort_softmax": ("other", None, None),
}


def loop(tmp_path, kernels, gpu=None, steps=10, name="trace.db", **config):
    """`kernels` are names, or pairs of a name and a duration."""
    program = Program(TraceFile(version=2))
    for _ in range(steps):
        with program.range("step"):
            for kernel in kernels:
                program.launch(*((kernel, MS) if isinstance(kernel, str) else kernel), **config)
            program.sync()
    program.file.rows["raw_device"][0].update(gpu or {})
    return program, lambda: program.save(tmp_path / name)


def findings(tmp_path, kernels, **options):
    return report(loop(tmp_path, kernels, **options)[1]())["findings"]


def roots(tmp_path, kernels, **options):
    return [finding["root"] for finding in findings(tmp_path, kernels, **options)]


def test_roles_types_and_tensor_cores(tmp_path):
    result = report(loop(tmp_path, ROLES, steps=1)[1](), "kernels")
    assert {
        row["name"]: (row["role"], row["data_type"], row["tensor_cores"]) for row in result["rows"]
    } == ROLES
    products = next(row for row in result["roles"] if row["role"] == "product")
    assert (products["total_ns"], products["tensor_core_ns"]) == (5 * MS, 3 * MS)


def test_a_users_kernel_is_no_librarys_for_its_name(tmp_path):
    assert roots(tmp_path, ["my_attention"], registers=200) == ["low_occupancy"]
    assert roots(tmp_path, [HALF], registers=200, name="library.db") == []


@pytest.mark.parametrize(
    ("gpu", "kind", "advised"),
    [
        ({}, "estimate", "TF32"),
        ({"compute_major": 8}, "at_least", "TF32"),
        ({"compute_major": 7}, "at_least", "float16"),
        ({"compute_major": 7, "compute_minor": 5, "name": "GeForce GTX 1660"}, None, None),
        ({"compute_major": 6}, None, None),
    ],
)
def test_tensor_cores_depend_on_the_gpu(tmp_path, gpu, kind, advised):
    found = findings(tmp_path, [SGEMM], gpu=gpu)
    assert [(finding["root"], finding["saving_kind"]) for finding in found] == (
        [("no_tensor_cores", kind)] if kind else []
    )
    assert all(
        advised in finding["advice"] and ("TF32" in finding["advice"]) == (advised == "TF32")
        for finding in found
    )


@pytest.mark.parametrize(
    ("kernels", "expected"),
    [
        ([TF32, SGEMM], []),
        ([SGEMM, ADD, SOFTMAX, SGEMM], ["unfused_attention"]),
        ([HALF, CAST, LOG_SOFTMAX, HALF], []),
        ([HALF, ADD, EXP], []),
        ([HALF, CAST, CAST, CAST, CAST], []),
        ([HALF, ADD, EXP, ADD], ["unfused_kernels"]),
        ([SORT, HALF, SPMV], []),
        ([SORT, SPMV], ["repeated_preparation"]),
        ([TF32.replace("align4", "align1")], ["misaligned_shapes"]),
    ],
    ids=range(9),
)
def test_a_root_and_what_only_looks_like_it(tmp_path, kernels, expected):
    assert roots(tmp_path, kernels) == expected


def test_channels_last_is_no_floor_beside_group_norm(tmp_path):
    kernels = ["void cudnn::ops::nchwToNhwcKernel<__half>(int)", HALF]
    assert findings(tmp_path, kernels)[0]["saving_kind"] == "at_least"
    (mixed,) = findings(
        tmp_path, [*kernels, "void at::native::ComputeFusedParamsCUDAKernel<float>(long)"], name="mixed.db"
    )
    assert (mixed["saving_ns"], "can be slower" in mixed["advice"]) == (None, True)


def test_the_framework_decides_the_advice(tmp_path):
    assert "set_float32_matmul_precision" in findings(tmp_path, [SGEMM, ADD])[0]["advice"]
    assert (
        "CUPY_TF32"
        in findings(tmp_path, [SGEMM, "cupy_add__float32_float32_float32"], name="cupy.db")[0]["advice"]
    )


def test_a_faster_kernel_that_only_uncovers_the_host_is_worth_that_much(tmp_path):
    program = Program()
    for _ in range(50):
        program.launch(SGEMM, 10 * MS)
        program.work(8 * MS)
    program.sync()
    (finding,) = report(program.save(tmp_path / "trace.db"), "--start", "0")["findings"]
    assert finding["saving_ns"] == pytest.approx(100 * MS, rel=0.03)


@pytest.mark.parametrize(("host_work", "found"), [(0, True), (5 * MS, False)])
def test_transfers_are_needless_only_with_no_host_work_between(tmp_path, host_work, found):
    program = Program()
    for _ in range(10):
        program.copy("HtoD", 20_000_000, host="pageable")
        program.launch("advance", 100 * US)
        program.copy("DtoH", 20_000_000, host="pageable")
        program.work(host_work)
    named = [finding["root"] for finding in report(program.save(tmp_path / "trace.db"))["findings"]]
    assert ("needless_transfers" in named) == found


def test_a_healthy_program_is_told_what_was_checked(tmp_path):
    known = report(loop(tmp_path, [HALF])[1]())
    assert (known["findings"], known["longest_kernel"]) == ([], None)
    assert "tensor cores" in known["checked"]
    own = report(loop(tmp_path, ["relax"], name="own.db")[1]())
    assert "tensor cores" not in own["checked"]
    assert "--counters" in own["longest_kernel"]


def test_the_other_commands_know_the_roots(tmp_path):
    slow = loop(tmp_path, [SGEMM])[1]()
    fixed = loop(tmp_path, [(TF32, 150 * US)])[0].on_another_host().save(tmp_path / "fixed.db")
    assert "no_tensor_cores went" in text(slow, "diff", fixed)
    run(slow, "check", "--forbid", "no_tensor_cores", status=1)
    run(fixed, "check", "--forbid", "no_tensor_cores")
    assert report(slow, "whatif", "--fix", "no_tensor_cores")["saving_ns"] == pytest.approx(
        report(slow)["findings"][0]["saving_ns"], rel=0.01
    )
    assert report(slow, "sql", "SELECT root, saving_kind FROM findings")["rows"] == [
        {"root": "no_tensor_cores", "saving_kind": "estimate"}
    ]


def add_counters(program, rates, interval=250 * US):
    """`rates` gives each kernel's shares of the peaks, by column."""
    names = [row["name"] for row in program.file.rows["raw_kernel_name"]]
    configs = program.file.rows["raw_launch_config"]
    for start in range(0, program.end, interval):
        shares = dict.fromkeys(("dram_read", "dram_write", "instructions", "tensor_cores", "l2", "warps"), 0)
        for kernel in program.file.rows["raw_kernel"]:
            inside = min(kernel["start_ns"] + kernel["duration_ns"], start + interval) - max(
                kernel["start_ns"], start
            )
            for column, rate in rates[names[configs[kernel["config_id"] - 1]["name_id"] - 1]].items():
                shares[column] += 1000 * rate * max(inside, 0) / interval
        rounded = {column: round(share) for column, share in shares.items()}
        program.file.add(
            "raw_counter_sample",
            process_id=program.process,
            device=0,
            start_ns=start,
            duration_ns=interval,
            **rounded,
        )


def test_short_kernels_are_estimated_across_their_launches_or_left_blank(tmp_path):
    rates = {"stream": {"dram_read": 0.9}, "spin": {"instructions": 0.8}, "rare": {"tensor_cores": 1}}
    program, jitter = Program(TraceFile(version=2)), random.Random(1)
    program.launch("rare", 20 * US)
    for _ in range(200):
        program.launch("stream", jitter.randrange(60, 90) * US)
        program.launch("spin", 40 * US)
    program.sync()
    add_counters(program, rates)
    rows = {row["name"]: row for row in report(program.save(tmp_path / "trace.db"), "kernels")["rows"]}
    assert [rows[name]["limit"] for name in rates] == ["memory", "instructions", None]
    assert (rows["stream"]["memory_share"], rows["spin"]["instruction_share"]) == pytest.approx(
        (0.9, 0.8), abs=0.01
    )


@pytest.mark.parametrize(
    ("rates", "found", "said"),
    [
        ({"dram_read": 0.6, "dram_write": 0.3, "l2": 0.4, "warps": 0.8}, [], "at its roof"),
        ({"dram_read": 0.05, "l2": 0.2, "warps": 0.8}, ["memory_access"], None),
        ({"instructions": 0.02, "warps": 1}, [], "barriers"),
    ],
)
def test_what_the_first_screen_makes_of_counters(tmp_path, rates, found, said):
    program, save = loop(tmp_path, ["relax"])
    add_counters(program, {"relax": rates})
    result = report(save())
    assert [finding["root"] for finding in result["findings"]] == found
    assert said in result["longest_kernel"] if said else result["longest_kernel"] is None


def throttling(tmp_path, reasons, limit=700, slow_kernel=2 * MS):
    """The clock halves for the second half of the steps."""
    program = Program(TraceFile(version=2))
    for step in range(40):
        state = {"sm_mhz": 1000, "reasons": reasons} if step >= 20 else {"sm_mhz": 2000, "reasons": 0}
        program.file.add(
            "raw_gpu_state",
            process_id=program.process,
            device=0,
            time_ns=program.now,
            max_sm_mhz=2100,
            power_limit_mw=limit * 1000,
            default_power_limit_mw=700_000,
            celsius=88,
            **state,
        )
        program.launch("relax", slow_kernel if step >= 20 else MS)
        program.sync()
    return program.save(tmp_path / "trace.db")


@pytest.mark.parametrize(
    ("reasons", "limit", "words"), [(64, 700, "too hot"), (4, 300, "300 W"), (128, 700, "brakes")]
)
def test_a_clock_that_falls(tmp_path, reasons, limit, words):
    (finding,) = report(throttling(tmp_path, reasons, limit), "--start", "0")["findings"]
    assert (finding["root"], words in finding["title"]) == ("throttled", True)
    assert "1000 MHz instead of 2000" in finding["evidence"]
    assert finding["saving_ns"] == pytest.approx(20 * MS, rel=0.01)


def test_the_default_power_limit_is_only_a_remark(tmp_path):
    (finding,) = report(throttling(tmp_path, 4), "--start", "0")["findings"]
    assert (finding["root"], finding["remark"], finding["saving_ns"]) == ("throttled", True, None)


@pytest.mark.parametrize(
    "options", [{"reasons": 1}, {"reasons": 64, "slow_kernel": MS}], ids=["idle", "memory-bound"]
)
def test_a_low_clock_that_costs_nothing(tmp_path, options):
    assert report(throttling(tmp_path, **options), "--start", "0")["findings"] == []


def test_perfetto_gets_tracks(tmp_path):
    run(throttling(tmp_path, 64), "export", "--to", "chrome", "-o", tmp_path / "timeline.json")
    events = json.loads((tmp_path / "timeline.json").read_text())["traceEvents"]
    assert [event["args"] for event in events if event.get("name") == "clock"] == [
        {"MHz": 2000},
        {"MHz": 1000},
    ]
