"""What must hold for the traces of recordings/record_origins.py, stored or fresh.

Each check takes `ask(trace, *words)`, which gives a command's JSON.
"""

import re
from pathlib import Path

import pytest

WORKLOADS = Path(__file__).resolve().parents[1] / "workloads"
CHECKS = []


def check(function):
    CHECKS.append(function)
    return function


def line(file, text):
    """Such as origins.py:41."""
    lines = (WORKLOADS / file).read_text().splitlines()
    return f"{file}:{next(number for number, one in enumerate(lines, 1) if text in one)}"


def rows_by(answer, *keys, table="rows"):
    return {tuple(row[key] for key in keys) if keys[1:] else row[keys[0]]: row for row in answer[table]}


@check
def nearly_all_time_has_its_operator_and_its_module(ask):
    # In these programs, only the loss, the optimizer and the choice of a token run outside a module.
    in_modules = re.compile("mm|conv|attention|norm|gelu|embedding|pool|threshold|clamp|^fused")
    for name in ("transformer", "resnet", "compiled", "decoder"):
        answer = ask(name, "operators", "--range", "run")
        assert answer["named_share"] >= 0.95, name
        rows = [row for row in answer["origins"] if in_modules.search(row["operator"] or "")]
        assert (
            sum(row["gpu_ns"] for row in rows if row["module"])
            >= 0.9 * sum(row["gpu_ns"] for row in rows)
            > 0
        ), name


@check
def both_passes_go_to_the_folded_module(ask):
    answer = ask("transformer", "operators", "--by", "module", "--range", "run")
    layer = rows_by(answer, "module")["transformer.h.*.mlp.c_fc"]
    assert layer["where"] == line("origins.py", "self.gelu(self.c_fc(x))") + " in forward"
    assert 0.5 < layer["backward_ns"] / layer["gpu_ns"] < 0.8
    tree = rows_by(answer, "module", table="tree")
    parts = [
        row["gpu_ns"] for row in answer["rows"] if (row["module"] or "").startswith("transformer.h.*.mlp")
    ]
    assert tree["transformer.h.*.mlp"]["gpu_ns"] == sum(parts)
    counts = (
        """SELECT count(*) AS n FROM work_origins WHERE operator = 'aten::gelu_backward' GROUP BY module"""
    )
    assert [row["n"] for row in ask("transformer", "sql", counts)["rows"]] == [15] * 4


@check
def rates_follow_from_the_shapes(ask):
    rows = rows_by(ask("transformer", "operators", "--by", "shape", "--range", "run"), "operator", "shapes")
    product = rows["aten::addmm", "bf16[3072] bf16[8192,768] bf16[768,3072]"]
    assert product["calls"] == 12 * 4
    assert product["flops_per_second"] == pytest.approx(2 * 8192 * 768 * 3072 * 48 / product["gpu_ns"] * 1e9)
    assert 0.3 < product["peak_share"] < 1
    gelu = rows["aten::gelu", "bf16[16,512,3072]"]
    assert gelu["bytes_per_second"] == pytest.approx(2 * 2 * 16 * 512 * 3072 * 48 / gelu["gpu_ns"] * 1e9)
    rows = rows_by(ask("resnet", "operators", "--by", "shape", "--range", "run"), "operator", "shapes")
    first = rows["aten::cudnn_convolution", "bf16[128,3,224,224] bf16[64,3,7,7]"]
    assert first["flops_per_second"] == pytest.approx(
        2 * 128 * 112**2 * 64 * 3 * 49 * 8 / first["gpu_ns"] * 1e9
    )


@check
def the_odd_dimension_is_named(ask):
    finding = ask("transformer", "summary")["findings"][0]
    assert (finding["root"], finding["advice"]) == (
        "misaligned_shapes",
        "50257 is not a multiple of 8; pad it to 50304",
    )
    assert finding["inside"] == "lm_head (aten::mm, bf16 8192×768 by 768×50257)"
    assert "TFLOP/s" in finding["evidence"]


@check
def compiled_kernels_are_named_for_what_they_fuse(ask):
    rows = ask("compiled", "operators", "--range", "run")["rows"]
    assert {(row["module"], row["shapes"]) for row in rows if "gelu" in row["operator"]} == {("Gpt", None)}


@check
def replayed_kernels_have_what_was_open_at_the_capture(ask):
    head = rows_by(ask("decoder", "operators", "--by", "module", "--range", "run"), "module")["lm_head"]
    assert (head["calls"], head["graph_ns"]) == (40, head["gpu_ns"])
    assert head["where"] == line("origins.py", "self.lm_head(self.transformer(ids))") + " in forward"
    ranges = rows_by(ask("decoder", "ranges", "--range", "run"), "name")
    argmax = rows_by(ask("decoder", "operators", "--range", "run"), "operator")["aten::argmax"]
    assert (ranges["choose"]["calls"], ranges["choose"]["gpu_ns"]) == (40, argmax["gpu_ns"])
    assert (ranges["choose"]["parent"], ranges["decode"]["parent"]) == (
        ranges["decode"]["id"],
        ranges["run"]["id"],
    )


@check
def nodes_are_followed_through_clones_children_and_updates(ask):
    counts = {"first": 40, "second": 20, "parent": 10, "update": 10}
    assert {(row["short_name"], row["where"], row["calls"]) for row in ask("graphs", "kernels")["rows"]} == {
        (f"from_{name}", line("graphs.cu", f"from_{name}<<<") + f" in {name}", count)
        for name, count in counts.items()
    }


@check
def a_jitted_step_has_its_lines_and_no_autotuning(ask):
    answer = ask("jax", "operators", "--by", "line")
    assert answer["left_out_ns"] > 0
    assert answer["named_share"] == answer["placed_share"] == 1
    assert answer["rows"][0]["operator"].startswith(("product ", "gemm_fusion"))
    assert answer["rows"][0]["where"] == line("jax_step.py", "product = x @ weight") + " in layer"
    assert ask("jax", "operators", "--start", "0")["gpu_ns"] == answer["gpu_ns"] + answer["left_out_ns"]


@check
def collectives_have_their_sizes(ask):
    rows = rows_by(ask("collectives", "ranks", "--range", "run"), "collective", table="messages")
    assert {name: (row["bytes"], row["ranks"], row["calls"]) for name, row in rows.items()} == {
        "ncclAllReduce": (4 << 20, 2, 12),
        "ncclAllGather": (8 << 10, 2, 12),
    }
    gather = rows["ncclAllGather"]
    assert 2 * gather["bus_bytes_per_second"] == pytest.approx((8 << 10) / gather["median_ns"] * 1e9)
