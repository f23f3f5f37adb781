"""A small model of a host and its GPUs that writes what it does as a trace.

Tests describe a program; the model works out when its work runs. Times are nanoseconds.

    program = Program()
    for _ in range(20):
        with program.range("step"):
            program.launch("scale", 2 * MS)
            program.sync()
            program.work(1 * MS)
    path = program.save(tmp_path / "trace.db")
"""

from contextlib import contextmanager

from support.trace_file import TraceFile

US = 1_000
MS = 1_000_000

LEGACY_STREAM = 7
QUEUE_DEPTH = 1024
DIRECTIONS = {"HtoD": 1, "DtoH": 2, "DtoD": 8, "PtoP": 10}
MEMORY_KINDS = {"pageable": 1, "pinned": 2, "device": 3, "managed": 5}


class Program:
    """One process. Several can share a `file`. Other keywords are columns of raw_process."""

    def __init__(self, file=None, pid=100, uuid=None, blocking_streams=False, **process):
        self.file = file or TraceFile()
        self.process = self.file.add(
            "raw_process", pid=pid, **{"source": "gpuinject", "complete": 1, **process}
        )
        self.pid = pid
        self.uuid = uuid or f"GPU-{pid}"
        self.blocking_streams = blocking_streams
        self.now = 1 * MS
        self.tid = pid
        self.correlation = 0
        self.stream_ends = {}
        self.ends = []

    @property
    def end(self):
        """When all that has been asked for is done."""
        return max([self.now, *self.stream_ends.values()])

    def save(self, path):
        return self.file.save(path)

    def forget_records(self):
        """The trace begins here."""
        for table in ("raw_call", "raw_kernel", "raw_memcpy", "raw_sync", "raw_range"):
            self.file.rows[table].clear()

    def on_another_host(self):
        """Makes it another process than that of a program with the same pid."""
        for process in self.file.rows["raw_process"]:
            process["host"] = "another-host"
        return self

    def thread_id(self):
        return self.file.intern("raw_thread", process_id=self.process, tid=self.tid)

    def stream_id(self, stream, device=0):
        self.file.intern(
            "raw_device",
            process_id=self.process,
            device=device,
            name="Test GPU",
            uuid=f"{self.uuid}-{device}",
            compute_major=9,
            compute_minor=0,
            multiprocessors=132,
            max_warps_per_sm=64,
            max_blocks_per_sm=32,
            registers_per_sm=65536,
            shared_bytes_per_sm=233472,
        )
        context = self.file.intern("raw_context", process_id=self.process, context=device + 1, device=device)
        kind = 3 if stream == LEGACY_STREAM else 1 if self.blocking_streams else 2
        return self.file.intern("raw_stream", context_id=context, stream=stream, kind=kind)

    def work(self, duration):
        """Host work outside CUDA."""
        self.now += duration

    def call(self, name, duration=1 * US, result=0):
        """Any call; returns its correlation id."""
        self.correlation += 1
        name_id = self.file.intern("raw_string", text=name)
        site = self.file.intern("raw_site", thread_id=self.thread_id(), name_id=name_id, result=result)
        self.file.add(
            "raw_call", site_id=site, start_ns=self.now, duration_ns=duration, correlation_id=self.correlation
        )
        self.now += duration + 200
        return self.correlation

    def ready_at(self, stream, device):
        ends = [self.stream_ends.get((device, stream), 0)]
        if self.blocking_streams:
            ends += [end for (_, other), end in self.stream_ends.items() if LEGACY_STREAM in (stream, other)]
        return max(ends)

    def enqueue(self, table, duration, stream, device, submitted, spacing=1 * US, **columns):
        """Queues GPU work for the call about to be made, and returns when it ends."""
        start = max(submitted + 2 * US, self.ready_at(stream, device) + spacing)
        self.file.add(
            table,
            stream_id=self.stream_id(stream, device),
            start_ns=start,
            duration_ns=duration,
            correlation_id=self.correlation + 1,
            **columns,
        )
        self.stream_ends[device, stream] = start + duration
        self.ends.append(start + duration)
        return start + duration

    def config_id(self, name, blocks=1056, threads=256, registers=32, shared=0, local=0):
        return self.file.intern(
            "raw_launch_config",
            name_id=self.file.intern("raw_kernel_name", name=name),
            grid_x=blocks,
            grid_y=1,
            grid_z=1,
            block_x=threads,
            block_y=1,
            block_z=1,
            registers=registers,
            static_shared_bytes=shared,
            dynamic_shared_bytes=0,
            local_bytes=local,
        )

    def launch(self, name, duration, stream=LEGACY_STREAM, device=0, call_time=4 * US, **config):
        room_at = self.ends[-QUEUE_DEPTH] if len(self.ends) >= QUEUE_DEPTH else 0
        returns = max(self.now, room_at) + call_time
        self.enqueue(
            "raw_kernel", duration, stream, device, returns, config_id=self.config_id(name, **config)
        )
        return self.call("cudaLaunchKernel", returns - self.now)

    def launch_graph(self, kernels, stream=LEGACY_STREAM):
        """`kernels` are pairs of a name and a duration."""
        for node, (name, duration) in enumerate(kernels, 1):
            self.enqueue(
                "raw_kernel",
                duration,
                stream,
                0,
                self.now + 8 * US,
                spacing=300,
                config_id=self.config_id(name),
                graph=1,
                graph_node=node,
            )
        return self.call("cudaGraphLaunch", 8 * US)

    def copy(self, direction, size, host="pinned", blocking=False, stream=LEGACY_STREAM, device=0):
        kinds = [MEMORY_KINDS[host if side == "H" else "device"] for side in (direction[0], direction[-1])]
        duration = 1500 + size // (10 if host == "pageable" else 50)
        end = self.enqueue(
            "raw_memcpy",
            duration,
            stream,
            device,
            self.now + 2 * US,
            bytes=size,
            direction=DIRECTIONS[direction],
            src_kind=kinds[0],
            dst_kind=kinds[1],
        )
        waits = blocking or (host == "pageable" and (direction == "DtoH" or size > 65536))
        return self.call(
            "cudaMemcpy" if blocking else "cudaMemcpyAsync", end - self.now + 3 * US if waits else 3 * US
        )

    def sync(self, stream=None, device=0):
        """Waits for a stream or, without one, for everything."""
        done = self.end if stream is None else max(self.now, self.ready_at(stream, device))
        self.file.add(
            "raw_sync",
            stream_id=self.stream_id(stream, device),
            start_ns=self.now,
            duration_ns=done - self.now,
            correlation_id=self.correlation + 1,
            kind=4 if stream is None else 3,
        )
        return self.call(
            "cudaDeviceSynchronize" if stream is None else "cudaStreamSynchronize", done - self.now + 2 * US
        )

    def wait_for_stream(self, stream, other):
        """Holds `stream` behind what is queued on `other`, through an event."""
        event = self.call("cudaEventRecord")
        self.file.add("raw_event_record", stream_id=self.stream_id(other), correlation_id=event, event=event)
        waiter = self.call("cudaStreamWaitEvent")
        self.file.add(
            "raw_sync", stream_id=self.stream_id(stream), correlation_id=waiter, kind=2, event=event
        )
        self.stream_ends[0, stream] = max(self.ready_at(stream, 0), self.ready_at(other, 0))

    def poll(self, most=1_000_000):
        """Polls until everything is done, or `most` times. Returns whether it is done."""
        for _ in range(most):
            done = self.now >= self.end
            self.call("cuStreamQuery", 800, result=0 if done else 600)
            if done:
                return True
        return False

    def barrier(self, name, own_time):
        """A call such as cudaFree, which waits for everything and then does its own work."""
        return self.call(name, self.end - self.now + own_time)

    @contextmanager
    def thread(self, tid):
        """Makes calls on another thread, while this one sleeps."""
        own, self.tid = self.tid, tid
        self.work(10 * US)
        yield
        self.work(10 * US)
        self.tid = own

    @contextmanager
    def range(self, name, kind=0):
        """`kind` 1 is a range that is started and ended, not pushed."""
        start = self.now
        yield
        name_id = self.file.intern("raw_string", text=name)
        label = self.file.intern("raw_label", thread_id=self.thread_id(), kind=kind, name_id=name_id)
        self.file.add("raw_range", label_id=label, start_ns=start, duration_ns=self.now - start)
        self.now += 100
