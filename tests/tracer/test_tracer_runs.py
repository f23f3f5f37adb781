"""Which file each process writes, and which run it belongs to."""

import shlex
import socket

import pytest


def run_ids(bench):
    return {trace.process("run_id") for trace in bench.traces()}


def start_paused(bench, **options):
    run = bench.start("launch", "sync", "print", "pause", **options)
    run.read_line()
    return run


@pytest.mark.parametrize("load", ["injection", "preload"])
def test_process_without_cuda_writes_and_prints_nothing(bench, load):
    run = bench.run("fork", "_exit", "end", "exec command=sleep", load=load)
    assert (bench.files(), run.stderr) == ([], "")


@pytest.mark.parametrize("ending", ["exit", "_exit", "exec command=sleep"])
def test_child_forked_after_cuda_leaves_the_trace_alone(bench, ending):
    child = ("fork", "push name=child", "pop", ending, "end")
    run = bench.run("launch count=10", "sync", *child, "launch count=5", "sync", load="preload")
    assert (bench.files(), run.count("kernels"), run.count("ranges")) == (["trace.db"], 15, 0)
    assert run.stderr.count("gpuinject:") == 1
    run.assert_whole()


@pytest.mark.parametrize("ending", ["exit", "_exit", "exec command=sleep"])
def test_launcher_that_only_counts_gpus_writes_and_prints_nothing(bench, ending):
    run = bench.run(
        "call name=cuDeviceGetCount no_context=1 times=500", "sleep ms=150", ending, load="preload"
    )
    assert (bench.files(), run.stderr) == ([], "")


def test_process_whose_calls_fail_has_a_trace_without_a_context(bench):
    run = bench.run("call name=cudaMalloc no_context=1 result=46")
    assert run.rows("SELECT name, result FROM api_calls") == [("cudaMalloc", 46)]


def test_workers_forked_after_nvtx_get_a_file_each(bench):
    worker = ("fork", "push name=work", "launch count=7", "sync", "pop", "_exit", "end")
    bench.run("push name=parent", "repeat count=3", *worker, "end", "pop", load="preload")
    assert [(trace.count("kernels"), trace.rows("SELECT name FROM ranges")) for trace in bench.traces()] == [
        (7, [("work",)])
    ] * 3
    assert len(run_ids(bench)) == 1


def test_shell_script_under_preload_is_one_run(bench):
    bench.skip_if_sanitized("the library cannot be preloaded into a shell")
    app = shlex.quote(str(bench.app))
    bench.start_command(
        ["bash", "-c", f"{app} copy; ls >/dev/null; {app} copy; {app} copy"], "preload"
    ).finish()
    assert (len(bench.traces()), len(run_ids(bench))) == (3, 1)


def test_many_processes_that_start_at_once_form_one_run(bench):
    count = 10 if bench.sanitized else 60
    runs = [bench.start("launch count=3", "sync", env={"GPUINJECT_RUN": "job"}) for _ in range(count)]
    pids = {run.finish().child.pid for run in runs}
    pids.remove(bench.trace("trace.db").process("pid"))
    assert set(bench.files()) == {"trace.db"} | {f"trace.{socket.gethostname()}.{pid}.db" for pid in pids}
    assert bench.report("trace.db", "kernels")["rows"][0]["calls"] == 3 * count


def test_processes_of_one_group_form_a_run_while_their_lives_overlap(bench):
    first = start_paused(bench)
    second = start_paused(bench)
    first.finish()
    bench.run("init")
    second.finish()
    assert (len(bench.traces()), len(run_ids(bench))) == (3, 1)
    bench.run("init")
    assert len(run_ids(bench)) == 2
    assert len([name for name in bench.files() if name.startswith("trace.1.")]) == 3


