"""Times short turns of one program under several profilers, and says how sure each figure is.

Each variant's processes start once and then take turns in a random order, so a round costs only its timed part
and the machine's drift meets all alike. One start of a program can be a few percent slower than the next
throughout, so there are several of each, and the processes are the samples that an interval is from.
"""

import os
import random
import select
import statistics
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from pathlib import Path

from bench.figures import Estimate
from bench.processes import PEER, SWITCHED, Process, Settings, Variant, require_whole_records, variant

# The turns of a SWITCHED process while it does not record.
SWITCHED_OFF = "gpuinject, switched off"
# For a 95% interval, by the number of processes of each variant.
STUDENT_T = {4: 3.182, 6: 2.571, 16: 2.131}
ROUNDS = 10
TIMED_CORES = 6
ANSWER_TIMEOUT_SECONDS = 300
# Lets a profiler's background threads finish with one turn's records before the next turn.
SETTLE_SECONDS = 0.01


@dataclass(frozen=True)
class Turns:
    times: Mapping[str, Sequence[Sequence[float]]]  # by variant, process and round

    def estimate(self, figure: Callable[[Mapping[str, float]], float]) -> Estimate:
        """`figure` takes each variant's time: the mean over its processes of their median turns."""
        medians = {name: [statistics.median(turns) for turns in own] for name, own in self.times.items()}
        count = len(next(iter(medians.values())))
        # The jackknife: the figure again, without each variant's first process, its second, and so on.
        again = [
            figure({name: (sum(own) - own[out]) / (count - 1) for name, own in medians.items()})
            for out in range(count)
        ]
        margin = STUDENT_T[count] * statistics.pstdev(again) * (count - 1) ** 0.5
        value = figure({name: statistics.fmean(own) for name, own in medians.items()})
        return Estimate(value, value - margin, value + margin)

    def time(self, name: str) -> Estimate:
        return self.estimate(lambda times: times[name])

    def difference(self, name: str, base: str) -> Estimate:
        return self.estimate(lambda times: times[name] - times[base])

    def ratio(self, name: str, base: str) -> Estimate:
        return self.estimate(lambda times: times[name] / times[base])


class Server:
    def __init__(self, chosen: Variant, command: Sequence[str], folder: Path, cores: Sequence[int]) -> None:
        self.name = chosen.name
        folder.mkdir(parents=True)
        self.requests, self.answers = (self._pipe(folder / end) for end in ("in", "out"))
        self.process = Process([*chosen.prefix, *command, "serve", folder], folder, cores, chosen.variables)

    @staticmethod
    def _pipe(path: Path) -> int:
        os.mkfifo(path)
        return os.open(path, os.O_RDWR)

    def answer(self) -> str:
        for _ in range(ANSWER_TIMEOUT_SECONDS):
            if select.select([self.answers], [], [], 1)[0]:
                return self._read_line()
            if self.process.has_ended():
                break
        raise self.process.failure("gave no answer")

    def _read_line(self) -> str:
        line = b""
        while not line.endswith(b"\n"):
            line += os.read(self.answers, 256)
        return line.decode()

    def pin_when_ready(self, cores: Sequence[int]) -> None:
        """Start-up uses every core; the timed part gets the same few for every variant."""
        _, pid = self.answer().split()
        for thread in os.listdir(f"/proc/{pid}/task"):
            with suppress(ProcessLookupError):
                os.sched_setaffinity(int(thread), cores)

    def tell(self, request: str) -> None:
        os.write(self.requests, f"{request}\n".encode())

    def time(self, name: str) -> float:
        self.tell(name)
        answer = float(self.answer())
        time.sleep(SETTLE_SECONDS)
        return answer

    def close(self) -> None:
        self.process.kill()
        os.close(self.requests)
        os.close(self.answers)


def take_turns(
    command: Sequence[str],
    names: Sequence[str],
    settings: Settings,
    variants: Sequence[str],
    processes: int = 6,
) -> dict[str, Turns]:
    times: dict[str, dict[str, dict[Server, list[float]]]] = {name: {} for name in names}
    order = random.Random(0)

    def take_turn(server: Server, name: str) -> None:
        for side in order.sample([SWITCHED, SWITCHED_OFF], 2) if server.name == SWITCHED else [server.name]:
            request = f"recorded {name}" if side == SWITCHED else name
            times[name].setdefault(side, {}).setdefault(server, []).append(server.time(request))

    with ExitStack() as stack:
        servers = []
        for index, each in enumerate([*variants] * processes):
            folder = settings.folder / names[0] / each / str(index)
            servers.append(Server(variant(each), command, folder, settings.cores))
            stack.callback(servers[-1].close)
        for server in servers:
            server.pin_when_ready(settings.cores[-TIMED_CORES:])
        for _ in range(settings.rounds or ROUNDS):
            for name in names:
                for server in order.sample(servers, len(servers)):
                    take_turn(server, name)
        # Nsight Systems would now spend minutes on reports that nobody reads.
        ours = [server for server in servers if server.name != PEER]
        for server in ours:
            server.tell("quit")
        for server in ours:
            server.process.finish()
            require_whole_records(server.name, server.process)
    sides = [*variants, *[SWITCHED_OFF] * (SWITCHED in variants)]
    return {name: Turns({side: list(own[side].values()) for side in sides}) for name, own in times.items()}
