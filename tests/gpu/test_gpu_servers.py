"""Recording on demand, in samples and looking back, in programs that are under load."""

import bisect
import http.client
import json
import os
import random
import sqlite3
import subprocess
import sys
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager

import pytest
from support.look_back import assert_last_stretch_is_whole
from workloads import programs

CLIENTS = 3
LAYERS = 4
PATIENCE_S = 120


def analyze(path, *words):
    command = [programs.ANALYZER, path, *words, "--format", "json"]
    done = subprocess.run(command, capture_output=True, text=True, check=False, timeout=PATIENCE_S)
    assert done.returncode == 0, done.stdout + done.stderr
    return json.loads(done.stdout)


def wait_until(condition):
    deadline = time.monotonic() + PATIENCE_S
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def ask(connection, path="/"):
    connection.request("GET", path)
    response = connection.getresponse()
    assert response.status == 200
    return json.loads(response.read())


@contextmanager
def servers_under_load(folder, flags, ranks):
    """Gives each rank's list of answers, which grows. A request that fails is raised at the end."""
    torchrun = [
        "-m",
        "torch.distributed.run",
        "--standalone",
        "--local-addr=127.0.0.1",
        f"--nproc-per-node={ranks}",
    ]
    program = [
        sys.executable,
        *(torchrun if ranks > 1 else []),
        programs.WORKLOADS / "torch_server.py",
        folder,
    ]
    answers = [[] for _ in range(ranks)]
    enough = threading.Event()

    def connect(rank):
        port = int((folder / f"{rank}.port").read_text())
        return closing(http.client.HTTPConnection("127.0.0.1", port, timeout=PATIENCE_S))

    def load(rank):
        with connect(rank) as connection:
            while not enough.wait(0.002):
                answers[rank].append(ask(connection))

    with ExitStack() as stack:
        run = stack.enter_context(
            subprocess.Popen([programs.ANALYZER, "run", "--no-summary", *flags, "--", *program], cwd=folder)
        )
        stack.callback(run.terminate)
        wait_until(lambda: len(list(folder.glob("*.port"))) == ranks or run.poll() is not None)
        pool = stack.enter_context(ThreadPoolExecutor(CLIENTS * ranks))
        stack.callback(enough.set)
        clients = [pool.submit(load, rank) for rank in range(ranks) for _ in range(CLIENTS)]
        # A thread's first request loads libraries.
        wait_until(lambda: min(map(len, answers)) > 300 or any(client.done() for client in clients))
        yield answers
        enough.set()
        for client in clients:
            client.result()
        for rank in range(ranks):
            with connect(rank) as connection:
                ask(connection, "/quit")
        assert run.wait(PATIENCE_S) == 0


def exact_windows(path, answers):
    """Holds each request that the server saw inside a window to its counts. Gives the rank and the windows."""
    with closing(sqlite3.connect(path)) as trace:

        def rows(sql):
            return trace.execute(sql).fetchall()

        ((origin, rank),) = rows("SELECT origin_unix_ns, coalesce(rank, 0) FROM processes")
        windows = rows(
            f"SELECT start_ns + {origin}, end_ns + {origin} FROM captures WHERE end_ns NOT NULL ORDER BY 1"
        )
        ranges = {name: span for name, *span in rows("SELECT name, tid, start_ns, end_ns FROM ranges")}
        calls = rows("""SELECT tid, start_ns, name, coalesce(kernels, 0), coalesce(activations, 0) FROM api_calls
            LEFT JOIN (SELECT correlation_id, count(*) AS kernels, sum(name LIKE '%Gelu%') AS activations
                       FROM kernels GROUP BY 1) USING (correlation_id) ORDER BY 1, 2""")
        assert rows("SELECT * FROM losses") == []
        assert (
            rows("SELECT * FROM kernels WHERE correlation_id NOT IN (SELECT correlation_id FROM api_calls)")
            == []
        )
        assert rows("""SELECT DISTINCT ranges, operator NOT NULL FROM kernels LEFT JOIN graph_nodes USING (graph, graph_node)
                       LEFT JOIN origins USING (origin_id) WHERE graph NOT NULL""") == [("graphed", 1)]
    counts = Counter()
    for answer in answers[rank]:
        if any(start <= answer["start"] and answer["end"] <= end for start, end in windows):
            tid, start, end = ranges[f"request {answer['number']}"]
            own = calls[bisect.bisect(calls, (tid, start)) : bisect.bisect(calls, (tid, end))]
            counts[len(own), sum(call[3] for call in own), sum(call[4] for call in own)] += 1
    print(f"rank {rank}: {len(windows)} windows; requests by calls, kernels and activations: {dict(counts)}")
    ((_, _, activations),) = counts
    assert activations == 2 * LAYERS
    assert counts.total() > len(windows)
    return windows


