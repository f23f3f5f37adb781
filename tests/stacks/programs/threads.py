"""Runs stress.py on the stand-in, and ends while a thread is still calling: threads.py SECONDS"""

import sys
import threading
import time

import stress
from standin import allocate


def call_forever():
    while True:
        allocate()
        time.sleep(0.005)


threading.Thread(target=call_forever, daemon=True).start()
stress.run(allocate, float(sys.argv[1]))
