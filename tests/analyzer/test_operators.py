"""Operators, modules and shapes: real recordings, and how what was sampled is carried to other steps."""

import gzip
import sqlite3
from contextlib import closing

import pytest
from support.analyzer import ROOT, report, text
from support.origin_checks import CHECKS, rows_by
from support.simulator import MS, US, Program
from support.trace_file import TraceFile

RECORDINGS = ROOT / "tests" / "recordings" / "origins"
ORIGINS = 'SELECT operator, backward, module, folded_module, shapes, "where", start_ns FROM work_origins'


def ask(name, *words):
    return report(next(RECORDINGS.glob(f"{name}.db.gz"), RECORDINGS / name), *words)


def open_copy(name, path):
    path.write_bytes(gzip.decompress((RECORDINGS / f"{name}.db.gz").read_bytes()))
    return closing(sqlite3.connect(path, isolation_level=None))


@pytest.mark.parametrize("check", CHECKS, ids=lambda check: check.__name__)
def test_recorded(check):
    check(ask)


def test_what_is_carried_equals_what_would_have_been_recorded(tmp_path):
    """Each step of this recording has another length, and all its launches have their origins."""
    truth = rows_by(ask("varying", "sql", ORIGINS), "start_ns")
    path = tmp_path / "sampled.db"
    with open_copy("varying", path) as trace:
        (cut,) = trace.execute("SELECT start_ns FROM ranges WHERE name = 'run'").fetchone()
        trace.execute("DELETE FROM raw_call_origin WHERE time_ns > ?", (cut,))
    carried = [row for row in report(path, "sql", ORIGINS)["rows"] if row["start_ns"] > cut]
    assert len(carried) >= 0.99 * sum(start > cut for start in truth)
    for key, least in {"operator": 0.99, "module": 0.95, "where": 0.95, "shapes": 0.3}.items():
        said = [row for row in carried if row[key] is not None and "*" not in row[key]]
        assert [row for row in said if row[key] != truth[row["start_ns"]][key]] == []
        assert len(said) >= least * sum(truth[row["start_ns"]][key] is not None for row in carried)


def test_a_graphs_kernels_keep_their_origins_without_the_launch(tmp_path):
    query = 'SELECT start_ns, "where", ranges, pid FROM work_origins WHERE in_graph ORDER BY start_ns'
    whole = ask("graphs", "sql", query)["rows"]
    path = tmp_path / "no_calls.db"
    with open_copy("graphs", path) as trace:
        trace.execute("DELETE FROM raw_call")
    assert whole
    assert report(path, "sql", query)["rows"] == whole


class Model(Program):
    def __init__(self):
        super().__init__(TraceFile(version=2))
        self.observed = True

    def run(self, kernel, operator, module=None, shapes=None, arguments=None, duration=100 * US, **config):
        call = self.launch(kernel, duration, **config)
        texts = {"operator": operator, "module": module, "shapes": shapes, "arguments": arguments}
        ids = {
            f"{key}_id": value and self.file.intern("raw_string", text=value) for key, value in texts.items()
        }
        if self.observed:
            origin = self.file.intern("raw_origin", **ids)
            self.file.add("raw_call_origin", process_id=self.process, correlation_id=call, origin_id=origin)

    def step(self, layers=range(3), rows=64, slow=1):
        self.run("embed", "aten::embedding", "wte", blocks=rows)
        for layer in layers:
            self.run("norm", "aten::layer_norm", f"h.{layer}.ln", blocks=rows)
            shapes = f"f16[{rows},32] f16[32,32]"
            self.run("nvjet_hsh_64x8", "aten::mm", f"h.{layer}.fc", shapes, duration=slow * 100 * US)
            self.run("relu", "aten::relu", f"h.{layer}.act", blocks=rows)
        self.run("loss", "aten::sum")
        self.sync()


def observed_twice():
    model = Model()
    model.step()
    model.step()
    model.observed = False
    return model


def products(model, tmp_path):
    query = "SELECT module, shapes FROM work_origins WHERE operator = 'aten::mm' ORDER BY start_ns"
    return [tuple(row.values()) for row in report(model.save(tmp_path / "t.db"), "sql", query)["rows"]][6:]


def test_shapes_are_carried_only_where_the_grids_around_are_the_same(tmp_path):
    model = observed_twice()
    for rows in (128, 128, 64, 64):
        model.step(rows=rows)
    found = products(model, tmp_path)
    assert [module for module, _ in found] == ["h.0.fc", "h.1.fc", "h.2.fc"] * 4
    assert [shapes for _, shapes in found] == [None] * 6 + ["f16[64,32] f16[32,32]"] * 6
    assert ("aten::mm", "varies") in rows_by(
        report(tmp_path / "t.db", "operators", "--by", "shape"), "operator", "shapes"
    )


def test_a_known_kernel_in_an_unknown_run_gets_no_module(tmp_path):
    model = observed_twice()
    start = model.now
    for kernel in ("sort", "relu", "scan"):
        model.run(kernel, None)
    answer = report(model.save(tmp_path / "t.db"), "operators", "--start", f"{start}ns")
    assert {(row["operator"], row["kernel"], row["module"]) for row in answer["rows"]} == {
        ("aten::relu", None, None),
        (None, "sort", None),
        (None, "scan", None),
    }
    assert answer["named_share"] == pytest.approx(1 / 3)


