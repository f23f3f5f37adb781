"""The Python package, on the checkout's gpuanalyze."""

import html
import os
import pickle
import re
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing

import gpuinject
import pytest
from gpuinject import _parquet
from support import analyzer
from support.job import Job
from support.server import Server
from support.simulator import MS, Program

pytest.importorskip("pandas")
parquet = pytest.importorskip("pyarrow.parquet")

AWKWARD = 'a"b\n</iframe><script>alert(1)</script>,\\'
PACKAGE = {"PYTHONPATH": str(analyzer.ROOT / "analyze" / "python")}


@pytest.fixture
def trace(tmp_path):
    program = Program()
    program.launch(AWKWARD, 1 * MS)
    program.sync()
    for _ in range(10):
        with program.range("-step"):
            program.launch("scale", 2 * MS)
            program.sync()
    return gpuinject.open(program.save(tmp_path / "trace.db"))


def test_a_report_is_the_commands_json_and_its_tables_are_frames(trace):
    assert trace.report() == analyzer.report(trace, "summary")
    kernels = trace.table("kernels")
    assert kernels[["name", "calls", "total_ns"]].values.tolist() == [
        ["scale", 10, 20 * MS],
        [AWKWARD, 1, MS],
    ]
    assert kernels["total_ns"].dtype == "int64"
    assert trace.text("stalls") == analyzer.text(trace, "stalls", env={**os.environ})


def test_keywords_are_options(trace):
    assert trace.table("kernels", range="-step")["name"].tolist() == ["scale"]
    assert len(trace.table("kernels", top=1, pid=None)) == 1
    assert trace.table("kernels", end=2 * MS).equals(trace.table("kernels", end="2ms"))
    assert trace.report("diff", trace) == analyzer.report(trace, "diff", trace)


def test_slow_requests_are_a_frame(tmp_path):
    server = Server(mark="request")
    server.serve(12, during=lambda server: server.spend("gc", "infer"))
    slow = gpuinject.open(server.save(tmp_path / "trace.db")).table("slowest", range="request*")
    assert slow[["name", "root"]].values.tolist() == [["request 7", "garbage_collection"]]


def test_a_query_keeps_large_integers_nulls_and_the_columns_of_no_rows(trace):
    frame = trace.sql(f"-- two rows\nSELECT {2**60 + 1} AS number, 0.5 AS share UNION ALL SELECT NULL, NULL")
    assert frame["number"][0] == 2**60 + 1 and frame.iloc[1].isna().all()
    assert list(trace.sql("SELECT name, start_ns FROM kernels WHERE 0").columns) == ["name", "start_ns"]


def test_each_table_of_a_report_can_be_chosen(tmp_path):
    job = gpuinject.open(Job(4, slower_gpu={2: 1.5}).save(tmp_path))
    report = job.report("cluster")
    assert report.table("slow_ranks")["rank"].tolist() == [2]
    assert job.table("cluster", table="hosts").equals(report.table("hosts"))
    assert list(report.table("left_out").columns) == ["problem"]
    with pytest.raises(KeyError, match="slow_ranks"):
        report.table("absent")


def test_errors_and_warnings_carry_the_analyzers_words(trace, tmp_path):
    with pytest.raises(gpuinject.AnalyzerError, match="no such table"):
        trace.sql("SELECT * FROM absent")
    with pytest.raises(FileNotFoundError):
        gpuinject.open(tmp_path / "absent.db")
    killed = Program(complete=0)
    killed.launch("scale", MS)
    killed = gpuinject.open(killed.save(tmp_path / "killed.db"))
    with pytest.warns(gpuinject.TraceWarning, match="Incomplete"):
        killed.table("kernels")
    with pytest.warns(gpuinject.TraceWarning, match="incomplete"):
        killed.to_parquet(tmp_path / "killed.parquet", "kernels")


def test_a_notebook_gets_the_whole_page_in_a_sandbox(trace):
    frame = re.fullmatch(
        r'<iframe sandbox="allow-scripts"[^<>]* srcdoc="([^"<>]*)"></iframe>', trace._repr_html_()
    )
    before, after = html.unescape(frame[1]).split('<base href="about:srcdoc">')
    pages = (before + after, trace.page().html, analyzer.text(trace, "report", "-o", "-"))
    # Each page has a random nonce.
    assert len({re.sub("[0-9a-f]{32}", "", page) for page in pages}) == 1


