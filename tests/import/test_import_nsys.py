import gzip
import random

import pytest
from support.file_commands import analyze, answer, contents, converted, refusal, rows, stock_rows
from support.foreign_traces import (
    OTHER_PID,
    PID,
    SESSION_START,
    STRINGS,
    global_id,
    nsys_call,
    nsys_kernel,
    nsys_tables,
    nvtx,
    write_nsys,
)

KERNEL = "void scale<float>(T1 *)"
EXPECTED = {
    "pid, rank, host, command, source, complete, origin_unix_ns FROM processes": [
        (PID, 0, "node1", "python train.py", "nsys", 1, SESSION_START),
        (OTHER_PID, 1, "node1", "python train.py", "nsys", 1, SESSION_START),
    ],
    "name, start_ns, end_ns, result, tid FROM api_calls": [
        ("cudaLaunchKernel", 1000, 1100, 0, PID),
        ("cudaMemcpy", 1200, 2600, 0, PID),
        ("cudaStreamSynchronize", 2700, 2800, 700, PID),
        ("cudaLaunchKernel", 1000, 1150, 0, OTHER_PID),
    ],
    "name, pid, device, start_ns, end_ns, graph, graph_node FROM kernels": [
        (KERNEL, PID, 1, 1500, 2000, None, None),
        (KERNEL, OTHER_PID, 0, 1600, 1900, 3, 5),
    ],
    "DISTINCT mangled_name, grid_x, grid_y, block_x, registers, static_shared_bytes, dynamic_shared_bytes, "
    "local_bytes FROM kernels": [("_Z5scaleIfEvPT_", 8, 2, 128, 32, 64, 1024, 16)],
    "pid, queue_ns FROM launches": [(PID, 400), (OTHER_PID, 450)],
    "direction, src_kind, dst_kind, bytes FROM memcpys": [("DtoH", "device", "pageable", 64)],
    "bytes, value, memory_kind FROM memsets": [(32, 255, "device")],
    "graph, duration_ns FROM graph_runs": [(9, 200)],
    "kind, device, stream, event, event_sync_id FROM synchronizations": [
        ("stream", 1, 7, None, None),
        ("stream_wait_event", 1, 7, 11, 12),
        ("event", 1, None, 11, 12),
        ("context", 1, None, None, None),
    ],
    "stream, event, event_sync_id, correlation_id FROM event_records": [(13, 11, 12, 9)],
    "operation, time_ns, memory_kind, bytes, address FROM allocations": [
        ("allocate", 1010, "device", 512, 4096),
        ("free", 2900, "device", 512, 4096),
    ],
    "operation, bytes FROM pool_events": [("created", 2048)],
    "kind, amount, duration_ns FROM unified_memory": [
        ("bytes_to_device", 4096, 50),
        ("cpu_faults", 1, 0),
        ("gpu_faults", 3, 40),
    ],
    "name, base_name, kind, domain, end_ns, payload FROM ranges": [
        ("aten::mul, op_id = 7", "aten::mul", "push_pop", None, 2900, None),
        ("from the table", "from the table", "start_end", "library", 1300, 0.5),
        ("never popped", "never popped", "push_pop", None, None, None),
    ],
    "name, time_ns, payload FROM marks": [("here", 1250, -4)],
    "kind, detail FROM overheads": [
        ("function_loading", "Lazy Function Loading"),
        ("tracer", "Chunk Allocation"),
    ],
    "tid, name FROM threads": [(PID, "trainer"), (OTHER_PID, "main thread")],
    "pid, device, name, multiprocessors FROM devices": [(PID, 1, "GPU 5", 132), (OTHER_PID, 0, "GPU 4", 132)],
    f"stream, kind, priority, name FROM streams WHERE pid = {PID}": [
        (7, "legacy_default", None, None),
        (13, "blocking", 0, None),
        (14, "non_blocking", -5, "copies"),
    ],
    "correlation_id, depth, function, module FROM call_stacks JOIN stacks USING (stack_id)": [
        (2, 0, "copy_back", "/opt/app"),
        (2, 1, "main", "/opt/app"),
    ],
    "pid, code FROM notes": [(OTHER_PID, "source_warning")],
    "* FROM losses": [],
}


