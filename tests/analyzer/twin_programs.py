"""Simulated slow programs with their fixed twins. Each takes a Program and whether it is the fixed one."""

from support.simulator import LEGACY_STREAM, MS, US

STEPS = 30


def round_trips(program, fixed):
    program.launch("advance", 200 * US)
    for _ in range(1 if fixed else 60):
        program.launch("pick", 2 * US)
        program.poll()
        program.copy("DtoH", 480 if fixed else 8, blocking=True)
        program.work(3 * US)


def handed_off_trips(program, fixed):
    program.launch("advance", 200 * US)
    for _ in range(1 if fixed else 40):
        program.launch("pick", 10 * US)
        program.poll(most=3)
        with program.thread(101):
            program.sync(stream=LEGACY_STREAM)
        program.copy("DtoH", 8, blocking=True)


def small_uploads(program, fixed):
    for _ in range(1 if fixed else 50):
        program.copy("HtoD", 800 if fixed else 16, host="pageable")
        program.sync(stream=LEGACY_STREAM)
        program.work(15 * US)
    program.launch("model", 300 * US)


def early_wait(program, fixed):
    program.launch("model", 3 * MS)
    if not fixed:
        program.copy("DtoH", 4, blocking=True)
    program.work(2 * MS)


def wait_after_backward_thread(program, fixed):
    program.launch("forward", 2 * MS)
    with program.thread(101):
        program.work(40 * US)
        program.launch("backward", 4 * MS)
    program.launch("update", 100 * US)
    if not fixed:
        program.sync()
    program.work(4 * MS)


def pageable_copy(program, fixed):
    program.launch("model", 3 * MS)
    program.copy("DtoH", 100_000, host="pinned" if fixed else "pageable")
    program.work(2 * MS)


def pageable_upload(program, fixed):
    program.copy("HtoD", 50_000_000, host="pinned" if fixed else "pageable")
    program.launch("model", 1 * MS)
    program.sync()


def freeing(program, fixed):
    if not fixed:
        program.call("cudaMalloc", 60 * US)
    program.launch("model", 2 * MS)
    if not fixed:
        program.barrier("cudaFree", 50 * US)
    program.work(1 * MS)


def pinning(program, fixed):
    if not fixed:
        program.call("cudaHostAlloc", 2 * MS)
    program.launch("model", 1 * MS)
    program.sync()
    if not fixed:
        program.call("cudaFreeHost", 1 * MS)


def tiny_launches(program, fixed):
    kernels = [(f"op{index % 7}", 2 * US) for index in range(100)]
    if fixed:
        program.launch_graph(kernels)
    for name, duration in [] if fixed else kernels:
        program.launch(name, duration)
        program.work(12 * US)
    program.sync()


def host_work(program, fixed):
    with program.range("load"):
        program.work(200 * US if fixed else 15 * MS)
    program.launch("model", 2 * MS)
    program.sync()


def recompiling(program, fixed):
    if not fixed:
        program.work(20 * MS)
        program.call("cuModuleLoadData", 1 * MS)
    program.launch("model", 2 * MS)
    program.sync()


def graph_rebuild(program, fixed):
    if not fixed:
        program.call("cudaStreamBeginCapture")
        for _ in range(40):
            program.call("cudaLaunchKernel", 3 * US)
        program.call("cudaStreamEndCapture", 10 * US)
        program.call("cudaGraphInstantiate", 400 * US)
    program.launch_graph([("layer", 10 * US)] * 40)
    program.sync()


def slow_call(program, fixed):
    if not fixed:
        program.call("cudaGetDeviceProperties", 900 * US)
    program.launch("model", 1 * MS)
    program.sync()


def serialized_streams(program, fixed):
    program.blocking_streams = True
    for stream in (20, 21, 22):
        program.launch("clear", 2 * US, stream=stream if fixed else LEGACY_STREAM, blocks=1)
        program.launch("solve", 2 * MS, stream=stream, blocks=16)
    program.sync()


def page_faults(program, fixed):
    start = program.now + 50 * US
    program.launch("stencil", 1 * MS if fixed else 5 * MS)
    if not fixed:
        program.file.add(
            "raw_unified_memory",
            process_id=program.process,
            start_ns=start,
            duration_ns=4 * MS,
            kind=4,
            amount=12,
        )
    program.sync()


TWINS = [
    (round_trips, "wait_bound", "round_trips"),
    (handed_off_trips, "wait_bound", "round_trips"),
    (small_uploads, "wait_bound", "round_trips"),
    (early_wait, "wait_bound", "early_wait"),
    (wait_after_backward_thread, "wait_bound", "early_wait"),
    (pageable_copy, "wait_bound", "pageable_copy"),
    (pageable_upload, "transfer_bound", "pageable_copy"),
    (freeing, "wait_bound", "allocation_churn"),
    (pinning, "driver_bound", "allocation_churn"),
    (tiny_launches, "launch_bound", "tiny_launches"),
    (host_work, "host_bound", "host_work"),
    (recompiling, "driver_bound", "repeated_setup"),
    (graph_rebuild, "driver_bound", "repeated_setup"),
    (slow_call, "driver_bound", "slow_call"),
    (serialized_streams, "gpu_bound", "serialized_streams"),
    (page_faults, "transfer_bound", "page_faults"),
]
