"""Records updates made by rlax and optax: `python record.py`, in this folder. It imports nothing of ours."""

import jax
import jax.numpy as jnp
import numpy as np
import optax
import rlax

jax.config.update("jax_enable_x64", True)

UPDATES = 10
ACTIONS = 6
UNITS = 8
CONVOLUTIONS = {"conv1": ((4, 4, 8, 8), 4), "conv2": ((4, 4, 4, 4), 2), "conv3": ((2, 4, 3, 3), 1)}
FEATURES = 2 * 7 * 7
GAIN = 4  # on the initial weights, so that errors and gradients reach their bounds
SUPPORT = jnp.linspace(-10, 10, 51)
LEVELS = (jnp.arange(201) + 0.5) / 201

BATCH = np.load("../torch7/update.npz")
STATES, NEXT_STATES = BATCH["frames"][:, :4] / 255, BATCH["frames"][:, 1:] / 255
TAKEN = BATCH["actions"].astype(int)
REWARDS = BATCH["rewards"].astype(float)
GOES_ON = 1.0 - BATCH["terminals"]


def stored_exactly(values):
    """Round to half precision, which halves the file."""
    return np.asarray(values, np.float16).astype(float)


def initial_weights(dense_shapes, noisy, rng):
    weights = {}
    for name, shape in ({name: shape for name, (shape, _) in CONVOLUTIONS.items()} | dense_shapes).items():
        bound = 1 / np.sqrt(np.prod(shape[1:]))
        for role, size, gain in (("weight", shape, GAIN), ("bias", shape[:1], 1)):
            weights[f"{name}.{role}"] = stored_exactly(gain * rng.uniform(-bound, bound, size))
            if noisy and name in dense_shapes:
                weights[f"{name}.{role}_sigma"] = stored_exactly(rng.uniform(0, bound, size))
    return weights


def drawn_noise(dense_shapes, rng):
    noise = {}
    for name, (outputs, inputs) in dense_shapes.items():
        for side, count in (("inputs", inputs), ("outputs", outputs)):
            gaussian = rng.normal(size=count)
            noise[f"{name}.{side}"] = stored_exactly(np.sign(gaussian) * np.sqrt(np.abs(gaussian)))
    return noise


def network(weights, noise, x):
    """Return (N, actions, atoms)."""

    def dense(name, x):
        mean = x @ weights[f"{name}.weight"].T + weights[f"{name}.bias"]
        if not noise:
            return mean
        spread = (x * noise[f"{name}.inputs"]) @ weights[f"{name}.weight_sigma"].T
        return mean + (spread + weights[f"{name}.bias_sigma"]) * noise[f"{name}.outputs"]

    for name, (_, stride) in CONVOLUTIONS.items():
        x = jax.lax.conv(x, weights[f"{name}.weight"], (stride, stride), "VALID")
        x = jax.nn.relu(x + weights[f"{name}.bias"][:, None, None])
    x = jax.nn.relu(dense("ip1", x.reshape(len(x), -1)))
    if "q_values.weight" in weights:
        return dense("q_values", x).reshape(len(x), ACTIONS, -1)
    value = dense("value", x[:, :UNITS])[:, None]
    advantage = dense("advantage", x[:, UNITS:]).reshape(len(x), ACTIONS, -1)
    return value + advantage - advantage.mean(axis=1, keepdims=True)


# Each of these takes one transition, and returns its loss and the error that gives its priority.


def prioritized(outputs, action, reward, goes_on, next_outputs, next_target):
    q, next_q, next_target_q = outputs[:, 0], next_outputs[:, 0], next_target[:, 0]
    error = rlax.double_q_learning(q, action, reward, 0.99 * goes_on, next_target_q, next_q)
    return rlax.l2_loss(rlax.clip_gradient(error, -1 / 32, 1 / 32)), jnp.abs(error)


def c51(outputs, action, reward, goes_on, next_outputs, next_target):
    loss = rlax.categorical_q_learning(SUPPORT, outputs, action, reward, 0.99 * goes_on, SUPPORT, next_target)
    return loss, loss


def qr_dqn(outputs, action, reward, goes_on, next_outputs, next_target):
    later = next_target.T
    loss = rlax.quantile_q_learning(outputs.T, LEVELS, action, reward, 0.99 * goes_on, later, later, 1.0)
    return loss, loss


def rainbow(outputs, action, reward, goes_on, next_outputs, next_target):
    next_q = jax.nn.softmax(next_outputs) @ SUPPORT
    loss = rlax.categorical_double_q_learning(
        SUPPORT, outputs, action, reward, 0.99**3 * goes_on, SUPPORT, next_target, next_q
    )
    return loss, loss


def clipped_adam(rate, epsilon):
    return optax.chain(optax.clip_by_global_norm(10), optax.adam(rate, eps=epsilon))


def one_stream(atoms):
    return {"ip1": (UNITS, FEATURES), "q_values": (ACTIONS * atoms, UNITS)}


def record(name, transition_loss, optimizer, dense_shapes, weighted=False, noisy=False):
    rng = np.random.RandomState(1)
    start = initial_weights(dense_shapes, noisy, rng)
    target = initial_weights(dense_shapes, noisy, rng)
    noises = [
        [drawn_noise(dense_shapes, rng) if noisy else {} for _ in range(UPDATES)]
        for _ in ("online", "target")
    ]
    importance = rng.uniform(0.2 if weighted else 1, 1, (UPDATES, len(TAKEN)))
    importance[2::3] /= 512  # clipping hides a gradient's scale, so some must be within the bound
    importance = stored_exactly(importance)

    def batch_loss(weights, noise, target_noise, importance):
        outputs = network(weights, noise, STATES)
        later = network(weights, noise, NEXT_STATES), network(target, target_noise, NEXT_STATES)
        losses, errors = jax.vmap(transition_loss)(outputs, TAKEN, REWARDS, GOES_ON, *later)
        return jnp.mean(importance * losses), errors

    gradient_of = jax.jit(jax.grad(batch_loss, has_aux=True))
    weights = start
    state = optimizer.init(weights)
    all_errors = []
    for inputs in zip(*noises, importance, strict=True):
        gradient, errors = gradient_of(weights, *inputs)
        steps, state = optimizer.update(gradient, state)
        weights = optax.apply_updates(weights, steps)
        all_errors.append(errors)

    arrays = {"importance": np.float16(importance), "errors": np.float32(all_errors)}
    for key in start:
        arrays[f"online/{key}"] = np.float16(start[key])
        arrays[f"target/{key}"] = np.float16(target[key])
        arrays[f"change/{key}"] = np.float32(weights[key] - start[key])
    for net, draws in zip(("online", "target"), noises, strict=True):
        arrays |= {f"{net} noise/{key}": np.float16([draw[key] for draw in draws]) for key in draws[0]}
    np.savez_compressed(f"{name}.npz", **arrays)


rmsprop = optax.rmsprop(0.00025 / 4, decay=0.95, eps=0.01 / 32**2 / 4**2, centered=True)
two_streams = {"ip1": (2 * UNITS, FEATURES), "value": (51, UNITS), "advantage": (ACTIONS * 51, UNITS)}
record("prioritized", prioritized, rmsprop, one_stream(1), weighted=True)
record("c51", c51, clipped_adam(0.00025, 0.01 / 32), one_stream(51))
record("qr-dqn", qr_dqn, clipped_adam(0.00005, 0.01 / 32), one_stream(201))
record("rainbow", rainbow, clipped_adam(0.00025 / 4, 0.005 / 32), two_streams, weighted=True, noisy=True)