@pytest.mark.parametrize(
    ("operator", "shapes", "arguments", "flops"),
    [
        ("bmm", "f16[4,8,16] f16[4,16,32]", None, 2 * 4 * 8 * 16 * 32),
        ("cudnn_convolution", "f16[2,8,10,10] f16[4,4,3,3]", "[0, 0];[2, 2];[1, 1];2", 2 * 2 * 4 * 16 * 36),
        ("cudnn_convolution_transpose", "f16[2,8,5,5] f16[8,4,3,3]", "", 2 * 2 * 25 * 8 * 36),
        (
            "convolution_backward",
            "f16[2,4,4,4] f16[2,8,10,10] f16[4,8,3,3]",
            "false;[False, True, True]",
            2 * 128 * 72,
        ),
        (
            "_flash_attention_forward",
            "f16[2,16,4,8] f16[2,16,4,8] f16[2,16,4,8]",
            "16;16;true;false",
            2 * 1024 * 16,
        ),
        (
            "_efficient_attention_backward",
            "f16[2,16,4,8] f16[2,16,4,8] f16[2,32,4,8]",
            "0;false",
            10 * 1024 * 32,
        ),
        ("mm", "f16[8] junk", None, None),
        ("cudnn_convolution", "f16[2,8,10,10] f16[4,4,3,3]", "[0];[2];[1]", None),
    ],
)
def test_arithmetic(tmp_path, operator, shapes, arguments, flops):
    model = Model()
    for _ in range(2):
        model.run("kernel", f"aten::{operator}", shapes=shapes, arguments=arguments, duration=1 * MS)
    (row,) = report(model.save(tmp_path / "t.db"), "operators")["rows"]
    assert (row["calls"], row["flops_per_second"]) == (2, flops and pytest.approx(flops * 1000))


def test_bytes_count_a_result_that_is_broadcast(tmp_path):
    model = Model()
    kernel = "void at::native::elementwise_kernel<128, 2>(int)"
    model.run(kernel, "aten::mul", shapes="f32[100,1] f32[1,200]", duration=1 * MS)
    (row,) = report(model.save(tmp_path / "t.db"), "operators")["rows"]
    assert row["bytes_per_second"] == pytest.approx(4 * (100 + 200 + 100 * 200) * 1000)


def test_a_copy_of_a_tensor_is_not_taken_for_the_reading_of_a_value(tmp_path):
    model = Model()
    item = model.file.intern("raw_origin", operator_id=model.file.intern("raw_string", text="aten::item"))
    model.file.add(
        "raw_call_origin", process_id=model.process, correlation_id=model.copy("DtoH", 4), origin_id=item
    )
    for size in (4, 4 << 20):
        model.copy("DtoH", size)
    answer = report(model.save(tmp_path / "t.db"), "operators")
    assert {row["operator"]: row["calls"] for row in answer["rows"]} == {"aten::item": 2, None: 1}
    assert answer["carried_share"] == pytest.approx(answer["named_share"] / 2)


def test_only_repeated_layers_are_folded(tmp_path):
    model = Model()
    for module in ("net.0", "net.2", "h.0", "h.0.fc", "h.1.fc", "only.0.fc"):
        model.run("kernel", "aten::mm", module)
    rows = rows_by(report(model.save(tmp_path / "t.db"), "operators", "--by", "module"), "module")
    assert {name: row["calls"] for name, row in rows.items()} == {
        "net.0": 1,
        "net.2": 1,
        "h.*": 1,
        "h.*.fc": 2,
        "only.0.fc": 1,
    }


def test_diff_names_the_layer(tmp_path):
    for name, slow in {"before": 1, "after": 3}.items():
        model = Model()
        for _ in range(12):
            model.step(slow=slow)
        (model.on_another_host() if slow > 1 else model).save(tmp_path / f"{name}.db")
    reasons = report(tmp_path / "before.db", "diff", tmp_path / "after.db")["reasons"]
    assert any("aten::mm in h.*.fc takes 300 µs → 900 µs" in row["reason"] for row in reasons)


def test_the_summary_says_where_its_kernels_come_from():
    table = text(RECORDINGS / "decoder.db.gz").split("GPU work  ")[1].splitlines()
    assert "mostly in" in table[0]
    assert any(row.startswith("nvjet") and "lm_head" in row for row in table)


def test_the_flame_graph_leads_through_the_module():
    lines = text(
        RECORDINGS / "decoder.db.gz", "export", "--to", "folded", "--time", "gpu", "-o", "-"
    ).splitlines()
    assert any(" in decoder;" in line and ";lm_head;aten::mm;nvjet" in line for line in lines)
    total = sum(int(line.rsplit(" ", 1)[1]) for line in lines)
    assert total == ask("decoder", "operators", "--start", "0")["gpu_ns"]


def test_a_trace_with_no_origins_says_how_to_get_them(tmp_path):
    program = Program()
    program.launch("saxpy", 1 * MS)
    shown = " ".join(text(program.save(tmp_path / "t.db"), "operators").split())
    assert "(saxpy)" in shown
    assert "'gpuanalyze run' records them" in shown
