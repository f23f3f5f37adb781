"""32 threads call CUDA while code comes and goes, garbage is collected and the process forks.

stress.py SECONDS runs on PyTorch; other programs pass their own call to run().
"""

import gc
import itertools
import os
import sys
import threading
import time
import warnings

THREADS = 32
PROCESS = os.getpid()


class Garbage:
    """Calls CUDA from within a collection, on whichever thread that happens."""

    def __init__(self, call, deadline):
        self.call, self.deadline, self.cycle = call, deadline, self

    def __del__(self):
        # A forked child may collect too, and must not use its parent's CUDA. And 32 threads make garbage faster
        # than one collects it, so working off the backlog would outlast the run.
        if os.getpid() == PROCESS and time.monotonic() < self.deadline:
            self.call()


def descend(call, depth):
    if depth == 0:
        yield call()  # here: stress
    else:
        yield from descend(call, depth - 1)


def work(call, deadline, rounds):
    for number in itertools.count():
        list(descend(call, number % 40))
        exec(compile("\n" * (number % 7) + "call()", f"<made {number % 7}>", "exec"), {"call": call})
        Garbage(call, deadline)
        if number % 10 == 0:
            time.sleep(0.02)
        if time.monotonic() > deadline:
            rounds.append(number)
            return


def fork_and_wait():
    child = os.fork()
    if child == 0:
        os._exit(0)
    assert os.waitpid(child, 0)[1] == 0


def run(call, seconds):
    warnings.simplefilter("ignore", DeprecationWarning)
    deadline, rounds, forks = time.monotonic() + seconds, [], 0
    workers = [threading.Thread(target=work, args=(call, deadline, rounds)) for _ in range(THREADS)]
    for worker in workers:
        worker.start()
    while time.monotonic() < deadline:
        brief = threading.Thread(target=call)
        brief.start()
        gc.collect()
        fork_and_wait()
        forks += 1
        brief.join()
        time.sleep(0.02)  # or collecting would hold the GIL nearly all the time
    for worker in workers:
        worker.join()
    gc.collect()
    assert len(rounds) == THREADS
    print(f"{sum(rounds)} rounds, {forks} forks")


if __name__ == "__main__":
    import torch

    weights = torch.ones(64, device="cuda", requires_grad=True)
    gc.freeze()  # or each collection is spent on PyTorch's own objects
    run(lambda: torch.autograd.grad(weights.square().sum(), weights)[0][0].item(), float(sys.argv[1]))
