"""Writes the traces of a data-parallel job, one file a rank, with faults planted where a test asks."""

import random
from dataclasses import dataclass, field
from pathlib import Path

from support.simulator import LEGACY_STREAM, MS, US, Program
from support.trace_file import TraceFile

ALL_REDUCE = "ncclDevKernel_AllReduce_Sum_f32_RING_LL(ncclDevKernelArgsStorage<4096ul>)"
ALL_GATHER = "ncclDevKernel_AllGather_RING_LL(ncclDevKernelArgsStorage<4096ul>)"
EPOCH_NS = 1_700_000_000_000_000_000
TRANSFER_NS = 300 * US


@dataclass
class Job:
    ranks: int
    steps: int = 20
    ranks_per_host: int = 8
    layers: int = 4  # kernels of 1 ms a step, give or take `noise`
    noise: float = 0.01
    collectives: bool = True
    group_size: int = 0  # so many neighbours also meet after each layer, as in tensor parallelism
    fetches: int = 0  # small results that each step fetches one at a time
    slower_gpu: dict = field(default_factory=dict)  # rank: factor
    host_delay: dict = field(default_factory=dict)  # rank: nanoseconds before each step
    pause: dict = field(default_factory=dict)  # (rank, step): nanoseconds
    last_step: dict = field(default_factory=dict)  # rank: the last step that its trace holds
    first_step: dict = field(default_factory=dict)  # rank: the first
    clock_ahead: dict = field(default_factory=dict)  # host's number: nanoseconds

    def program(self, rank):
        host = rank // self.ranks_per_host
        return Program(
            TraceFile(EPOCH_NS + self.clock_ahead.get(host, 0)),
            pid=1000 + rank % self.ranks_per_host,
            uuid=f"GPU-{rank}",
            host=f"node{host}",
            rank=rank,
            run_id="job",
        )

    def run_step(self, programs, step, chance):
        for rank, program in programs.items():
            program.work(self.host_delay.get(rank, 0) + self.pause.get((rank, step), 0))
        for _ in range(self.layers):
            for rank, program in programs.items():
                scale = self.slower_gpu.get(rank, 1) * chance.gauss(1, self.noise)
                program.launch("layer(float*)", round(1 * MS * scale))
            for first in range(0, self.ranks, self.group_size) if self.group_size else []:
                meet([programs[rank] for rank in range(first, first + self.group_size)], ALL_GATHER)
        if self.collectives:
            meet(list(programs.values()), ALL_REDUCE)
        for program in programs.values():
            program.sync()
            for _ in range(self.fetches):
                program.launch("pick(float*)", 2 * US)
                program.copy("DtoH", 4, host="pageable")
                program.work(20 * US)

    def save(self, folder: Path) -> Path:
        folder.mkdir(parents=True, exist_ok=True)
        chance = random.Random(1)
        programs = {rank: self.program(rank) for rank in range(self.ranks)}
        for step in range(self.steps):
            for rank, program in programs.items():
                if step == self.first_step.get(rank):
                    program.forget_records()
            self.run_step(programs, step, chance)
            for rank, program in programs.items():
                if step == self.last_step.get(rank, self.steps - 1):
                    program.save(folder / f"trace.rank{rank}.db")
        return folder


def meet(programs, name):
    """A collective: it starts on each rank when that is ready, and ends on all together."""
    starts = [max(program.now + 6 * US, program.ready_at(LEGACY_STREAM, 0) + 1 * US) for program in programs]
    end = max(starts) + TRANSFER_NS
    for program, start in zip(programs, starts):
        program.launch(name, end - start)
