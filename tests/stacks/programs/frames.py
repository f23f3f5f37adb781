"""Calls from every kind of Python frame, and two stretches outside CUDA."""

import asyncio
import threading
import time

from standin import allocate, launch, synchronize


class Model:
    def __init__(self):
        allocate()  # here: constructor


def generate():
    yield allocate()  # here: generator


async def coroutine():
    allocate()  # here: coroutine


def größe_数():
    sizes = [
        len("a call that is spread over lines"),
        allocate(),  # here: unicode
    ]
    return sizes


def recurse(depth):
    return recurse(depth - 1) if depth else allocate()  # here: deep


def on_thread():
    allocate()  # here: thread


def load():
    time.sleep(0.03)  # here: sleep
    deadline = time.monotonic() + 0.01
    return sum(1 for _ in iter(lambda: time.monotonic() < deadline, False))


def main():
    for _ in range(100):  # often enough for the interpreter to specialise the call
        Model()  # here: construct
    list(generate())
    asyncio.run(coroutine())
    größe_数()
    recurse(500)
    exec(compile("\n" * 70_000 + "allocate()", "<far>", "exec"))
    thread = threading.Thread(target=on_thread)
    thread.start()
    thread.join()
    for _ in range(10):
        launch(100_000)  # here: launch
        synchronize()
        load()


main()  # here: main
