"""The `gpuanalyze` command of the wheel: it becomes the real program."""

import os
import signal
import sys
from pathlib import Path

from gpuinject._analyzer import AnalyzerError, analyzer_path, python_variable


def original_environment() -> dict[str, str]:
    """Python adds LC_CTYPE in the C locale, and a traced program must not inherit that."""
    try:
        entries = os.fsdecode(Path("/proc/self/environ").read_bytes()).split("\0")
    except OSError:
        return dict(os.environ)
    return {
        name: value for name, equals, value in (entry.partition("=") for entry in entries) if name and equals
    }


def main() -> None:
    # Python ignores these, and exec would pass that on.
    for number in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(number, signal.SIG_DFL)
    words = sys.argv[1:]
    try:
        program = str(analyzer_path())
        # The name matters, since a link called nvprof selects that command.
        os.execve(program, [sys.argv[0], *words], python_variable(words) | original_environment())
    except (AnalyzerError, OSError) as error:
        print(f"gpuanalyze: {error}", file=sys.stderr)
        sys.exit(2)


if __name__ == "__main__":
    main()