@pytest.mark.long
@pytest.mark.parametrize("ranks", [1, 2])
def test_server_is_started_and_stopped_a_hundred_times(needs, tmp_path, ranks):
    needs("torch")
    trace = tmp_path / "trace.db"
    waits = []
    with servers_under_load(tmp_path, ["--capture", "on-demand"], ranks) as answers:
        time.sleep(1)
        first_order = time.time_ns()
        for _ in range(100):
            for action, state in (("start", "recording"), ("stop", "dormant")):
                start = time.monotonic()
                assert [row["state"] for row in analyze(trace, "control", action)["rows"]] == [state] * ranks
                waits.append(time.monotonic() - start)
    pauses = sorted(
        (each["pause"], each["end"] - first_order)
        for own in answers
        for each in own
        if each["end"] > first_order
    )
    print(
        f"{len(pauses)} requests; longest pauses and when, in ns: {pauses[-6:]}; longest answer {max(waits):.3f} s"
    )
    assert [len(exact_windows(path, answers)) for path in tmp_path.glob("*.db")] == [100] * ranks
    assert analyze(trace, "summary")["warnings"] == []
    assert pauses[-1][0] < 10e6


def test_ranks_sample_the_same_moments(needs, tmp_path):
    needs("torch")
    with servers_under_load(tmp_path, ["--sample", "200ms/1s"], 2) as answers:
        since = time.time_ns()
        time.sleep(6)
    # A thread's first request does more than the others.
    answers = [[answer for answer in own if answer["start"] > since] for own in answers]
    first, second = (
        {start // 10**9: start for start, _ in exact_windows(path, answers) if start > since}
        for path in tmp_path.glob("*.db")
    )
    apart = sorted(abs(first[period] - second[period]) for period in first.keys() & second.keys())
    print("the ranks' windows began this many ns apart:", apart)
    assert len(apart) >= 4
    assert apart[len(apart) // 2] < 100e6
    assert analyze(tmp_path / "trace.db", "summary")["warnings"] == []


def test_snapshot_of_a_server_that_looks_back(needs, tmp_path):
    needs("torch")
    flags = ["--keep-last", "1s", "--keep-slow", "request*/1ms", "--max-slow", "1"]
    with servers_under_load(tmp_path, flags, 1):
        time.sleep(6)
        command = [programs.ANALYZER, "trace.db", "control", "snapshot", "-o", "saved.db"]
        subprocess.run(command, cwd=tmp_path, check=True)
    warnings = analyze(tmp_path / "saved.db", "summary")["warnings"]
    assert ["snapshot" in warnings[0], "around 1 slow instance" in warnings[1]] == [True] * len(warnings)
    with closing(sqlite3.connect(tmp_path / "saved.db")) as trace:
        assert trace.execute("SELECT count(*) FROM captures").fetchone() == (2,)
        assert trace.execute("PRAGMA foreign_key_check").fetchall() == []
        last = """SELECT DISTINCT ranges FROM kernels LEFT JOIN graph_nodes USING (graph, graph_node)
            LEFT JOIN origins USING (origin_id) WHERE graph NOT NULL AND start_ns > (SELECT max(start_ns) FROM captures)"""
        assert trace.execute(last).fetchall() == [("graphed",)]


@pytest.mark.long
def test_ten_times_the_run_has_the_same_size_and_memory(binaries, cuda_program, tmp_path):
    program = cuda_program("requests")

    def measure(seconds):
        path = tmp_path / f"{seconds}.db"
        command = [binaries.analyzer, "run", "--no-summary", "--keep-last", "2s", "-o", path, "--", program]
        output = subprocess.check_output([*command, str(seconds * 1000), "1000"])
        assert_last_stretch_is_whole(path, 2 * 10**9)
        return path.stat().st_size, int(output.split()[-1])

    with ThreadPoolExecutor() as pool:
        short, long = pool.map(measure, (5, 50))
    print("bytes of trace and kilobytes of memory:", short, long)
    assert long == pytest.approx(short, rel=0.1)


@pytest.mark.long
def test_kills_at_a_hundred_moments_leave_the_last_stretch_whole(binaries, cuda_program, tmp_path):
    command = [cuda_program("requests"), "60000", "1000"]

    def kill(seed):
        path = tmp_path / f"{seed}.db"
        variables = {"LD_PRELOAD": binaries.library, "GPUINJECT_KEEP_LAST": "300ms", "GPUINJECT_OUTPUT": path}
        with subprocess.Popen(command, env=os.environ | variables, stdout=subprocess.PIPE) as run:
            run.stdout.readline()
            time.sleep(random.Random(seed).uniform(0.8, 1.6))
            killed = time.time_ns()
            run.kill()
        assert analyze(path, "kernels")["rows"][0]["calls"] > 0
        assert_last_stretch_is_whole(path, 300_000_000)
        with closing(sqlite3.connect(path)) as trace:
            return killed - trace.execute("SELECT origin_unix_ns + end_ns FROM processes").fetchone()[0]

    with ThreadPoolExecutor(10) as pool:
        missing = max(pool.map(kill, range(100)))
    print(f"at most the last {missing / 1e6:.0f} ms before a kill were missing")
    assert missing < 1e9
