"""Spends time between launches in each of a thread's states, in a function named for it."""

import gc
import socket
import subprocess
import threading
import time

import standin

SECONDS = 0.15


def spin():
    end = time.monotonic() + SECONDS
    while time.monotonic() < end:  # spin
        pass


def running():
    spin()


def sleep():
    time.sleep(SECONDS)


def lock():
    threading.Event().wait(SECONDS)


def socket_():
    near, _far = socket.socketpair()
    near.settimeout(SECONDS)
    try:
        near.recv(1)
    except OSError:
        near.close()


def child():
    subprocess.run(["sleep", str(SECONDS)], check=True)


def gc_():
    end = time.monotonic() + SECONDS
    while time.monotonic() < end:
        gc.collect()


class Hog(threading.Thread):
    def __init__(self):
        self.topic = "not its name"
        super().__init__(name="hög", target=spin)


def gil():
    hog = Hog()
    hog.start()
    while hog.is_alive():
        standin.launch(1000)


def feed():
    standin.launch(1000)
    time.sleep(SECONDS)


heap = [[] for _ in range(300_000)]
standin.launch(1000)
for state in (running, sleep, lock, socket_, child, gc_, gil):
    standin.launch(1000)
    state()
    standin.launch(1000)
feeder = threading.Thread(target=feed, name="feeder")
vars(feeder)  # its attributes move into a dictionary
feeder.start()
feeder.join()
