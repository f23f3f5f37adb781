"""The Dask client of `gpuanalyze TRACE cluster --scheduler ADDRESS`, which embeds this file and runs it.

The arguments are the address, the path of gpuanalyze and the filters. Standard input lists the files, each
followed by a zero byte. The output is a line for each file in that order: its digest, or "failed WHY". A last
line "error WHY" gives up.

This file imports nothing of ours and its task travels by value, so workers need only gpuanalyze.
"""

import logging
import os
import shutil
import subprocess
import sys
from collections import deque
from collections.abc import Iterator
from typing import Any

# Digests wait in the workers' memory until their turn, so only so many are asked for at a time.
MOST_PENDING = 4096
PATIENCE_SECONDS = 10


def line(kind: str, message: str) -> bytes:
    return os.fsencode(f"{kind} {' '.join(message.split())}\n")


def digest(path: str, analyzer: str, filters: list[str]) -> bytes:
    """Runs on a worker."""
    beside_python = os.path.join(os.path.dirname(sys.executable), "gpuanalyze")
    program = shutil.which(analyzer) or shutil.which(beside_python) or shutil.which("gpuanalyze")
    if program is None:
        return line(
            "error", f"a Dask worker has no gpuanalyze, at {analyzer} or on its PATH. Install it there."
        )
    command = [program, path, "digest", "--keep-going", "--output=-", *filters]
    done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, check=False)
    if done.returncode == 0:
        return done.stdout
    ending = f"signal {-done.returncode}" if done.returncode < 0 else f"status {done.returncode}"
    return line("failed", f"gpuanalyze ended with {ending}. {os.fsdecode(done.stderr)}")


def result_of(client: Any, future: Any) -> bytes:
    import distributed

    said = False
    while True:
        try:
            return bytes(future.result(timeout=PATIENCE_SECONDS))
        except distributed.KilledWorker:
            return line("failed", "each worker that read it died. Give the workers more memory.")
        except distributed.TimeoutError:
            if not said and not client.nthreads():
                print("gpuanalyze: waiting for a Dask worker to join", file=sys.stderr)
                said = True


def digests(client: Any, paths: list[str], analyzer: str, filters: list[str]) -> Iterator[bytes]:
    pending: deque[Any] = deque()
    for path in paths:
        # Not pure: a file can change between two runs.
        pending.append(client.submit(digest, path, analyzer, filters, pure=False))
        if len(pending) == MOST_PENDING:
            yield result_of(client, pending.popleft())
    while pending:
        yield result_of(client, pending.popleft())


def lines(address: str, analyzer: str, filters: list[str], paths: list[str]) -> Iterator[bytes]:
    try:
        import distributed
    except ImportError:
        remedy = "pip install 'gpuinject[cluster]', or set GPUINJECT_PYTHON to a Python that has it"
        yield line("error", f"--scheduler needs Dask, which {sys.executable} lacks: {remedy}.")
        return
    logging.getLogger("distributed").setLevel(logging.CRITICAL)
    connect: Any = distributed.Client
    try:
        with connect(scheduler_file=address) if os.path.isfile(address) else connect(address) as client:
            yield from digests(client, paths, analyzer, filters)
    except Exception as error:
        remedy = "Check the address, and that Python and Dask have the same versions here and there"
        yield line("error", f"the Dask cluster at {address} failed ({error!r}). {remedy}.")


def main() -> None:
    address, analyzer, *filters = sys.argv[1:]
    paths = os.fsdecode(sys.stdin.buffer.read()).split("\0")[:-1]
    output = sys.stdout.buffer
    sys.stdout = sys.stderr  # What Dask prints must not be taken for a digest.
    for text in lines(address, analyzer, filters, paths):
        output.write(text)
        output.flush()


if __name__ == "__main__":
    main()
