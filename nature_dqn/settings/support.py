"""The returns that a categorical head can express. A Q-value can never leave that range."""

import math

from nature_dqn.errors import InputError

from .resolve import DEFAULTS, Layer


def has_usual_support(values: Layer) -> bool:
    """Bellemare et al. chose ±10 for Atari's sparse rewards, clamped to ±1."""
    values = DEFAULTS | values
    return not values["env"] and values["min_reward"] >= -1 and values["max_reward"] <= 1


def with_support(values: Layer, choices: Layer) -> Layer:
    """Return the values with `v_min` and `v_max`, if those have to be derived."""
    given = {name: values[name] for name in ("v_min", "v_max") if name in choices}
    if not values.get("distributional") or has_usual_support(values) or len(given) == 2:
        return values
    lowest, highest = _possible_returns(DEFAULTS | values)
    # One bound that is given says how large returns are, on either side.
    if math.isinf(lowest) and given.get("v_max", 0) > 0:
        lowest = -given["v_max"]
    if math.isinf(highest) and given.get("v_min", 0) < 0:
        highest = -given["v_min"]
    support = {"v_min": lowest, "v_max": highest} | given
    if not all(map(math.isfinite, support.values())):
        raise InputError(
            "distributional needs --v-min and --v-max here, the lowest and highest discounted return: the "
            "usual ±10 is for rewards that are clamped to ±1, and Q could never leave it. A reward of 1 at "
            "every step gives 0 to 100 at a discount of 0.99. --quantiles needs no range."
        )
    return values | support


def _possible_returns(values: Layer) -> tuple[float, float]:
    if values["reward_rule"] or values["discount"] == 1:
        return -math.inf, math.inf
    horizon = 1 / (1 - values["discount"])
    lowest = min(values["min_reward"], 0) * horizon
    highest = max(values["max_reward"], 0) * horizon
    return round(lowest, 6), round(highest, 6)
