"""Secrets are masked by default, and --redact leaves out all that tells of the user's machine."""

import gzip
import json
import os
import stat

import pytest
from support.analyzer import report
from support.file_commands import analyze, converted, rows, stock_rows, write_json
from support.foreign_traces import host_event, nsys_tables, torch_steps, write_nsys

MASKED = {
    "--api-keys abc --auth-token-value abc --mysecretvalue abc": "--api-keys *** --auth-token-value *** --mysecretvalue ***",
    "-c login('hf_aBcDeFgHiJkLmNoPqRsT') XlaPass:#name=a#": "-c login('***') XlaPass:#name=a#",
    "train.py --token=abc --lr 3": "train.py --token=*** --lr 3",
    "--hf-token abc --api_key abc -password abc": "--hf-token *** --api_key *** -password ***",
    "PGPASSWORD=abc db.password=abc +wandb.apiKey=abc": "PGPASSWORD=*** db.password=*** +wandb.apiKey=***",
    "postgres://me:a/b@c@db:5432/x redis://:abc@db": "postgres://me:***@db:5432/x redis://:***@db",
    "https://abc@git/x https://s3/x?X-Amz-Signature=abc": "https://***@git/x https://s3/x?X-Amz-Signature=***",
    """--set {"secret": "a b", "n": 1} -c login(token='abc')""": """--set {"secret": "***", "n": 1} -c login(token='***')""",
    "-H Authorization: Bearer abc --n 1": "-H Authorization: *** --n 1",
}
HARMLESS = (
    "--max-tokens 5 --tokenizer gpt2 --eos-token end --key-dim 64 --sort-key len --monkey 3 --use-auth --steps 2 "
    "--token= next http://host:80/a@b ssh://git@host/x"
)


def own_trace(folder, events=None):
    """As an earlier release wrote it, so that any text can be planted."""
    folder.mkdir(exist_ok=True)
    source = write_json(folder / "source.json", events or torch_steps())
    path = converted(source).rename(folder / "trace.db")
    source.unlink()
    stock_rows(path, "UPDATE raw_trace SET writer = 'gpuinject'")
    return path


def test_an_older_trace_is_shown_without_its_secrets(tmp_path):
    path = own_trace(tmp_path)
    for command, masked in {**MASKED, HARMLESS: HARMLESS}.items():
        stock_rows(path, "UPDATE raw_process SET command = ?", command)
        assert rows(path, "SELECT command FROM processes") == [(masked,)]


def test_an_import_is_stored_without_the_secrets_in_its_arguments(tmp_path):
    words = ["--password", "two words", "--secret=two more", "sh -c 'run --token abc'", "--n", "1"]
    launch = [{"name": f"PROCESS_0:ARGUMENT_{index}", "value": word} for index, word in enumerate(words)]
    tables = {**nsys_tables(), "META_DATA_CAPTURE": [{"name": "PROCESS_0:COMMAND", "value": "app"}, *launch]}
    assert stock_rows(
        converted(write_nsys(tmp_path / "a.sqlite", tables)), "SELECT DISTINCT command FROM processes"
    ) == [("app --password *** --secret=*** sh -c 'run --token *** --n 1",)]


FRAMES = [
    "/home/zzuser/zz project/queue.py(3): main",
    "/home/zzuser/zz project/loop.py(9): step",
    "/home/zzuser/venv/lib/python3.11/site-packages/torch/nn/modules/module.py(20): _call_impl",
    "/tmp/torchinductor_zzuser/ab/cabc.py(5): call",
    "/opt/zzconda/lib/python3.11/contextlib.py(7): inner",
    'x = "zzsource"\n(1): generated',
]


