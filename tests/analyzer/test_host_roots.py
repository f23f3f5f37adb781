"""The roots on the host: their words and places, on real traces and on built records."""

import pytest
from support.analyzer import ROOT, report, shared_file, text
from support.samples import sampled
from support.simulator import MS, US, Program
from support.trace_file import TraceFile

RECORDINGS = ROOT / "tests" / "recordings"


def first(trace, *options):
    return report(trace, *options)["findings"][0]


@pytest.mark.parametrize(
    ("name", "cause", "advice", "where"),
    [
        ("host-loader_in_loop", "host_work", "DataLoader(num_workers=", "in __getitem__"),
        ("host-few_workers", "host_work", "raise the DataLoader's num_workers", "in <lambda>"),
        ("host-triton_constant", "repeated_setup", "tl.constexpr", "in step"),
        ("host-compiled_shapes", "repeated_setup", "dynamic=True", "in <lambda>"),
        ("host-triton_key", "repeated_setup", "triton.autotune's key", "in step"),
        ("host-audio_lengths", "repeated_setup", "cudnn.benchmark = False", "in step"),
        ("host-moving_average", "tiny_launches", "_foreach_", "in step"),
        ("array-jax_heat", "host_work", "jax.jit", "array_twins.py"),
        ("array-growing_history", "host_work", "gc.freeze()", "array_twins.py"),
        ("array-busy_logger", "host_work", "to a process", "in write_logs"),
        ("torch-tiny_launches", "tiny_launches", "reduce-overhead", "torch_twins.py"),
    ],
)
def test_advice_is_in_the_users_terms(name, cause, advice, where):
    finding = first(RECORDINGS / "twins" / f"{name}.slow.db.gz", "--range", "run")
    assert (finding["cause"], advice in finding["advice"], where in finding["where"]) == (
        cause,
        True,
        True,
    ), finding


def test_the_split_is_in_the_summary_and_in_gaps():
    trace = RECORDINGS / "twins" / "array-busy_logger.slow.db.gz"
    assert "Thread 'logger' holds the GIL" in text(trace)
    for command in ("summary", "gaps"):
        assert report(trace, command, "--range", "run")["host_states"][0]["state"] == "gil"


def test_the_rank_that_mpi_waits_for():
    late = first(RECORDINGS / "mpi-late")
    assert (late["root"], late["title"][:6], late["rank_root"]) == ("late_rank", "rank 2", "host_work")
    assert "read_input" in late["where"]
    assert "late_rank" not in [finding["root"] for finding in report(RECORDINGS / "mpi-even")["findings"]]


def test_the_rank_that_gloo_waits_for():
    late = first(shared_file("traces/programs/gloo-straggler"))
    assert (late["root"], late["title"][:6], late["rank_root"]) == ("late_rank", "rank 1", "blocked")
    assert "load_batch" in late["where"]


@pytest.mark.parametrize("name", ["slow-loader-2021*", "two-windows-resnet"])
def test_loaders_in_other_peoples_traces(name):
    (trace,) = shared_file("traces/public").glob(name)
    assert first(trace)["root"] == "data_loading"


def findings_of(tmp_path, between_steps):
    program = Program(TraceFile(version=2))
    for _ in range(10):
        between_steps(program)
        program.launch("model", 100 * US)
        program.sync()
    return report(program.save(tmp_path / "trace.db"), "--start", "0")["findings"]


def own(function, line=""):
    return [("/app/serve.py", function, line)]


QUEUE = [*own("worker", "jobs.get()"), ("/usr/lib/python3.12/threading.py", "wait", "")]


def test_each_root_in_one_stretch_is_a_finding_with_its_own_saving(tmp_path):
    def step(program):
        for state, duration in (("gc", 30 * MS), ("file", 20 * MS), ("running", 10 * MS)):
            sampled(program, state, own(state), duration)
            program.work(duration)

    found = [(f["root"], f["where"], round(f["saving_ns"] / (100 * MS))) for f in findings_of(tmp_path, step)]
    assert found == [
        ("garbage_collection", "serve.py:7 in gc", 3),
        ("blocked", "serve.py:7 in file", 2),
        ("host_work", "serve.py:7 in running", 1),
    ]


def test_an_idle_thread_is_not_blamed_for_a_busy_one(tmp_path):
    def step(program):
        sampled(program, "lock", QUEUE, holder=200)
        sampled(program, None, own("tokenize"), tid=200)
        program.work(10 * MS)

    (finding,) = findings_of(tmp_path, step)
    assert (finding["root"], finding["where"]) == ("host_work", "serve.py:7 in tokenize")


@pytest.mark.parametrize(
    ("state", "frames", "root"),
    [
        ("lock", own("fit", "with self.lock:"), "blocked"),
        ("lock", own("fit", "y = x @ x"), "host_work"),
        (None, own("fit"), "host_work"),
    ],
    ids=["a lock of its own", "a library's thread pool", "no states"],
)
def test_when_a_thread_is_blocked(tmp_path, state, frames, root):
    def step(program):
        sampled(program, state, frames)
        program.work(10 * MS)

    assert [finding["root"] for finding in findings_of(tmp_path, step)] == [root]


def test_a_thread_that_waits_for_work_is_promised_nothing(tmp_path):
    def step(program):
        sampled(program, "lock", [QUEUE[0], ("/usr/lib/python3.12/queue.py", "get", ""), QUEUE[1]])
        program.work(10 * MS)

    (finding,) = findings_of(tmp_path, step)
    assert (finding["saving_ns"], finding["advice"][:7]) == (None, "nothing")


def test_a_folder_named_for_a_framework_is_not_that_framework(tmp_path):
    def step(program):
        compiler = "/opt/torch/.venv/lib/python3.12/site-packages/jax/_src/compiler.py"
        sampled(program, "running", [("/home/torch/fit.py", "fit", ""), (compiler, "backend_compile", "")])
        program.work(10 * MS)

    assert "jax.jit" in findings_of(tmp_path, step)[0]["advice"]


def test_places_are_summed_across_numbered_steps(tmp_path):
    numbers = iter(range(100))

    def step(program):
        with program.range(f"prepare {next(numbers)}"):
            program.work(10 * MS)

    assert findings_of(tmp_path, step)[0]["where"] == "range prepare"
