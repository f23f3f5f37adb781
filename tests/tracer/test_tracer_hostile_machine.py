"""Full, slow and unwritable disks, deleted files, stubborn readers, many threads and bad settings."""

import os
import resource
import shutil
import sqlite3
from contextlib import closing

import pytest

WORK = ("launch count=100", "sync")
STORED = "SELECT count(*) >= 100 FROM kernels"
SMALL_QUEUE = {"GPUINJECT_QUEUE_SIZE": "1MB"}
NFS = 0x6969


def calls(count):
    return f"call name=cudaSetDevice times={count}"


@pytest.mark.parametrize("free_bytes", [0, 200_000])
def test_full_disk_keeps_what_was_stored(bench, free_bytes):
    run = bench.start(*WORK, "pause", f"disk free={free_bytes}", calls(200_000), "print text=done")
    run.wait_until(STORED)
    run.resume()
    assert "full" in run.finish().told("write_failed")
    assert run.stdout == "done\n"
    assert (run.count("kernels"), run.process("complete"), list(run.losses())) == (100, 0, ["write_failed"])
    run.assert_sound()


def test_file_size_limit_does_not_kill_the_program(bench):
    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (1 << 20, 1 << 20))

    run = bench.run(calls(300_000), preexec_fn=limit, restore_signals=True)
    assert "tracing has stopped" in run.stderr
    assert run.process("complete") == 0
    run.assert_sound()


@pytest.mark.parametrize(
    ("script", "output"), [((), "/proc/trace.db"), ((), "/dev/null"), (("disk free=0",), "trace.db")]
)
def test_unwritable_output_is_said_once(bench, script, output):
    run = bench.run(
        *script, *WORK, "push name=x", "exit status=7", status=7, env={"GPUINJECT_OUTPUT": output}
    )
    (line,) = run.stderr.splitlines()
    assert "nothing is traced" in line
    assert output in line
    assert bench.files() == []


def test_slow_disk_slows_the_program_and_loses_nothing(bench):
    run = bench.run("init", "disk ns_per_write=1000000", calls(200_000), env=SMALL_QUEUE)
    assert (run.count("api_calls"), run.losses()) == (200_000, {})
    assert "GPUINJECT_OVERFLOW=drop" in run.told("slowed_by_writer")
    assert run.count("overheads WHERE detail = 'waiting for the writer'") > 0


@pytest.mark.parametrize("policy", ["wait", "drop"])
def test_stalled_disk_drops_and_counts_within_bounded_memory(bench, policy):
    count = 200_000 if bench.sanitized else 2_000_000
    stall = (
        "disk stalled=1",
        "sleep ms=600",
        "print_peak_kilobytes",
        calls(count),
        "print_peak_kilobytes",
        "disk",
    )
    run = bench.run("init", "pause", *stall, env=SMALL_QUEUE | {"GPUINJECT_OVERFLOW": policy})
    dropped = run.losses()["dropped"]
    # The tracer's own calls to the driver, at most 200 before each of ten flushes a second, can be among them.
    assert 0 <= run.count("api_calls") + dropped - count <= 2000 * run.process("end_ns") / 1e9
    assert run.count("losses WHERE start_ns IS NULL OR end_ns < start_ns") == 0
    run.told("dropped")
    before, after = map(int, run.stdout.split())
    assert bench.sanitized or after - before < 40 * count / 1024 / 4
    assert "dropped" in "".join(bench.analyze("trace.db").stdout.splitlines()[:6])


def test_exit_does_not_hang_on_a_stalled_disk(bench):
    run = bench.run("init", "disk stalled=1", *WORK)
    assert "stalled" in run.stderr
    assert "stops with no ending" in bench.analyze("trace.db").stdout
    assert run.process("complete") == 0


@pytest.mark.parametrize("journal", ["wal", "rollback"])
def test_deleted_trace_is_written_again(bench, journal):
    output = {"GPUINJECT_OUTPUT": "out/trace.db", "GPUINJECT_JOURNAL": journal}
    run = bench.start(*WORK, "print", "pause", *WORK, "sleep ms=300", *WORK, env=output)
    run.read_line()
    shutil.rmtree(bench.folder / "out")
    run.resume()
    assert "was deleted" in run.finish().stderr
    assert os.listdir(bench.folder / "out") == ["trace.db"]
    trace = bench.trace("out/trace.db")
    assert (trace.count("kernels"), trace.process("complete"), trace.value("PRAGMA journal_mode")) == (
        300,
        1,
        "delete",
    )


