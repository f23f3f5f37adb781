"""The test programs mark lines with a comment, `here: NAME`."""

from pathlib import Path

PROGRAMS = Path(__file__).resolve().parent / "programs"


def marked_line(path, name):
    lines = Path(path).read_text().splitlines()
    (number,) = (number for number, line in enumerate(lines, 1) if line.endswith(f"here: {name}"))
    return number


def marked_place(program, name):
    """How `where` begins for that line."""
    return f"{program}:{marked_line(PROGRAMS / program, name)} in "
