"""Scripts that were written for nvprof keep working."""

import csv
import re

import pytest
from support.simulator import MS, US, Program

pytestmark = pytest.mark.usefixtures("default_build_only")

WORK = ("repeat count=3", "launch ns=5440", "end", "copy bytes=4096", "sync")
SUMMARY_HEAD = "            Type  Time(%)      Time     Calls       Avg       Min       Max  Name"


def nvprof(bench, *flags, script=WORK, status=0):
    return bench.analyze("nvprof", *flags, bench.app, *script, status=status)


def table(output):
    return list(csv.reader(line for line in output.splitlines() if not line.startswith("==")))


@pytest.fixture
def recorded(tmp_path):
    program = Program(command="./app --fast")
    program.launch("slow(float*)", 3_753_380_000)
    program.launch('"odd", name', 284_660 * US)
    for _ in range(2):
        program.launch("quick()", 480, blocks=20, threads=32, shared=2048)
    program.copy("HtoD", 197_000)
    program.launch("other()", 999_999, device=1)
    program.call("cuInit", 1 * MS)
    return program.save(tmp_path / "recorded.db")


def test_summary_on_stderr_and_no_file_left(bench):
    run = nvprof(bench, script=(*WORK, "exit status=3"), status=3)
    lines = run.stderr.splitlines()
    pid = re.match(r"==(\d+)== NVPROF is profiling process \1, command: .*standin_app", lines[0])[1]
    assert lines[1].startswith(f"=={pid}== Profiling application: ")
    assert lines[2:4] == [f"=={pid}== Profiling result:", SUMMARY_HEAD]
    assert re.search(r"16\.320us {9}3  5\.4400us  5\.4400us  5\.4400us  work\(float\*\)\n", run.stderr)
    assert re.search(r"\n      API calls: +\d+\.\d\d%", run.stderr)
    assert (run.stdout, bench.files()) == ("", [])


def test_text_layout(bench, recorded):
    assert bench.analyze("nvprof", "-i", recorded, "--print-gpu-summary").stderr.splitlines() == [
        "==100== Profiling application: ./app --fast",
        "==100== Profiling result:",
        SUMMARY_HEAD,
        " GPU activities:   92.93%  3.75338s         1  3.75338s  3.75338s  3.75338s  slow(float*)",
        '                    7.05%  284.66ms         1  284.66ms  284.66ms  284.66ms  "odd", name',
        "                    0.02%  1.0000ms         1  1.0000ms  1.0000ms  1.0000ms  other()",
        "                    0.00%  5.4400us         1  5.4400us  5.4400us  5.4400us  [CUDA memcpy HtoD]",
        "                    0.00%     960ns         2     480ns     480ns     480ns  quick()",
    ]


@pytest.mark.parametrize(
    ("flags", "unit", "time"), [((), "us", "284660.000000"), (("-u", "ms"), "ms", "284.660000")]
)
def test_csv_summary(bench, recorded, flags, unit, time):
    output = bench.analyze("nvprof", "--csv", "-i", recorded, *flags).stderr
    assert (
        f'"Type","Time(%)","Time","Calls","Avg","Min","Max","Name"\n,%,{unit},,{unit},{unit},{unit},\n'
        in output
    )
    rows = table(output)[2:]
    assert rows[1][2:] == [time, "1", time, time, time, '"odd", name']
    assert [row[0] for row in rows] == ["GPU activities"] * 5 + ["API calls"] * 3


def test_traces(bench, recorded):
    head, units, *rows = table(bench.analyze("nvprof", "--csv", "--print-gpu-trace", "-i", recorded).stderr)
    assert ",".join(head) == (
        "Start,Duration,Grid X,Grid Y,Grid Z,Block X,Block Y,Block Z,Registers Per Thread,Static SMem,Dynamic SMem,"
        "Size,Throughput,SrcMemType,DstMemType,Device,Context,Stream,Name,Correlation_ID"
    )
    assert {len(row) for row in [units, *rows]} == {len(head)}
    assert rows[-2][1:10] == ["0.480000", "20", "1", "1", "32", "1", "1", "32", "2048.000000"]
    assert rows[-1][13:] == ["Pinned", "Device", "Test GPU (0)", "1", "7", "[CUDA memcpy HtoD]", "5"]
    shown = bench.analyze("nvprof", "--print-gpu-trace", "-i", recorded).stderr
    assert re.search(r"480ns +\(20 1 1\) +\(32 1 1\) +32  2\.0000KB +0B +- .* quick\(\) \[3\]\n", shown)
    head, _, *rows = table(bench.analyze("nvprof", "--csv", "--print-api-trace", "-i", recorded).stderr)
    assert head == ["Start", "Duration", "Name", "Correlation_ID"]
    assert (len(rows), rows[0]) == (
        7,
        ["1000.000000", "4.000000", "cudaLaunchKernel (slow(float*) [1])", "1"],
    )