@pytest.mark.parametrize("query", EXPECTED)
def test_every_kind_of_record(nsys, query):
    assert sorted(rows(nsys, f"SELECT {query}"), key=repr) == sorted(EXPECTED[query], key=repr)


def changed(tables, change):
    return {name: [change(row) for row in table] for name, table in tables.items()}


VARIANTS = {
    "lower case": lambda t: {
        n.lower(): r for n, r in changed(t, lambda r: {k.lower(): v for k, v in r.items()}).items()
    },
    "other column order": lambda t: changed(t, lambda row: dict(reversed(row.items()))),
    "new columns and tables": lambda t: {
        **changed(t, lambda row: {"new": "x", **row}),
        "NEW": [{"start": 1}],
    },
    "nvtx in another order": lambda t: {**t, "NVTX_EVENTS": t["NVTX_EVENTS"][::-1]},
}


@pytest.mark.parametrize("variant", VARIANTS)
def test_variants_give_the_same_trace(nsys, variant):
    other = write_nsys(nsys.with_name("other.sqlite"), VARIANTS[variant](nsys_tables()))
    assert contents(converted(other)) == contents(converted(nsys))


def test_utf16_gzip_and_wal_give_the_same_trace(nsys):
    other = write_nsys(nsys.with_name("other"), nsys_tables(), encoding="UTF-16be")
    stock_rows(other, "PRAGMA journal_mode = WAL")
    other.write_bytes(gzip.compress(other.read_bytes()))
    assert contents(converted(other)) == contents(converted(nsys))


@pytest.mark.parametrize("table", nsys_tables())
def test_any_table_may_be_absent(tmp_path, table):
    path = write_nsys(tmp_path / "report.sqlite", {**nsys_tables(), table: []})
    kernels = 0 if table == "CUPTI_ACTIVITY_KIND_KERNEL" else 2
    assert rows(path, "SELECT (SELECT count(*) FROM kernels), min(complete) FROM processes") == [(kernels, 1)]


def test_any_column_may_be_absent(tmp_path):
    columns = {column for table in nsys_tables().values() for row in table for column in row}
    for column in sorted(columns):
        tables = changed(nsys_tables(), lambda row, gone=column: {k: v for k, v in row.items() if k != gone})
        path = write_nsys(tmp_path / f"{column}.sqlite", tables)
        assert rows(path, "SELECT (SELECT count(*) FROM kernels), min(complete) FROM processes") == [
            (2, 1)
        ], column


def test_one_context_id_on_two_devices_becomes_two_contexts(tmp_path):
    kernels = [nsys_kernel(10, 20, 1, deviceId=0), nsys_kernel(10, 20, 2, deviceId=1)]
    path = write_nsys(tmp_path / "report.sqlite", {"CUPTI_ACTIVITY_KIND_KERNEL": kernels})
    assert rows(path, "SELECT correlation_id, device FROM kernels") == [(1, 0), (2, 1)]


def test_a_call_that_has_only_its_backtrace_row_is_kept(tmp_path):
    calls = [nsys_call("cudaMemcpy", 10, 20, 1, eventClass=67), nsys_call("cudaLaunch", 30, 40, 2)]
    path = write_nsys(tmp_path / "report.sqlite", {"CUPTI_ACTIVITY_KIND_RUNTIME": calls})
    assert rows(path, "SELECT correlation_id FROM api_calls ORDER BY 1") == [(1,), (2,)]


