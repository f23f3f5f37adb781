"""Properties that hold for any timeline, and for any filter on it."""

import random
from collections import Counter

import pytest
from support.analyzer import error, report, text
from support.simulator import MS, US, Program

SEEDS = range(12)
TABLES = [
    *(("kernels", "--by", by) for by in ("name", "config", "launch", "size")),
    *(("histogram", "--by", by) for by in ("name", "duration", "time", "step")),
    ("api",),
    ("memory",),
    ("ranges",),
    ("events", "--calls"),
    ("ranks",),
]
REPORTS = [*TABLES, ("summary",), ("stalls",), ("gaps",)]


def act(program, chance, depth):
    where = {"stream": chance.choice([7, 7, 8, 9]), "device": chance.choice([0, 0, 1])}
    length = int(10 ** chance.uniform(3, 6.5))
    name = chance.choice(["scale", "shift", "gemm", "ncclDevKernel_AllReduce"])
    roll = chance.random()
    if roll < 0.4:
        program.launch(name, length, blocks=chance.choice([1, 2000]), **where)
    elif roll < 0.45:
        program.launch_graph([(name, length), ("scale", 2 * US)])
    elif roll < 0.6:
        host = chance.choice(["pinned", "pageable"])
        program.copy(chance.choice(["HtoD", "DtoH"]), length, host, chance.random() < 0.3, **where)
    elif roll < 0.68:
        program.sync(**chance.choice([{}, where]))
    elif roll < 0.72:
        program.poll(most=20)
    elif roll < 0.75:
        program.barrier("cudaFree", length // 10)
    elif roll < 0.85 or depth == 3:
        program.work(length)
    elif roll < 0.88:
        # This thread's calls overlap those that follow.
        start = program.now
        with program.thread(program.pid + 1 + depth):
            program.call("cudaMalloc", length)
        program.now = start
    else:
        with program.range(chance.choice(["load", "model"])):
            for _ in range(chance.randrange(1, 6)):
                act(program, chance, depth + 1)


def random_run(seed):
    """Two processes with two GPUs each. For an odd seed they are the same GPUs."""
    chance = random.Random(seed)
    first = Program(pid=100, uuid="A")
    for program in (first, Program(first.file, pid=200, uuid="A" if seed % 2 else "B")):
        for device in (0, 1):
            with program.range("model"):
                program.launch("gemm", 1 * MS, device=device)
        for _ in range(120):
            act(program, chance, 0)
    return first.file


def operations(file):
    """The GPU work as it was written, with no help from the analyzer."""
    rows = file.rows
    for table in ("raw_kernel", "raw_memcpy"):
        for row in rows[table]:
            context = rows["raw_context"][rows["raw_stream"][row["stream_id"] - 1]["context_id"] - 1]
            config = rows["raw_launch_config"][row["config_id"] - 1] if table == "raw_kernel" else None
            call = next(
                call
                for call in rows["raw_call"]
                if call["correlation_id"] == row["correlation_id"]
                and process_of(rows, "raw_site", call["site_id"]) == context["process_id"]
            )
            yield {
                "pid": 100 * context["process_id"],
                "device": context["device"],
                "kernel": config and rows["raw_kernel_name"][config["name_id"] - 1]["name"],
                "start": row["start_ns"],
                "end": row["start_ns"] + row["duration_ns"],
                "ranges": ranges_at(rows, context["process_id"], call["start_ns"]),
            }


def process_of(rows, table, rowid):
    return rows["raw_thread"][rows[table][rowid - 1]["thread_id"] - 1]["process_id"]


def ranges_at(rows, process, time):
    return [
        rows["raw_string"][rows["raw_label"][row["label_id"] - 1]["name_id"] - 1]["text"]
        for row in rows["raw_range"]
        if process_of(rows, "raw_label", row["label_id"]) == process
        and row["start_ns"] <= time < row["start_ns"] + row["duration_ns"]
    ]


def union(work):
    edges = sorted({item[edge] for item in work for edge in ("start", "end")})
    return sum(
        end - start
        for start, end in zip(edges, edges[1:], strict=False)
        if any(item["start"] <= start < item["end"] for item in work)
    )


@pytest.mark.parametrize("seed", SEEDS)
def test_busy_time_is_the_union_of_the_work(tmp_path, seed):
    file = random_run(seed)
    path, work = file.save(tmp_path / "trace.db"), list(operations(file))
    rows = report(path, "ranks")["rows"]
    assert len(rows) == 4
    for row in rows:
        own = [item for item in work if (item["pid"], item["device"]) == (row["pid"], row["device"])]
        assert row["busy_ns"] == union(own)
        assert row["compute_ns"] + row["exposed_ns"] == union([item for item in own if item["kernel"]])
    gpus = [[(100, device), (200, device)] for device in (0, 1)]
    if seed % 2 == 0:
        gpus = [[user] for users in gpus for user in users]
    busy = [union([item for item in work if (item["pid"], item["device"]) in users]) for users in gpus]
    assert report(path, "summary")["gpu_busy_ns"] == pytest.approx(sum(busy) / len(busy), abs=1)


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize(
    "options", [(), ("--range", "model"), ("--start", "3ms", "--end", "9ms"), ("--pid", 200)]
)
def test_budgets_sum_to_wall_time(tmp_path, seed, options):
    answer = report(random_run(seed).save(tmp_path / "trace.db"), "summary", *options)
    for side in ("gpu_", "host_"):
        parts = [value for key, value in answer.items() if key.startswith(side) and key.endswith("_ns")]
        assert min(parts) >= 0
        assert sum(parts) == answer["wall_ns"] > 0


@pytest.mark.parametrize("seed", SEEDS)
def test_the_order_of_records_changes_nothing(tmp_path, seed):
    file = random_run(seed)
    ordered = file.save(tmp_path / "ordered.db")
    file.shuffle(random.Random(seed))
    shuffled = file.save(tmp_path / "shuffled.db")
    for words in REPORTS:
        assert report(shuffled, *words) == report(ordered, *words), words


FILTERS = {
    "none": ((), lambda item: True),
    "pid": (("--pid", 200), lambda item: item["pid"] == 200),
    "device": (("--device", 1), lambda item: item["device"] == 1),
    "kernel": (("--kernel", "^s(cale|hift)"), lambda item: item["kernel"] in ("scale", "shift")),
    "time": (("--start", "3ms", "--end", "9ms"), lambda item: 3 * MS <= item["start"] < 9 * MS),
    "range": (("--range", "model"), lambda item: "model" in item["ranges"]),
}


@pytest.mark.parametrize("seed", SEEDS[:3])
@pytest.mark.parametrize("name", FILTERS)
def test_every_report_counts_what_the_filter_selects(tmp_path, seed, name):
    options, selects = FILTERS[name]
    file = random_run(seed)
    path, work = file.save(tmp_path / "trace.db"), list(filter(selects, operations(file)))
    kernels = Counter(item["kernel"] for item in work if item["kernel"])
    assert kernels

    def rows(*words):
        return report(path, *words, *options)["rows"]

    for command in ("kernels", "histogram"):
        assert {row["name"]: row["calls"] for row in rows(command)} == kernels
    for words in (
        ("kernels", "--by", "config"),
        ("histogram", "--by", "duration"),
        ("histogram", "--by", "time"),
    ):
        assert sum(row["calls"] for row in rows(*words)) == kernels.total()
    assert sum(row["kernels"] for row in rows("ranks")) == kernels.total()
    assert sum(row["calls"] for row in rows("memory")) == len(work) - kernels.total()
    assert [row["start_ns"] for row in rows("events")] == sorted(item["start"] for item in work)
    in_ranges = sum(item["end"] - item["start"] for item in work if item["ranges"])
    assert sum(row["gpu_ns"] for row in rows("ranges") if row["depth"] == 0) == in_ranges
    calls = Counter(row["name"] for row in rows("events", "--calls") if row["kind"] == "call")
    assert {row["name"]: row["calls"] for row in rows("api")} == calls
    assert (calls.total() == len(file.rows["raw_call"])) == (name == "none")


@pytest.mark.parametrize("words", TABLES, ids=" ".join)
def test_every_report_fits_the_terminal_and_has_csv(tmp_path, words):
    file = random_run(1)
    for row in file.rows["raw_kernel_name"]:
        row["name"] += "_with_a_long_name" * 5 + "\x1b[2J"
    path = file.save(tmp_path / "trace.db")
    for columns in (80, 100):
        shown = text(path, *words, env={"COLUMNS": str(columns)})
        assert max(map(len, shown.splitlines())) <= columns
        assert "\x1b" not in shown
    rows = report(path, *words)["rows"]
    assert len(text(path, *words, "--format", "csv").splitlines()) == len(rows) + 1
    assert len(report(path, *words, "--top", 1)["rows"]) == min(len(rows), 1)
    assert "no range named" in error(path, *words, "--range", "absent")
