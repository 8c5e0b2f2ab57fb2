"""Trains a small Flax model, with JAX's own log of its compiles."""

import jax
import jax.numpy as jnp
from flax import linen

model = linen.Sequential([linen.Dense(512), linen.gelu, linen.Dense(10)])
weights = model.init(jax.random.key(0), jnp.ones((64, 256)))


@jax.jit
def step(weights, batch):
    gradients = jax.grad(lambda weights: model.apply(weights, batch).var())(weights)
    return jax.tree.map(lambda weight, gradient: weight - 0.1 * gradient, weights, gradients)


with jax.log_compiles():
    for number in range(10):
        with jax.profiler.StepTraceAnnotation("train", step_num=number):
            weights = jax.block_until_ready(step(weights, jnp.ones((64, 256))))