def test_an_open_range_on_the_system_clock_does_not_stretch_the_trace(tmp_path):
    boot = 3 * 10**12
    tables = {
        "TARGET_INFO_SESSION_START_TIME": [{"systemClockNs": boot}],
        "ANALYSIS_DETAILS": [{"duration": 9000}],
        "NVTX_EVENTS": [nvtx(59, 100, 100, text="brief"), nvtx(59, boot + 500, boot + 500, text="open")],
    }
    path = write_nsys(tmp_path / "report.sqlite", tables)
    assert rows(path, "SELECT start_ns, end_ns FROM ranges") == [(100, 100), (500, None)]


def test_rank_comes_from_the_launcher_and_no_variable_is_kept(tmp_path):
    variables = ['LOCAL_RANK="1"', 'SLURM_PROCID="0"', 'RANK="5"', 'TOKEN="hunter2"']
    tables = {
        "META_DATA_CAPTURE": [{"name": "PROCESS_0:ENVIRONMENT_VARIABLE", "value": one} for one in variables],
        "CUPTI_ACTIVITY_KIND_KERNEL": [nsys_kernel(1, 2, 1)],
    }
    trace = converted(write_nsys(tmp_path / "report.sqlite", tables))
    assert stock_rows(trace, "SELECT rank FROM processes") == [(5,)]
    assert b"hunter2" not in trace.read_bytes()


def test_work_without_times_is_counted_as_lost(tmp_path):
    kernels = [nsys_kernel(0, 0, 1), nsys_kernel(30, 20, 2), nsys_kernel(40, 50, 3)]
    path = write_nsys(tmp_path / "report.sqlite", {"CUPTI_ACTIVITY_KIND_KERNEL": kernels})
    assert rows(path, "SELECT kind, count FROM losses") == [("no_times", 2)]


@pytest.fixture
def long_export(tmp_path):
    """Long enough to be read on a second thread."""
    calls = [nsys_call("cudaLaunch", 100 * i + 1, 100 * i + 11, i) for i in range(30_000)]
    kernels = [nsys_kernel(100 * i + 20, 100 * i + 27, i) for i in range(30_000)]
    path = tmp_path / "long.sqlite"
    strings = [{"id": index, "value": text} for index, text in enumerate(STRINGS)]
    return write_nsys(
        path,
        {"StringIds": strings, "CUPTI_ACTIVITY_KIND_RUNTIME": calls, "CUPTI_ACTIVITY_KIND_KERNEL": kernels},
        page_size=1024,
    )


