"""Fetches each element of an array on its own: planted_cupy.py [STEPS]"""

import sys

import cupy


def total_of(values):
    total = 0.0
    for index in range(values.size):
        total += values[index].get()  # here: get
    return total


def main(steps):
    values = cupy.arange(200, dtype=cupy.float32)
    for _ in range(steps):
        values = cupy.sqrt(values + 1)
        total_of(values)


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else 300)