UUID = "0f1e2d3c-4b5a-6978-8796-a5b4c3d2e1f"
LAUNCHERS = {
    "torchrun": lambda job: {"TORCHELASTIC_RUN_ID": f"{UUID}{job}"},
    "torchrun with no id": lambda job: {
        "TORCHELASTIC_RUN_ID": "none",
        "TORCHELASTIC_ERROR_FILE": f"/tmp/torchelastic_{job}/none_x/attempt_0/0/error.json",
    },
    "Open MPI": lambda job: {"PMIX_NAMESPACE": f"prterun-host-{job}@1"},
    "Slurm": lambda job: {"SLURM_JOB_ID": "77", "SLURM_STEP_ID": str(job)},
}


@pytest.mark.parametrize("load", ["injection", "preload"])
@pytest.mark.parametrize("launcher", LAUNCHERS)
def test_launchers_job_names_the_run(bench, launcher, load):
    for job, rank in ((1, 0), (1, 1), (2, 0)):
        variables = LAUNCHERS[launcher](job) | {"RANK": str(rank)}
        bench.run("init", env=variables, load=load, start_new_session=True)
    earlier = [trace for trace in bench.traces() if trace.path.name.startswith("trace.1.")]
    assert sorted(trace.process("rank") for trace in earlier) == [0, 1]
    assert len(run_ids(bench)) == 2


def test_job_id_that_repeats_does_not_join_finished_runs(bench):
    job = {"TORCHELASTIC_RUN_ID": "100", "LOCAL_WORLD_SIZE": "2", "WORLD_SIZE": "4"}
    rank = start_paused(bench, env=job, start_new_session=True)
    bench.run("init", env=job, start_new_session=True)
    rank.finish()
    assert len(run_ids(bench)) == 1
    bench.run("init", env=job, start_new_session=True)
    assert len(run_ids(bench)) == 2


def test_earlier_runs_move_aside_with_their_side_files(bench):
    bench.run("launch count=1", "sync")
    killed = bench.start("launch count=2", "sync", "print", "pause")
    killed.read_line()
    killed.wait_until("SELECT count(*) FROM kernels")
    killed.kill()
    bench.run("launch count=3", "sync")
    assert "trace.2.db-wal" in bench.files()
    assert [bench.trace(name).count("kernels") for name in ("trace.1.db", "trace.2.db", "trace.db")] == [
        1,
        2,
        3,
    ]


@pytest.mark.parametrize("journal", ["wal", "rollback"])
def test_two_runs_at_once_keep_apart(bench, journal):
    first = start_paused(bench, load="preload", env={"GPUINJECT_JOURNAL": journal})
    second = bench.run("launch count=5", "sync", load="preload")
    first.finish()
    other = f"trace.{socket.gethostname()}.{second.child.pid}.db"
    assert "another run that is still going" in second.stderr
    assert other in second.stderr
    assert [bench.report(name, "kernels")["rows"][0]["calls"] for name in ("trace.db", other)] == [1, 5]


def test_forked_child_does_not_keep_a_finished_run_live(bench):
    first = bench.start("init", "fork detach=1", "print", "pause", "end", load="preload")
    first.read_line()
    first.child.wait()
    bench.run("init", load="preload")
    first.finish()
    assert bench.files() == ["trace.1.db", "trace.db"]


def test_file_that_is_no_trace_is_left_alone(bench):
    (bench.folder / "trace.db").write_text("the program's own")
    run = bench.run("init")
    assert (bench.folder / "trace.db").read_text() == "the program's own"
    assert "is not a trace" in run.stderr
    assert len(bench.files()) == 2


def test_empty_file_and_stale_side_files_are_replaced(bench):
    (bench.folder / "trace.db").touch()
    (bench.folder / "trace.db-journal").write_text("left over")
    bench.run("init").assert_whole()
    assert bench.files() == ["trace.db"]


def test_output_name_is_expanded_and_its_folder_made(bench):
    run = bench.run("init", env={"GPUINJECT_OUTPUT": "out/%q{JOB} 100%%?-%h-%p.db", "JOB": "j'1"})
    names = [path.name for path in (bench.folder / "out").iterdir()]
    assert names == [f"j'1 100%?-{socket.gethostname()}-{run.child.pid}.db"]
