"""Stack samples and thread states for a simulated program, whose file must have version 2."""

from support.simulator import MS

STATES = ["running", "gil", "gc", "lock", "file", "socket", "sleep", "child"]


def sampled(program, state, frames, duration=10 * MS, tid=None, holder=None):
    """Samples a thread for the time to come. `frames` are (file, function, text), the outermost first."""
    thread = program.file.intern("raw_thread", process_id=program.process, tid=tid or program.tid)
    stack = None
    for file, function, line in frames:
        frame = program.file.intern(
            "raw_frame", language="python", file=file, function=function, line=7, source_line=line
        )
        stack = program.file.intern("raw_stack", caller_id=stack, frame_id=frame)
    holder_id = holder and program.file.intern("raw_thread", process_id=program.process, tid=holder)
    for time in range(program.now + MS, program.now + duration, 2 * MS):
        if stack:
            program.file.add(
                "raw_host_sample", thread_id=thread, time_ns=time, stack_id=stack, weight_ns=2 * MS
            )
        if state:
            program.file.add(
                "raw_thread_state",
                thread_id=thread,
                time_ns=time,
                weight_ns=2 * MS,
                state=STATES.index(state),
                holder_id=holder_id,
            )
