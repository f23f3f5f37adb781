import json
import sqlite3
import subprocess
from contextlib import closing

import pytest
from support.analyzer import GPUANALYZE, ROOT
from support.file_commands import (
    analyze,
    answer,
    converted,
    refusal,
    rows,
    stock_rows,
    write_json,
    write_own_trace,
)
from support.foreign_traces import gpu_event, host_event


@pytest.mark.parametrize("files", [1, 2])
@pytest.mark.parametrize(
    "statement",
    [
        "DELETE FROM raw_kernel",
        "DELETE FROM raw_kernel RETURNING *",
        "UPDATE kernels SET name = 'x'",
        "CREATE TEMP TABLE t AS SELECT 1",
        "ATTACH 'new.db' AS new",
        "VACUUM INTO 'new.db'",
        "PRAGMA journal_mode = WAL",
        "PRAGMA user_version = 5",
        "PRAGMA temp_store_directory = '.'",
        "SELECT load_extension('new')",
        "SELECT 1; DROP VIEW kernels",
        "BEGIN",
    ],
)
def test_sql_only_reads(tmp_path, template, statement, files):
    paths = [write_own_trace(tmp_path / f"{pid}.db", template, "a", pid) for pid in range(files)]
    before = [path.read_bytes() for path in paths]
    assert "only reads" in refusal(paths[0], "sql", statement, cwd=tmp_path)
    assert [path.read_bytes() for path in sorted(tmp_path.iterdir())] == before


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ("SELECT * FROM kernel", "Did you mean 'kernels'?"),
        ("SELECT k.duraton_ns FROM kernels k", "Did you mean 'duration_ns'?"),
        ("SELEC 1", "gpuanalyze schema"),
        ("SELECT 1; SELECT 2", "one statement"),
        (" ", "empty"),
    ],
)
def test_a_wrong_query_is_explained(torch, query, expected):
    assert expected in refusal(torch, "sql", query)


def test_values_of_every_type_and_repeated_names(torch):
    query = "SELECT 9007199254740993 AS a, 0.5 AS a, NULL AS n, 'x' AS t, x'00ff' AS b; -- done"
    assert answer(torch, query)["rows"] == [
        {"a": 9007199254740993, "a_2": 0.5, "n": None, "t": "x", "b": "00ff"}
    ]


def test_table_functions_and_standard_input(torch):
    assert rows(torch, "SELECT sum(value) FROM json_each('[1, 2]')") == [(3,)]
    assert rows(torch, "SELECT name FROM pragma_table_info('kernels') LIMIT 1") == [("name",)]
    assert rows(torch, "-", input="-- a script\nSELECT count(*) FROM kernels;\n") == [(1,)]


def test_results_are_streamed(torch):
    endless = "WITH n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) SELECT i FROM n"
    with subprocess.Popen(
        [GPUANALYZE, torch, "sql", endless, "--format", "csv"], stdout=subprocess.PIPE
    ) as process:
        lines = [process.stdout.readline() for _ in range(3)]
        process.kill()
    assert lines == [b"i\n", b"1\n", b"2\n"]
    assert "more rows" in analyze(torch, "sql", endless).stdout


def test_schema_page_is_current():
    page = analyze("schema", "--markdown").stdout
    assert (ROOT / "docs/schema.md").read_text() == page, (
        "run: build/gpuanalyze schema --markdown > docs/schema.md"
    )


def test_every_public_column_has_a_comment(torch, tmp_path):
    analyze(torch, "export", "-o", tmp_path / "out.db")
    public = "SELECT name FROM sqlite_master WHERE type IN ('view', 'table') AND name NOT GLOB 'raw_*'"
    names = [name for (name,) in stock_rows(tmp_path / "out.db", public)]
    listed = json.loads(analyze("schema", "--format", "json").stdout)["rows"]
    assert sorted(view["name"] for view in listed if view["description"]) == sorted(names)
    for name in names:
        documented = json.loads(analyze(torch, "schema", name, "--format", "json").stdout)["rows"]
        actual = [row[1] for row in stock_rows(tmp_path / "out.db", f"PRAGMA table_info({name})")]
        assert [column["name"] for column in documented if column["description"]] == actual, name


def test_schema_suggests_a_view():
    assert "Did you mean 'memcpys'?" in refusal("schema", "memcpy")


def launches_and_polls(count):
    for i in range(count):
        ts, correlation = 100 * i + 1, 10 * i + 1
        yield host_event("user_annotation", f"step {i % 3}", ts, 90)
        yield host_event("cuda_runtime", "cudaLaunchKernel", ts, 2, correlation=correlation)
        yield gpu_event("kernel", f"kernel {i % 5}", ts + 5, 10, correlation=correlation)
        yield host_event("cuda_runtime", "cudaMemcpyAsync", ts + 20, 2, correlation=correlation + 1)
        yield gpu_event(
            "gpu_memcpy", "Memcpy DtoH (Device -> Pinned)", ts + 25, 1, correlation=correlation + 1
        )
        for poll in range(4):
            yield host_event(
                "cuda_runtime", "cudaStreamQuery", ts + 30 + poll, 0.5, correlation=correlation + 2 + poll
            )


@pytest.fixture(scope="module")
def small_and_large(tmp_path_factory):
    folder = tmp_path_factory.mktemp("plans")
    return [
        converted(write_json(folder / f"{count}.json", list(launches_and_polls(count))))
        for count in (200, 800)
    ]


def work(path, query):
    """How many instructions stock SQLite runs, in hundreds. Unlike a time, this is the same on every run."""
    ticks = []
    with closing(sqlite3.connect(path)) as database:
        database.set_progress_handler(lambda: ticks.append(1), 100)
        assert database.execute(query).fetchall()
    return len(ticks)


@pytest.mark.parametrize(
    "query",
    [
        "SELECT name, count(*), sum(duration_ns) FROM kernels GROUP BY name",
        "SELECT * FROM kernels WHERE name LIKE '%3'",
        "SELECT * FROM api_calls WHERE name = 'cudaStreamQuery'",
        "SELECT * FROM api_calls WHERE start_ns BETWEEN 1000 AND 500000",
        "SELECT base_name, sum(duration_ns) FROM ranges GROUP BY 1",
        "SELECT * FROM launches",
        "SELECT * FROM launches WHERE call_name = 'cudaLaunchKernel' AND name = 'kernel 1'",
        "SELECT * FROM kernels JOIN api_calls USING (correlation_id)",
        "SELECT * FROM kernels JOIN api_calls USING (process_id, correlation_id)",
        "SELECT * FROM kernels LEFT JOIN api_calls USING (pid, correlation_id)",
        "SELECT * FROM api_calls a JOIN kernels k USING (pid, correlation_id) WHERE a.name = 'cudaLaunchKernel'",
        "SELECT * FROM api_calls a, kernels k WHERE a.correlation_id = k.correlation_id AND k.name = 'kernel 1'",
        "SELECT * FROM api_calls LEFT JOIN memcpys USING (process_id, correlation_id)",
        "SELECT * FROM api_calls WHERE correlation_id IN (SELECT correlation_id FROM memcpys)",
    ],
)
def test_typical_queries_do_linear_work(small_and_large, query):
    small, large = (work(path, query) for path in small_and_large)
    assert large < 6 * small  # four times the records: 4 if linear, 16 if quadratic