@pytest.fixture(scope="module")
def job(tmp_path_factory):
    """Two ranks with findings. All that must be left out holds "zz", and the secrets "zzsecret"."""
    folder = tmp_path_factory.mktemp("zzfolder")
    for rank in range(2):
        events = torch_steps(pid=500 + rank, late=1800 * rank, last_kernel="ncclDevKernel_AllReduce")
        on_thread = {"pid": 500 + rank, "tid": 500 + rank}
        events += [
            {**host_event("python_function", name, 10**12 - 10 + depth, 40_000 - 2 * depth), **on_thread}
            for depth, name in enumerate([FRAMES[-1], *FRAMES[:-1]])
        ]
        name = "read /data/zz set/part.bin from s3://zzbucket/x on zzhost0"
        events.append({**host_event("user_annotation", name, 10**12 + 1, 2), **on_thread})
        header = {"distributedInfo": {"rank": rank}, "deviceProperties": [{"id": 0, "name": "A100"}]}
        path = own_trace(folder, {**header, "traceEvents": events}).rename(
            folder / f"trace.zzhost{rank}.{rank}.db"
        )
        for statement in [
            f"UPDATE raw_process SET host = 'zzhost{rank}.zzdomain.org', run_id = 'zzhost0-77', source = 'gpuinject', "
            "command = '/home/zzuser/bin/python zztrain.py --token=zzsecret pg://me:zzsecret@zzdb/x --data zzdata'",
            f"UPDATE raw_device SET uuid = 'GPU-zz{rank}'",
            "UPDATE raw_frame SET source_line = 'zzsource(password=\"zzsecret\")'",
            "INSERT INTO raw_module VALUES (1, '/home/zzuser/build/app', 'ab12')",
            "UPDATE raw_frame SET module_id = 1 WHERE id = 2",
            "INSERT INTO raw_fact VALUES (1, 'variable', 'CUDA_VISIBLE_DEVICES', 'GPU-zz0,GPU-zz7'), "
            "(1, 'variable', 'GPUINJECT_OUTPUT', 'zzout.db'), (1, 'library', 'cupti', '/opt/zzcuda/libcupti.so'), "
            "(1, 'variable', 'CUDA_MODULE_LOADING', 'LAZY')",
            "INSERT INTO raw_note VALUES (1, 0, 'write_failed', 'cannot write /scratch/zzuser/t.db on zzhost1')",
            "INSERT INTO raw_jit VALUES (1, 0, 1, 1, 'cache_load', 'ptx', 0, '/home/zzuser/.nv/zzcache', 1)",
            "UPDATE raw_thread SET name = 'worker on zzhost1'",
        ]:
            stock_rows(path, statement)
    (folder / "trace.zzhost2.2.db").write_text("damaged")
    return folder


OUTPUTS = [
    ("export", "out.db"),
    ("export", "out.json.gz"),
    ("export", "out.folded"),
    ("merge", "out.db"),
    ("report", "out.html"),
    ("digest", "out.digest"),
]


def content(path):
    return gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes()


@pytest.mark.parametrize(("command", "name"), OUTPUTS)
def test_no_output_holds_a_secret_and_a_redacted_one_holds_nothing_planted(job, tmp_path, command, name):
    output = tmp_path / name
    analyze(job, command, "-o", output)
    assert b"zzsecret" not in content(output)
    assert b"zz" in content(output)
    analyze(job, command, "-o", output, "--force", "--redact")
    planted = [
        "secret",
        "user",
        "host",
        "domain",
        "train",
        "data",
        "db",
        "source",
        "folder",
        " project",
        " set",
        "bucket",
        "conda",
        "cuda",
        "out",
        "cache",
    ]
    assert [
        word for word in [*(f"zz{word}" for word in planted), "GPU-zz"] if word.encode() in content(output)
    ] == []


def test_redaction_keeps_the_findings_and_tells_hosts_and_gpus_apart(job, tmp_path):
    output = tmp_path / "out.db"
    analyze(job, "export", "-o", output, "--redact")
    before, after = report(job), report(output)
    assert "loop.py:9 in step" in [finding["where"] for finding in before["findings"]]
    assert after["findings"] == [{**finding, "source_line": None} for finding in before["findings"]]
    assert after["verdict"] == before["verdict"]
    query = "SELECT command, host, uuid FROM processes JOIN devices USING (process_id)"
    assert rows(output, query) == [("python", "host-1", "gpu-1"), ("python", "host-2", "gpu-2")]
    assert stock_rows(output, "SELECT DISTINCT name FROM raw_fact WHERE kind = 'variable'") == [
        ("CUDA_MODULE_LOADING",)
    ]
    assert stock_rows(output, "PRAGMA freelist_count") == [(0,)]
    assert (
        "zz"
        not in analyze(job, "sql", "SELECT * FROM processes, stacks", "--redact", "--format", "json").stdout
    )


def test_digests_that_are_redacted_apart_still_tell_hosts_apart(job, tmp_path):
    for rank in range(2):
        analyze(
            job / f"trace.zzhost{rank}.{rank}.db", "digest", "-o", tmp_path / f"{rank}.digest", "--redact"
        )
    ranks = report(tmp_path, "cluster")["ranks"]
    assert len({row["host"] for row in ranks}) == 2
    assert "zz" not in json.dumps(ranks)


def test_a_folder_with_a_space_is_not_taken_for_the_program(tmp_path):
    path = own_trace(tmp_path)
    stock_rows(path, "UPDATE raw_process SET command = '/home/secret plan/app --n 1'")
    assert (
        analyze(path, "sql", "SELECT command FROM processes", "--redact", "--format", "csv").stdout
        == "command\nprogram\n"
    )


@pytest.mark.parametrize("mode", [0o600, 0o664])
def test_replacing_a_file_keeps_its_permissions(torch, mode):
    output = torch.with_name("out.html")
    output.touch()
    output.chmod(mode)
    analyze(torch, "report", "-o", output, "--force", preexec_fn=lambda: os.umask(0o022))
    assert (stat.S_IMODE(output.stat().st_mode), output.stat().st_size > 0) == (mode, True)
