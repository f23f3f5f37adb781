"""Simulated servers of several builds, in which chosen requests go wrong in chosen ways."""

import random
from collections.abc import Callable
from contextlib import nullcontext

from support.samples import sampled
from support.simulator import MS, US, Program
from support.trace_file import TraceFile

Frames = list[tuple[str, str, str]]
Fault = Callable[["Server"], None]

LIBRARY = "/usr/lib/python3.12/"
MAIN = ("/app/serve.py", "main", "serve()")
QUEUE = [MAIN, (LIBRARY + "queue.py", "get", ""), (LIBRARY + "threading.py", "wait", "")]
EVENT_LOOP = (LIBRARY + "asyncio/base_events.py", "_run_once", "")
SELECT = (LIBRARY + "selectors.py", "select", "")
# The threads that take the requests in turn, and how they wait for work.
BUILDS: dict[str, tuple[list[int], str, Frames]] = {
    "pool": ([201, 202, 203], "lock", QUEUE),
    "asyncio": ([100], "socket", [MAIN, EVENT_LOOP, SELECT]),
    "condition": ([201], "lock", [MAIN, (LIBRARY + "threading.py", "wait", "")]),
    "native": ([201], "lock", []),
    "thread each": (list(range(201, 401)), "", []),
}


class Server(Program):  # type: ignore[misc]
    def __init__(self, build: str = "pool", mark: str = "") -> None:
        super().__init__(TraceFile(version=2))
        self.build, self.mark = build, mark
        self.threads, self.idle_state, self.idle_frames = BUILDS[build]
        self.random = random.Random(1)
        self.served = 0
        self.size = 1
        self.copy("HtoD", 1 << 20, blocking=True)
        self.work(20 * MS)

    def spend(self, state: str, function: str, line: str = "", duration: int = 40 * MS) -> None:
        outer = [MAIN, EVENT_LOOP] if self.build == "asyncio" else [MAIN]
        frames = [] if self.build == "native" else [*outer, ("/app/serve.py", function, line)]
        sampled(self, state, frames, duration)
        self.work(duration)

    def idle(self, duration: int) -> None:
        for tid in self.threads if self.idle_state else []:
            sampled(self, self.idle_state, self.idle_frames, duration, tid=tid)
        self.work(duration)

    def request(self, before: Fault | None = None, during: Fault | None = None) -> None:
        self.tid = self.threads[self.served % len(self.threads)]
        self.served += 1
        self.size = 1
        with self.range(f"{self.mark} {self.served}") if self.mark else nullcontext():
            if before:
                before(self)
            self.copy("HtoD", 4096 * self.size)
            self.launch("embed", 50 * US * self.size, blocks=8 * self.size)
            if during:
                during(self)
            for _ in range(4):
                self.launch("layer", 400 * US * self.size, blocks=132 * self.size)
            self.copy("DtoH", 8)
            self.sync(7)

    def serve(self, count: int, before: Fault | None = None, during: Fault | None = None) -> None:
        """Requests at random times, of which the middle one has the faults."""
        for index in range(count):
            self.idle(int(self.random.expovariate(1 / (12 * MS))))
            self.request(*((before, during) if index == count // 2 else ()))
        self.idle(20 * MS)
        self.call("cudaGetDevice")
