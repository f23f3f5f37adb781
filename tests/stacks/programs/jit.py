"""Calls from generated x86-64 code that is described as a runtime would: jit.py map|dump"""

import ctypes
import mmap
import os
import struct
import sys

from standin import driver

target = ctypes.cast(driver.standinDeviceSynchronize, ctypes.c_void_p).value
# push rax; mov rax, target; call rax; pop rax; ret
code = b"\x50\x48\xb8" + struct.pack("<Q", target) + b"\xff\xd0\x58\xc3"
memory = mmap.mmap(-1, 4096, prot=mmap.PROT_READ | mmap.PROT_WRITE | mmap.PROT_EXEC)
memory.write(code)
start = ctypes.addressof(ctypes.c_char.from_buffer(memory))
pid = os.getpid()


def record(kind, body):
    return struct.pack("<IIQ", kind, 16 + len(body), 0) + body


if sys.argv[1] == "map":
    path = f"/tmp/perf-{pid}.map"
    with open(path, "x") as file:
        file.write(f"{start:x} 40 replaced\nnot a line\n{start:x} {len(code):x} solve step\n1 1 other\n")
else:
    path = f"jit-{pid}.dump"
    lines = b"".join(
        struct.pack("<Qii", start + 0x40 + offset, line, 0) + b"/models/heat.jl\0"
        for offset, line in [(0, 10), (11, 12), (13, 13)]
    )
    load = struct.pack("<IIQQQQ", pid, pid, start, start, len(code), 0) + b"solve step\0" + code
    with open(path, "x+b") as file:
        file.write(struct.pack("<IIIIIIQQ", 0x4A695444, 1, 40, 62, 0, pid, 0, 0))
        file.write(record(2, struct.pack("<QQ", start, 3) + lines) + record(0, load) + b"\0\0\0")
        file.flush()
        marker = mmap.mmap(file.fileno(), 0)
        ctypes.pythonapi.Py_IncRef(ctypes.py_object(marker))  # runtimes keep it mapped until the end

print(path)
ctypes.CFUNCTYPE(None)(start)()
