"""A linear state-space model from jax-sysid, then the same with a small network in each of its maps."""

import contextlib
import json
import sys
import time

import jax
import jax.numpy as jnp
import numpy as np
from jax_sysid.models import LinearModel, Model
from scipy.optimize import least_squares

jax.config.update("jax_enable_x64", True)
MOST_ROWS, UNITS, ADAM_STEPS, LBFGS_STEPS = 20_000, 16, 200, 5000


def read(path: str) -> np.ndarray:
    table = np.genfromtxt(path, delimiter=",", names=True)
    return np.column_stack([table["u"], table["y"]])


def mapped(
    x: jax.Array, u: jax.Array, linear: jax.Array, inner: jax.Array, bias: jax.Array, outer: jax.Array
) -> jax.Array:
    both = jnp.concatenate([x, u])
    return linear @ both + outer @ jax.nn.gelu(inner @ both + bias)


def fitted(train: np.ndarray, states: int) -> Model:
    u, y, random = train[:, :1], train[:, 1:], np.random.default_rng(0)
    linear = LinearModel(states, 1, 1, feedthrough=False)
    linear.loss(rho_x0=1e-8, rho_th=1e-8)
    linear.optimization(adam_epochs=ADAM_STEPS, lbfgs_epochs=LBFGS_STEPS, iprint=-1)
    linear.fit(y, u)
    a, b, c, d = linear.ssdata()
    parameters = []
    for matrix in (np.hstack([a, b]), np.hstack([c, d])):
        inner, bias = random.normal(0, 0.3, (UNITS, states + 1)), random.normal(0, 0.3, UNITS)
        parameters += [matrix, inner, bias, random.normal(0, 1e-3, (len(matrix), UNITS))]
    model = Model(
        states,
        1,
        1,
        state_fcn=jax.jit(lambda x, u, p: mapped(x, u, *p[:4])),
        output_fcn=jax.jit(lambda x, u, p: mapped(x, u, *p[4:])),
    )
    model.init(params=parameters)
    model.loss(rho_x0=1e-9, rho_th=1e-9)
    model.optimization(adam_epochs=ADAM_STEPS, lbfgs_epochs=LBFGS_STEPS, iprint=-1)
    model.fit(y, u)
    return model


def free_run_error(model: Model, train: np.ndarray, test: np.ndarray, start: int) -> float:
    """The start is fitted to the first rows, with the training run's states as its prior, from the best of 100."""
    outputs, states = map(np.asarray, model.predict(model.x0, train[:, :1]))
    noise, mean = np.std(outputs - train[:, 1:]), states.mean(axis=0)
    whitening = np.linalg.inv(np.linalg.cholesky(np.cov(states.T)))

    def misses(state: np.ndarray) -> np.ndarray:
        simulated = np.asarray(model.predict(state, test[:start, :1])[0])[:, 0]
        return np.append((simulated - test[:start, 1]) / noise, whitening @ (state - mean))

    first = min(states[:: len(states) // 100], key=lambda state: np.sum(misses(state) ** 2))
    simulated = np.asarray(model.predict(least_squares(misses, first).x, test[:, :1])[0])[:, 0]
    return float(np.sqrt(np.mean((simulated - test[:, 1])[start:] ** 2)))


question = json.load(sys.stdin)
train, test = read(question["train"]), read(question["test"])
# The rows about the largest swing, since a record may begin at rest.
first = min(max(int(np.abs(train[:, 1]).argmax()) - MOST_ROWS // 2, 0), max(len(train) - MOST_ROWS, 0))
train = train[first : first + MOST_ROWS]
origin, unit = train.mean(axis=0), train.std(axis=0)
with contextlib.redirect_stdout(sys.stderr):
    began = time.process_time()
    model = fitted((train - origin) / unit, question["states"])
    seconds = time.process_time() - began
    error = unit[1] * free_run_error(model, (train - origin) / unit, (test - origin) / unit, question["start"])
print(json.dumps({"rmse": error, "seconds": seconds}))