def test_run_whose_trace_was_deleted_leaves_its_successor_alone(bench):
    first = bench.start(*WORK, "print", "pause", load="preload")
    first.read_line()
    first.path.unlink()
    second = bench.start("launch count=3", "sync", "print", "pause", load="preload")
    second.read_line()
    first.finish()
    assert second.finish().count("kernels") == 3
    assert sorted(trace.count("kernels") for trace in bench.traces()) == [3, 100]


def test_renamed_trace_is_finished_under_its_new_name(bench):
    run = bench.start(*WORK, "print", "pause", *WORK)
    run.read_line()
    run.path.rename(bench.folder / "moved.db")
    run.finish()
    assert bench.trace("moved.db").count("kernels") == 200


def test_reader_that_holds_the_file_stops_neither_tracing_nor_exit(bench):
    run = bench.start(*WORK, "pause", calls(300_000), *WORK)
    run.wait_until(STORED)
    with closing(sqlite3.connect(run.path)) as reader:
        reader.execute("BEGIN")
        assert reader.execute("SELECT count(*) FROM kernels").fetchone() == (100,)
        assert "-wal" in run.finish().stderr
        assert reader.execute("SELECT count(*) FROM kernels").fetchone() == (100,)
    assert (run.count("kernels"), run.process("complete"), run.losses()) == (200, 1, {})


def test_network_file_system_gets_no_wal(bench):
    run = bench.start(f"disk type={NFS}", *WORK, "sleep ms=300", "print", "pause")
    run.read_line()
    assert not [name for name in bench.files() if name.endswith(("-wal", "-shm"))]
    with (
        closing(sqlite3.connect(run.path, timeout=0)) as reader,
        pytest.raises(sqlite3.OperationalError, match="locked"),
    ):
        reader.execute("SELECT * FROM kernels")
    assert (run.finish().count("kernels"), bench.files()) == (100, ["trace.db"])


def test_256_threads(bench):
    step = ("repeat count=40", "push name=step", "launch ns=10", "pop", "end")
    run = bench.run("init", "mark name=start", "threads count=256", *step, "end", "sync")
    assert (run.count("kernels"), run.count("ranges WHERE end_ns > start_ns")) == (256 * 40, 256 * 40)
    assert run.value("SELECT count(DISTINCT tid) FROM api_calls WHERE name = 'cudaLaunchKernel'") == 256
    assert run.losses() == {}


def test_program_that_reuses_our_descriptors_keeps_its_file(bench):
    run = bench.start(*WORK, "pause", "close_descriptors file=own.txt", *WORK, "sleep ms=300")
    run.wait_until("SELECT end_ns > (SELECT max(end_ns) FROM synchronizations) + 300e6 FROM processes")
    run.resume()
    assert "closed the descriptors" in run.finish().stderr
    assert (bench.folder / "own.txt").read_bytes() == b""
    run.assert_sound()


@pytest.mark.parametrize(
    ("load", "script"),
    [
        ("injection", (*WORK, "replace_stderr file=own.txt")),
        ("injection", ("replace_stderr file=own.txt cloexec=1", *WORK)),
        ("preload", ("replace_stderr file=own.txt", *WORK)),
        ("preload", ("replace_stderr file=own.txt", "fork", *WORK, "end")),
    ],
)
def test_file_that_takes_the_number_of_stderr_is_left_alone(bench, load, script):
    run = bench.run(*script, load=load)
    assert (bench.folder / "own.txt").read_bytes() == b""
    assert run.count("kernels") == 100


def test_stderr_may_be_a_file_from_the_start(bench):
    with (bench.folder / "log.txt").open("w") as log:
        bench.run(*WORK, stderr=log)
    assert "gpuinject: wrote" in (bench.folder / "log.txt").read_text()


@pytest.mark.parametrize(("flag", "is_told"), [("", True), ("cloexec=1", False)])
def test_stderr_may_be_redirected_to_a_pipe(bench, flag, is_told):
    run = bench.run(*WORK, f"replace_stderr file=/dev/stdout {flag}")
    assert ("gpuinject: wrote" in run.stdout) == is_told


def test_closed_stderr_does_not_kill_the_program(bench):
    reading, writing = os.pipe()
    os.close(reading)
    run = bench.run(*WORK, stderr=writing)
    os.close(writing)
    run.assert_whole()


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("API", "most"),
        ("DELAY", "soon"),
        ("DURATION", "-1"),
        ("MAX_SIZE", "nan"),
        ("QUEUE_SIZE", "1"),
        ("OUTPUT", "%z.db"),
    ],
)
def test_bad_setting_is_named_and_ignored(bench, name, value):
    run = bench.run(*WORK, env={f"GPUINJECT_{name}": value})
    assert f"GPUINJECT_{name} is ignored, because '{value}'" in run.told("bad_setting")
    assert (run.count("kernels"), run.process("complete")) == (100, 1)