def test_parquet_holds_what_sqlite_gives(trace, tmp_path):
    table = parquet.read_table(trace.to_parquet(tmp_path / "kernels.parquet", "kernels"))
    with closing(sqlite3.connect(trace)) as database:
        assert [tuple(row.values()) for row in table.to_pylist()] == list(
            database.execute("SELECT * FROM kernels")
        )
    empty = parquet.read_table(trace.to_parquet(tmp_path / "none.parquet", "memsets"))
    assert empty.num_rows == 0 and "duration_ns" in empty.column_names


def test_a_parquet_column_takes_the_type_that_fits_all_batches(trace, tmp_path, monkeypatch):
    monkeypatch.setattr(_parquet, "BATCH_ROWS", 1)
    query = "SELECT NULL AS late, 1 AS number, 1 AS mixed UNION ALL SELECT 7, 0.5, 'x'"
    table = parquet.read_table(trace.to_parquet(tmp_path / "out.parquet", query))
    assert table.to_pydict() == {"late": [None, 7], "number": [1.0, 0.5], "mixed": ["1", "x"]}


def test_parquet_replaces_only_parquet_and_only_by_force(trace, tmp_path):
    target = trace.to_parquet(tmp_path / "out.parquet", "SELECT 1")
    other_rank = shutil.copy(trace, tmp_path / "trace.rank1.db")
    for path, force in ((target, False), (trace, True), (other_rank, True)):
        with pytest.raises(FileExistsError):
            trace.to_parquet(path, "kernels", force=force)
    other_rank.unlink()
    with pytest.raises(gpuinject.AnalyzerError):
        trace.to_parquet(target, "absent", force=True)
    assert parquet.read_table(target).num_rows == 1
    assert parquet.read_table(trace.to_parquet(target, "kernels", force=True)).num_rows == 11


def test_a_report_survives_pickling_and_an_empty_table_claims_no_types(trace):
    copy = pickle.loads(pickle.dumps(trace.report("sql", "SELECT name FROM kernels WHERE 0")))
    assert copy.table().dtypes.to_dict() == {"name": object}


def test_a_warning_points_at_the_caller(tmp_path):
    with pytest.warns(gpuinject.TraceWarning) as caught:
        gpuinject.open(Program(complete=0).save(tmp_path / "killed.db")).table("kernels")
    assert {warning.filename for warning in caught} == {__file__}


CAPTURING = """
import contextlib, ctypes, gpuinject
def launch(name):
    driver = ctypes.CDLL("libcuda.so.1")
    driver.standinLaunchKernel(name.encode(), ctypes.c_int64(1000))
    driver.standinDeviceSynchronize()
with gpuinject.capture():
    with gpuinject.capture():
        launch("nested")
    launch("inside")
launch("between")
with contextlib.suppress(KeyError), gpuinject.capture():
    launch("again")
    raise KeyError
launch("after")
"""


def test_capture_limits_what_is_recorded(tmp_path):
    variables = PACKAGE | {"LD_LIBRARY_PATH": str(analyzer.ROOT / "build" / "standin")}
    path = tmp_path / "trace.db"
    analyzer.run(
        "run", "-o", path, "--capture", "profiler-api", "--", sys.executable, "-c", CAPTURING, env=variables
    )
    with closing(sqlite3.connect(path)) as database:
        names = [name for (name,) in database.execute("SELECT name FROM kernels ORDER BY start_ns")]
    assert names == ["nested", "inside", "again"]


def test_the_package_needs_nothing_else_and_capture_needs_no_gpu():
    script = "import gpuinject\nwith gpuinject.capture(): print(gpuinject.library_path())"
    done = subprocess.run([sys.executable, "-S", "-c", script], env=PACKAGE, capture_output=True, check=True)
    assert done.stdout.decode().strip() == str(analyzer.ROOT / "build" / "libgpuinject.so")


def test_the_command_leaves_no_mark_of_python_on_the_traced_program(tmp_path):
    def seen(*command):
        script = "grep SigIgn /proc/self/status; echo ${LC_CTYPE:-none} ${GPUINJECT_PYTHON:-none}; exit 7"
        variables = PACKAGE | {"PATH": os.environ["PATH"]}
        done = subprocess.run(
            [*command, "run", "--", "sh", "-c", script], cwd=tmp_path, env=variables, capture_output=True
        )
        return done.returncode, done.stdout

    status, output = seen(sys.executable, "-m", "gpuinject")
    assert (status, output) == seen(analyzer.GPUANALYZE)
    assert status == 7 and b"none none" in output
