"""CuPy and JAX programs that are slow, and their fixed twins. twin_runner has the usage."""

import gc
import itertools
import json
import os
import threading
import time

import cupy
import jax
import numpy
from twin_runner import Step, run_twins

os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"
PARTICLES = """
extern "C" __global__ void advance(float* state, int count, int by_field) {
  const long particle = blockIdx.x * blockDim.x + threadIdx.x;
  for (int field = 0; field < 32; ++field) {
    const long index = by_field ? field * (long)count + particle : particle * 32 + field;
    state[index] = state[index] * 0.99f + field;
  }
}"""
unfinished: list[object] = [None]


def wait_for_both() -> None:
    jax.block_until_ready(unfinished)
    cupy.cuda.Device().synchronize()


def option_prices(fixed: bool) -> tuple[int, Step]:
    def price(spot: cupy.ndarray, years: cupy.ndarray) -> cupy.ndarray:
        spread = 0.3 * cupy.sqrt(years)
        upper = (cupy.log(spot / 50) + 0.065 * years) / spread
        return spot * cupy.tanh(upper) - 50 * cupy.exp(-0.02 * years) * cupy.tanh(upper - spread)

    prices = cupy.fuse(price) if fixed else price
    spots, terms = (cupy.full(1 << 26, value, "float32") for value in (48, 2))
    return 30, lambda: prices(spots, terms)


def spectrum_on_host(fixed: bool) -> tuple[int, Step]:
    field = [(cupy if fixed else numpy).ones((2048, 2048), "complex64")]

    def step() -> None:
        evolved = cupy.fft.ifft2(cupy.fft.fft2(cupy.asarray(field[0])))
        field[0] = evolved if fixed else evolved.get()

    return 20, step


def particles(fixed: bool) -> tuple[int, Step]:
    count = 1 << 23
    state, advance = cupy.zeros(32 * count, "float32"), cupy.RawKernel(PARTICLES, "advance")
    return 20, lambda: advance((count // 256,), (256,), (state, numpy.int32(count), numpy.int32(fixed)))


def jax_highest(fixed: bool) -> tuple[int, Step]:
    precision = "default" if fixed else "highest"
    layer = jax.jit(lambda x, weight: jax.numpy.tanh(jax.numpy.dot(x, weight, precision=precision)))
    weight = jax.random.normal(jax.random.key(0), (4096, 4096)) / 64
    unfinished[0] = weight

    def step() -> None:
        unfinished[0] = layer(unfinished[0], weight)

    return 40, step


def jax_heat(fixed: bool) -> tuple[int, Step]:
    def diffuse(heat: jax.Array) -> jax.Array:
        around = sum(jax.numpy.roll(heat, shift, axis) for shift in (-1, 1) for axis in (0, 1))
        return jax.numpy.clip(heat + 0.1 * (around - 4 * heat), 0, 1) * jax.numpy.exp(-1e-3 * heat**2)

    advance = jax.jit(diffuse) if fixed else diffuse
    unfinished[0] = jax.numpy.ones((256, 256))

    def step() -> None:
        unfinished[0] = advance(unfinished[0])

    return 60, step


def smoothing() -> Step:
    field = cupy.ones(1 << 27, "float32")
    return lambda: float(cupy.sqrt(field, out=field)[0])


def kernel_source(fixed: bool) -> tuple[int, Step]:
    smooth, steps, values = smoothing(), itertools.count(os.getpid() * 100), cupy.ones(1024)

    def step() -> None:
        smooth()
        offset = 0 if fixed else next(steps) // 4
        cupy.ElementwiseKernel("float64 x", "float64 y", f"y = x + {offset}", "shift")(values)

    return 40, step


def growing_history(fixed: bool) -> tuple[int, Step]:
    smooth, history = smoothing(), [{"step": [index]} for index in range(400_000)]
    if fixed:
        gc.freeze()
        gc.set_threshold(10_000_000)

    def step() -> None:
        history.extend({"value": [value]} for value in [smooth()] * 6000)

    return 80, step


def busy_logger(fixed: bool) -> tuple[int, Step]:
    def write_logs() -> None:
        while True:
            json.dumps([{"index": index} for index in range(200)])

    if not fixed:
        threading.Thread(target=write_logs, name="logger", daemon=True).start()
    return 40, smoothing()


def shared_lock(fixed: bool) -> tuple[int, Step]:
    smooth, lock = smoothing(), threading.Lock()

    def upload_checkpoints() -> None:
        while True:
            with threading.Lock() if fixed else lock:
                time.sleep(0.02)
            time.sleep(0.005)

    def step() -> None:
        smooth()
        with lock:
            pass

    threading.Thread(target=upload_checkpoints, daemon=True).start()
    return 200, step


if __name__ == "__main__":
    run_twins(
        [
            option_prices,
            spectrum_on_host,
            particles,
            jax_highest,
            jax_heat,
            kernel_source,
            growing_history,
            busy_logger,
            shared_lock,
        ],
        wait_for_both,
        cupy.cuda.nvtx.RangePush,
        cupy.cuda.nvtx.RangePop,
    )
