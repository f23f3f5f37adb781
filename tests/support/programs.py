"""Simulated programs that several tests of comparing and viewing share."""

from contextlib import nullcontext

from support.simulator import MS, US, Program

HOSTILE_NAMES = [
    b"</script><script>window.attacked=1</script><!--",
    b'<img src=x onerror="window.attacked=1">',
    b'=1+1,"quoted";\'',
    b"@SUM(A1) {{nonce}} {{data}}",
    b"\x1b[31mred\x1b]0;title\x07\r\nnext\xc2\x9b2J",
    b"bad\xff\xfe\xc0\x80 cut\xe2\x82",
    "\u202eright to left\u2028 漢字漢字 🙂 e\u0301".encode(),
    b"long" + b"<&>" * 4000,
]


def training(
    steps=20, kernel=2 * MS, host=1 * MS, name="gemm", marked=True, start_up=0, jitter=None, **config
):
    """Each step prepares on the host, runs two kernels and waits."""
    program = Program(command="train")
    program.call("cuInit", 1 * US + start_up)
    for _ in range(steps):
        with program.range("step") if marked else nullcontext():
            with program.range("prepare") if marked else nullcontext():
                program.work(host)
            program.launch(name, kernel + (jitter() if jitter else 0), **config)
            program.launch("relu", 100 * US)
            program.sync()
    return program


def round_trips(steps=10, trips=100):
    program = Program(command="evaluate")
    for step in range(steps):
        with program.range("step"):
            program.file.add(
                "raw_allocation",
                process_id=program.process,
                time_ns=program.now,
                is_free=0,
                memory_kind=3,
                device=0,
                address=4096 * (step + 1),
                bytes=1_000_000,
            )
            program.launch("prepare", 200 * US)
            for _ in range(trips):
                program.launch("getindex", 3 * US, blocks=1)
                program.copy("DtoH", 8, blocking=True)
    return program


def hostile():
    """Every kind of name that a trace holds is one of HOSTILE_NAMES."""
    everything = b" ".join(HOSTILE_NAMES[:-1])
    program = Program(command=everything, host=everything)
    for _ in range(4):
        with program.range(b"step " + everything):
            for name in HOSTILE_NAMES:
                with program.range(name):
                    program.call(name)
                    program.launch(name, 50 * US)
                    program.sync()
                    program.work(1 * MS)
    for table in ("raw_thread", "raw_device", "raw_stream"):
        for row in program.file.rows[table]:
            row["name"] = everything
    program.file.add("raw_note", process_id=program.process, code="note", message=everything)
    return program
