"""A jitted training step whose lines and name scopes are known."""

import jax
import jax.numpy as jnp
import numpy as np


def layer(x: jax.Array, weight: jax.Array) -> jax.Array:
    with jax.named_scope("mlp"):
        product = x @ weight
        return jnp.tanh(product)


def loss(weights: list[jax.Array], x: jax.Array) -> jax.Array:
    for weight in weights:
        x = layer(x, weight)
    return (x**2).mean()


@jax.jit
def step(weights: list[jax.Array], x: jax.Array) -> list[jax.Array]:
    slopes = jax.grad(loss)(weights, x)
    return [weight - 0.1 * slope for weight, slope in zip(weights, slopes, strict=True)]


if __name__ == "__main__":
    batch = jax.device_put(np.ones((4096, 2048), np.float32))
    state = [jax.device_put(np.full((2048, 2048), 1e-4, np.float32)) for _ in range(3)]
    for _ in range(30):
        state = jax.block_until_ready(step(state, batch))
