"""Ranks that sum their results through the host. The last one parses its input slowly, unless given `fixed`."""

import json
import sys

import cupy
import numpy
from mpi4py import MPI

world = MPI.COMM_WORLD
is_slow = world.rank == world.size - 1 and sys.argv[1:] != ["fixed"]
text = json.dumps(list(range(400_000 if is_slow else 100)))
field = cupy.ones(1 << 24, "float32")
total = numpy.zeros(1, "float32")


def read_input() -> int:
    return len(json.loads(text))


for _ in range(40):
    field *= 1 / read_input()
    world.Allreduce(field.sum(keepdims=True).get(), total)
