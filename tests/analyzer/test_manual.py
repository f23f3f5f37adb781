"""Help, completions and the manual all follow the commands' declarations."""

import re
import shlex
import shutil
import subprocess

import pytest
from support.analyzer import ROOT, text

COMMANDS = sorted(path.stem for path in (ROOT / "analyze" / "cli" / "commands").glob("*.cpp"))


def need(program):
    if shutil.which(program) is None:
        pytest.skip(f"{program} is not installed")


def output_of(*command, folder=None, given=None):
    done = subprocess.run(
        command, input=given, cwd=folder, capture_output=True, text=True, timeout=60, check=True
    )
    assert done.stderr == ""
    return done.stdout


def test_the_page_of_commands_is_current():
    remedy = "docs/commands.md is out of date. Run: build/gpuanalyze manual --markdown > docs/commands.md"
    is_current = (ROOT / "docs" / "commands.md").read_text() == text("manual", "--markdown")
    assert is_current, remedy


@pytest.mark.parametrize("command", COMMANDS)
def test_help_fits_the_terminal(command):
    output = text(command, "--help", env={"COLUMNS": "50"})
    assert output.startswith("Usage: gpuanalyze")
    assert max(map(len, output.splitlines())) <= 50
    assert f"\n  {command} " in text("--help")


def test_the_man_page_formats_without_warnings():
    need("groff")
    page = output_of("groff", "-man", "-Tascii", "-ww", "-rLL=160n", "-P-cbou", given=text("manual"))
    assert [command for command in COMMANDS if not re.search(rf"^ +{command}$", page, re.MULTILINE)] == []
    assert "--max-slowdown PERCENT" in page


def bash_offers(script, line):
    words = " ".join(map(shlex.quote, line.split(" ")))
    call = f'COMP_WORDS=({words}); COMP_CWORD={line.count(" ")}; _gpuanalyze; echo "${{COMPREPLY[@]}}"'
    return output_of("bash", "--norc", "-c", f". ./{script.name}; {call}", folder=script.parent).split()


def fish_offers(script, line):
    call = f"source {script.name}; complete -C {shlex.quote(line)}"
    offers = output_of("fish", "--no-config", "-c", call, folder=script.parent)
    return [offer.split("\t")[0] for offer in offers.splitlines()]


# zsh completes only in an interactive shell, so one is started on a pseudo-terminal, where Tab prints the line.
ZSH = r"""
zmodload zsh/zpty
zpty shell zsh -f -i
zpty -w shell 'autoload compinit; compinit -u -D; . ./script'
zpty -w shell 'show() { zle complete-word; print "<""<$BUFFER>"">" }; zle -N show; bindkey "^I" show; echo READY$?'
zpty -r shell out '*READY0*'
zpty -w -n shell "$1"$'\t'
zpty -r shell out '*>>*'
print -r -- ${${out##*<<}%%>>*}
zpty -d shell
"""


def zsh_offers(script, line):
    return output_of("zsh", "-f", "-c", ZSH, "zsh", line, folder=script.parent).split()[-1:]


@pytest.mark.parametrize("offers", [bash_offers, zsh_offers, fish_offers])
@pytest.mark.parametrize(
    ("line", "offer"),
    [
        ("gpuanalyze doc", "doctor"),
        ("gpuanalyze my", "my.db"),
        ("gpuanalyze my.db ker", "kernels"),
        ("gpuanalyze my.db --form", "--format"),
        ("gpuanalyze my.db check --max-slow", "--max-slowdown"),
        ("gpuanalyze my.db export --to chr", "chrome"),
        ("gpuanalyze completions fi", "fish"),
        ("gpuanalyze my.db check --forbid round", "round_trips"),
        ("gpuanalyze run --stacks sam", "sampled"),
    ],
)
def test_completions(tmp_path, offers, line, offer):
    shell = offers.__name__.removesuffix("_offers")
    need(shell)
    (tmp_path / "my.db").touch()
    (tmp_path / "script").write_text(text("completions", shell))
    assert offers(tmp_path / "script", line) == [offer]
