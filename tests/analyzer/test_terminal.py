"""Every command's output suits the terminal, and no name in a trace can act on it."""

import csv
import fcntl
import io
import json
import os
import pty
import re
import signal
import struct
import subprocess
import termios
import unicodedata

import pytest
from support import programs
from support.analyzer import GPUANALYZE, error, run, text

TRACE = object()
REPORTS = {
    "summary": [],
    "histogram": [],
    "stalls": [],
    "gaps": [],
    "kernels": [],
    "api": [],
    "memory": [],
    "ranges": [],
    "steps": [],
    "slowest": [],
    "ranks": [],
    "events": [],
    "sql": ["SELECT * FROM kernels JOIN processes USING (pid) LIMIT 20"],
    "diff": [TRACE],
    "check": ["--max-gpu-idle", "100%"],
}
COLOUR = re.compile("\x1b\\[\\d+m")


@pytest.fixture(scope="module")
def traces(tmp_path_factory):
    folder = tmp_path_factory.mktemp("terminal")
    return programs.hostile().save(folder / "hostile.db"), programs.round_trips().save(folder / "plain.db")


@pytest.fixture(params=REPORTS)
def words(request, traces):
    """A command line on the trace with hostile names."""
    hostile, plain = traces
    return [hostile, request.param, *(plain if word is TRACE else word for word in REPORTS[request.param])]


def on_terminal(words, columns=100, **variables):
    """What a command prints when its standard output is a terminal."""
    ours, theirs = pty.openpty()
    fcntl.ioctl(theirs, termios.TIOCSWINSZ, struct.pack("4H", 24, columns, 0, 0))
    environment = {"LANG": "C.UTF-8", "TERM": "xterm", **variables}
    output = b""
    with subprocess.Popen([GPUANALYZE, *words], stdout=theirs, env=environment) as process:
        os.close(theirs)
        try:
            while piece := os.read(ours, 65536):
                output += piece
        except OSError:  # Linux's way to say that the other end has closed
            os.close(ours)
    assert process.returncode == 0
    return output.decode().replace("\r\n", "\n")


def width(line):
    return sum(
        0 if unicodedata.combining(letter) else 2 if unicodedata.east_asian_width(letter) in "WF" else 1
        for letter in line
    )


def controls(output):
    return {letter for letter in output if unicodedata.category(letter) in ("Cc", "Cf", "Zl")} - {"\n"}


@pytest.mark.parametrize("columns", [40, 60, 80, 200])
def test_text_fits_the_terminal_and_holds_no_escape_code(words, columns):
    output = COLOUR.sub("", on_terminal(words, columns))
    assert output.strip()
    assert controls(output) == set()
    assert [line for line in output.splitlines() if width(line) > columns] == []


def test_text_is_ascii_in_other_locales(words):
    output = on_terminal(words, 80, LANG="C", NO_COLOR="1")
    assert output.isascii()
    assert max(map(len, output.splitlines())) <= 80


def test_json_is_valid(words):
    output = text(*words, "--format", "json")
    assert output.isascii()
    assert json.loads(output)["format_version"] == 1


def test_csv_holds_no_formula(words):
    done = run(*words, "--format", "csv")
    assert controls(done.stdout + done.stderr) <= {"\t"}
    header, *rows = csv.reader(io.StringIO(done.stdout))
    assert all(len(row) == len(header) for row in rows)
    formulas = [cell for row in rows for cell in row if re.match(r"\s*[=+@-]", cell)]
    assert [cell for cell in formulas if not re.fullmatch(r"-[\d.e+-]+", cell)] == []


def test_csv_keeps_the_name_behind_an_apostrophe(traces):
    rows = csv.DictReader(io.StringIO(text(traces[0], "kernels", "--format", "csv")))
    assert "'=1+1,\"quoted\";'" in [row["name"] for row in rows]


@pytest.mark.parametrize("kind", ["chrome", "folded"])
def test_exports_hold_no_escape_code(traces, kind):
    done = run(traces[0], "export", "--to", kind, "-o", "-")
    assert "onerror" in done.stdout
    assert controls(done.stdout + done.stderr) == set()


def test_messages_hold_no_escape_code(traces):
    message = error(traces[0], "kernels", "--range", "\x1b[2Jabsent")
    assert "\\x1b[31mred" in message
    assert controls(message) == set()


@pytest.mark.parametrize(
    ("variables", "coloured"),
    [({}, True), ({"NO_COLOR": "1"}, False), ({"NO_COLOR": ""}, True), ({"TERM": "dumb"}, False)],
)
def test_colour_only_where_it_is_wanted(traces, variables, coloured):
    assert ("\x1b" in on_terminal([traces[1]], **variables)) == coloured
    assert "\x1b" not in text(traces[1], env=variables)


@pytest.mark.parametrize("command", [["events", "--top", "0"], ["summary"], ["report", "-o", "-"]])
def test_a_closed_pipe_is_quiet(traces, command):
    reader, writer = os.pipe()
    os.close(reader)
    done = subprocess.run(
        [GPUANALYZE, traces[1], *command], stdout=writer, stderr=subprocess.PIPE, check=False
    )
    os.close(writer)
    assert (done.returncode, done.stderr) == (-signal.SIGPIPE, b"")


def test_a_full_disk_is_an_error(traces):
    with open("/dev/full", "w") as full:
        done = subprocess.run([GPUANALYZE, traces[1]], stdout=full, stderr=subprocess.PIPE, check=False)
    assert done.returncode == 2
    assert b"cannot write" in done.stderr


@pytest.mark.parametrize(
    ("typed", "advice"),
    [
        ("TRACE kernles", "Did you mean 'kernels'?"),
        ("TRACE hist", "Did you mean 'histogram'?"),
        ("sumary TRACE", "Did you mean 'summary'?"),
        ("help stals", "Did you mean 'stalls'?"),
        ("kernels TRACE", "gpuanalyze TRACE kernels"),
        ("kernels --top 3 TRACE", "gpuanalyze TRACE kernels --top 3"),
        ("diff TRACE TRACE", "gpuanalyze TRACE diff TRACE"),
        ("TRACE TRACE", "gpuanalyze TRACE diff TRACE"),
        ("TRACE --top 3 kernels", "gpuanalyze TRACE kernels --top 3"),
        ("TRACE kernels --fromat csv", "Did you mean '--format'?"),
        ("TRACE kernels --fromat=csv", "Did you mean '--format'?"),
        ("TRACE kernels --format jsn", "Did you mean 'json'?"),
        ("completions tcsh", "bash, zsh, fish"),
    ],
)
def test_a_slip_gets_a_suggestion(traces, typed, advice):
    path = str(traces[1])
    assert advice.replace("TRACE", path) in error(*(word.replace("TRACE", path) for word in typed.split()))