def test_choosing_what_to_report(bench, recorded):
    driver = bench.analyze("nvprof", "-i", recorded, "--profile-api-trace", "driver").stderr
    assert "cuInit" in driver and "cudaLaunchKernel" not in driver
    per_gpu = bench.analyze("nvprof", "-i", recorded, "--print-summary-per-gpu").stderr
    assert re.search(r'Device "Test GPU \(1\)"\n.*\n GPU activities:  100\.00% .* other\(\)\n', per_gpu)
    assert "_Z4workPf" in nvprof(bench, "--demangling", "off").stderr


def test_log_file(bench):
    assert nvprof(bench, "--log-file", "out.%p.log").stderr == ""
    (name,) = bench.files()
    assert (bench.folder / name).read_text().startswith(f"=={name.split('.')[1]}== NVPROF")
    assert SUMMARY_HEAD in nvprof(bench, "--log-file=%1").stdout
    assert nvprof(bench, "--log-file", "absent/out.log", script=("print",), status=2).stdout == ""


def test_export_and_import(bench):
    run = nvprof(bench, "-o", "app.nvvp")
    assert "Generated result file" in run.stderr and SUMMARY_HEAD not in run.stderr
    assert "Give -f" in nvprof(bench, "-o", "app.nvvp", status=2).stderr
    assert bench.trace("app.nvvp").count("kernels") == 3
    nvprof(bench, "-fo", "app.nvvp", script=("launch", "sync"))
    bench.analyze("nvprof", "-i", "app.nvvp", "--log-file", "app.nvvp", status=2)
    assert (bench.files(), bench.trace("app.nvvp").count("kernels")) == (["app.nvvp"], 1)
    assert "work(float*)" in bench.analyze("nvprof", "-i", "app.nvvp").stderr


@pytest.mark.parametrize(("program", "status"), [("no-such-program", 127), ("true", 0)])
def test_forced_export_keeps_the_old_file_if_nothing_replaces_it(bench, program, status):
    for name in ("old.db", "old.db-wal"):
        (bench.folder / name).write_text(name)
    assert "is kept" in bench.analyze("nvprof", "-f", "-o", "old.db", program, status=status).stderr
    assert [(bench.folder / name).read_text() for name in bench.files()] == ["old.db", "old.db-wal"]


def test_child_processes(bench):
    script = ("fork", "launch name=child", "sync", "exit", "end", "launch name=parent", "sync")
    alone = nvprof(bench, script=script).stderr
    assert (alone.count(SUMMARY_HEAD), "--profile-child-processes" in alone) == (1, True)
    assert nvprof(bench, "--profile-child-processes", script=script).stderr.count(SUMMARY_HEAD) == 2


def test_profile_from_start_off(bench):
    script = ("launch name=before", "sync", "call name=cuProfilerStart", "launch name=after", "sync")
    rows = table(
        nvprof(bench, "--csv", "--profile-from-start", "off", "--print-gpu-summary", script=script).stderr
    )
    assert [row[-1] for row in rows[2:]] == ["after"]


def test_a_link_named_nvprof(bench):
    (bench.folder / "nvprof").symlink_to(bench.analyzer)
    assert SUMMARY_HEAD in bench.start_command([bench.folder / "nvprof", bench.app, *WORK]).finish().stderr


@pytest.mark.parametrize("flags", [("--metrics", "ipc"), ("-e", "all"), ("--analysis-metrics",)])
def test_counters_point_to_ncu_and_run_nothing(bench, flags):
    run = nvprof(bench, *flags, script=("print",), status=2)
    assert ("ncu" in run.stderr, run.stdout) == (True, "")