def test_long_export(long_export):
    assert rows(long_export, "SELECT count(*), sum(duration_ns), max(queue_ns) FROM launches") == [
        (30_000, 210_000, 9)
    ]


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_cut_short_gives_what_it_holds(long_export, pack):
    whole = pack(long_export.read_bytes())
    long_export.write_bytes(whole[: len(whole) * 3 // 4 + 1])
    query = """SELECT (SELECT count(*) FROM api_calls) AS calls, count(*) AS kernels, max(end_ns) AS last_end,
        sum(duration_ns) AS total, (SELECT complete FROM processes) AS complete, (SELECT code FROM notes) AS note,
        (SELECT start_ns FROM losses WHERE kind = 'cut_short') AS hole FROM kernels"""
    result = answer(long_export, query)
    (row,) = result["rows"]
    assert (row["calls"], row["complete"], row["note"]) == (30_000, 0, "cut_short")
    assert 10_000 < row["kernels"] < 30_000
    assert (row["total"], row["hole"]) == (7 * row["kernels"], row["last_end"])
    assert "incomplete" in result["warnings"][0]


def test_no_cut_passes_for_a_whole_file(nsys):
    whole = nsys.read_bytes()
    for size in [len(whole) - 1, *random.Random(1).sample(range(1, len(whole)), 30)]:
        nsys.write_bytes(whole[:size])
        result = analyze(
            nsys, "sql", "SELECT max(complete) AS c FROM processes", "--format", "csv", status=None
        )
        assert (result.returncode, result.stdout) in [(0, "c\n0\n"), (2, "")], size


def test_export_without_cuda_says_why(tmp_path):
    path = write_nsys(tmp_path / "report.sqlite", {"StringIds": [{"id": 0, "value": "x"}]})
    assert "nsys profile -t cuda" in rows(path, "SELECT message FROM notes")[0][0]


def test_a_view_in_the_file_is_never_run(tmp_path):
    path = write_nsys(tmp_path / "report.sqlite", {**nsys_tables(), "NVTX_EVENTS": []})
    stock_rows(
        path,
        "CREATE VIEW NVTX_EVENTS AS WITH c(start) AS (SELECT 1 UNION ALL SELECT start FROM c) SELECT * FROM c",
    )
    assert rows(path, "SELECT count(*), (SELECT count(*) FROM ranges) FROM kernels") == [(2, 0)]


@pytest.mark.parametrize("name", ["my run's.nsys-rep", "my run's.qdrep"])
def test_report_gets_the_command_that_converts_it(tmp_path, name):
    (tmp_path / name).write_bytes(b"NVIDIA Tegra Profiler Report 2025@3\n\0\1")
    quoted = name.replace("'", "'\\''")
    command = f"nsys export --type sqlite --output 'my run'\\''s.sqlite' '{quoted}'"
    assert command in refusal(name, "sql", "SELECT 1", cwd=tmp_path, env={"PATH": str(tmp_path)})


def path_with_nsys(folder, script):
    """A PATH on which nsys is this shell script. Its sixth and seventh arguments are --output FILE."""
    (folder / "bin").mkdir()
    (folder / "bin" / "nsys").write_text(f"#!/bin/sh\n{script}\n")
    (folder / "bin" / "nsys").chmod(0o755)
    (folder / "scratch").mkdir()
    return {"PATH": f"{folder / 'bin'}:/usr/bin:/bin", "TMPDIR": str(folder / "scratch")}


def test_a_report_is_exported_by_nsys_and_counted_once(tmp_path, nsys):
    header = b"NVIDIA Tegra Profiler Report 1."
    env = path_with_nsys(tmp_path, f'echo progress; tail -c +{len(header) + 1} "$8" > "$7"')
    (tmp_path / "runs").mkdir()
    path = tmp_path / "runs" / "-a b.nsys-rep"
    path.write_bytes(header + nsys.read_bytes())
    for given in (path, path.parent):
        assert rows(given, "SELECT count(*) FROM kernels", env=env) == [(2,)]
    assert list((tmp_path / "scratch").iterdir()) == []
    assert list(path.parent.iterdir()) == [path]
    nsys.rename(path.with_suffix(".sqlite"))
    result = analyze(path.parent, "sql", "SELECT count(*) AS n FROM kernels", "--format", "csv", env=env)
    assert (result.stdout, result.stderr) == ("n\n2\n", "")


def test_a_failed_export_gives_the_words_of_nsys(tmp_path):
    path = tmp_path / "new.nsys-rep"
    path.write_text("binary")
    env = path_with_nsys(tmp_path, "echo 'Version is too new.' >&2; exit 1")
    assert "nsys said: Version is too new." in refusal(path, env=env)


def test_diagnostics_are_shown_only_where_kernels_are_missing(tmp_path):
    reason = "Installed CUDA driver version (13.1) is not supported by this build."
    diagnostics = [
        {"globalPid": global_id(1), "severity": 2, "text": reason},
        {"globalPid": global_id(PID), "severity": 1, "text": "Profiling has started."},
    ]
    tables = {**nsys_tables(), "DIAGNOSTIC_EVENT": diagnostics}
    assert reason not in analyze(write_nsys(tmp_path / "whole.sqlite", tables)).stdout
    tables |= {"CUPTI_ACTIVITY_KIND_KERNEL": [], "CUPTI_ACTIVITY_KIND_GRAPH_TRACE": []}
    summary = analyze(write_nsys(tmp_path / "none.sqlite", tables), "--format", "json").stdout
    assert reason in summary
    assert "Profiling has started" not in summary
    assert "CUPTI may be older" not in summary
