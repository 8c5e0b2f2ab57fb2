"""A jitted training step, which XLA autotunes and then replays as a command buffer."""

import jax
import jax.numpy as jnp


def loss(layers, x):
    for weights in layers:
        x = jax.nn.standardize(jnp.tanh(x @ weights))
    return jnp.mean(jax.nn.softmax(x) ** 2)


@jax.jit
def step(layers, x):
    gradients = jax.grad(loss)(layers, x)
    return [weights - 0.1 * gradient for weights, gradient in zip(layers, gradients, strict=True)]


assert jax.default_backend() == "gpu"
x, *layers = (jax.random.normal(key, (128, 128)) for key in jax.random.split(jax.random.key(0), 4))
for _ in range(20):
    layers = step(layers, x)
assert jnp.isfinite(jax.block_until_ready(layers)[0]).all()
