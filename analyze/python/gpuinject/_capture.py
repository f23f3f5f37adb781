"""Marks the part of a program to record."""

from __future__ import annotations

import ctypes
import threading
from collections.abc import Iterator
from contextlib import contextmanager

_lock = threading.Lock()
_open_captures = 0


def _started_driver() -> ctypes.CDLL | None:
    try:
        driver = ctypes.CDLL("libcuda.so.1")
    except OSError:
        return None
    # The driver loads the tracer when it starts, which may not have happened yet.
    return driver if driver.cuInit(0) == 0 else None


@contextmanager
def capture() -> Iterator[None]:
    """Under `gpuanalyze run --capture profiler-api`, only what happens in here is recorded.

    Captures may nest and repeat. With no tracer, or no GPU, the code inside runs all the same.
    """
    global _open_captures
    driver = _started_driver()
    # The results do not matter: these calls only carry the news to the tracer.
    with _lock:
        _open_captures += 1
        if driver and _open_captures == 1:
            driver.cuProfilerStart()
    try:
        yield
    finally:
        with _lock:
            _open_captures -= 1
            if driver and _open_captures == 0:
                driver.cuProfilerStop()
