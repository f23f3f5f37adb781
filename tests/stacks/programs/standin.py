"""The stand-in's calls. ctypes releases the GIL around each, as frameworks do."""

import ctypes
import functools
import os

driver = ctypes.CDLL(os.environ["STANDIN_DRIVER"])
driver.standinCall.argtypes = [ctypes.c_char_p, ctypes.c_int64, ctypes.c_uint32]
driver.standinLaunchKernel.argtypes = [ctypes.c_char_p, ctypes.c_int64]

launch = functools.partial(driver.standinLaunchKernel, b"work")
synchronize = driver.standinDeviceSynchronize
allocate = functools.partial(driver.standinCall, b"cudaMalloc", 0, 0)
