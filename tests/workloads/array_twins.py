"""CuPy and JAX programs whose GPU work is slow, and their fixed twins. twin_runner has the usage."""

import os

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


def jax_attention(fixed: bool) -> tuple[int, Step]:
    kind = "cudnn" if fixed else "xla"
    attend = jax.jit(lambda x: jax.nn.dot_product_attention(x, x, x, implementation=kind))
    unfinished[0] = jax.random.normal(jax.random.key(0), (4, 4096, 16, 64), "bfloat16")

    def step() -> None:
        unfinished[0] = attend(unfinished[0])

    return 20, step


if __name__ == "__main__":
    run_twins(
        [option_prices, spectrum_on_host, particles, jax_highest, jax_attention],
        wait_for_both,
        cupy.cuda.nvtx.RangePush,
        cupy.cuda.nvtx.RangePop,
    )
