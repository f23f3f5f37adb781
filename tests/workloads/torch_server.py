"""A threaded server on loopback. Each request runs a small model eagerly, and then again as a graph.

torch_server.py FOLDER   writes its port to FOLDER/RANK.port, and serves until it gets /quit

An answer holds the request's number, its start and end on the wall clock, and its longest pause.
"""

import gc
import itertools
import json
import os
import queue
import sys
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import torch

WORKERS = 3
LAYERS = 4
WIDTH = 512


class Worker:
    def __init__(self) -> None:
        layers = [(torch.nn.Linear(WIDTH, WIDTH), torch.nn.GELU()) for _ in range(LAYERS)]
        self.model = torch.nn.Sequential(*itertools.chain(*layers)).cuda().requires_grad_(False)
        self.data = torch.randn(64, WIDTH, device="cuda")
        self.stream = torch.cuda.Stream()
        self.graph = torch.cuda.CUDAGraph()
        self.model(self.data)
        with torch.cuda.graph(self.graph), torch.cuda.nvtx.range("graphed"):
            self.result = self.model(self.data).sum()

    def answer(self, number: int) -> dict[str, int]:
        moments = [time.time_ns()]
        with torch.cuda.nvtx.range(f"request {number}"), torch.cuda.stream(self.stream):
            values = self.data
            for layer in self.model:
                values = layer(values)
                moments.append(time.time_ns())
            self.graph.replay()
            moments.append(time.time_ns())
            self.result.item()
        moments.append(time.time_ns())
        pause = max(later - earlier for earlier, later in itertools.pairwise(moments))
        return {"number": number, "start": moments[0], "end": moments[-1], "pause": pause}


idle: queue.SimpleQueue[Worker] = queue.SimpleQueue()
numbers = itertools.count(1)


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def setup(self) -> None:
        super().setup()
        self.worker = idle.get()

    def finish(self) -> None:
        idle.put(self.worker)
        super().finish()

    def do_GET(self) -> None:
        body = json.dumps(self.worker.answer(next(numbers))).encode()
        self.send_response_only(200)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)
        if self.path == "/quit":
            threading.Thread(target=self.server.shutdown).start()


if __name__ == "__main__":
    for _ in range(WORKERS):
        idle.put(Worker())
    # A collection would pass for a pause of the tracer's.
    gc.disable()
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        draft = Path(sys.argv[1]) / f"{os.environ.get('RANK', '0')}.draft"
        draft.write_text(str(server.server_port))
        draft.rename(draft.with_suffix(".port"))
        server.serve_forever(0.05)
