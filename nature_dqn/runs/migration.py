"""Checkpoints of earlier format versions, brought up to date."""

from nature_dqn.arrays import StateDict
from nature_dqn.randomness import TorchRandom, stream


def from_version_1(state: StateDict) -> StateDict:
    """Version 1 had NumPy streams for sampling and acting. The 2015 stream takes over, from a new seed."""
    training = state["training"]
    seed = stream(state["settings"]["seed"], "migration", training["agent"]["steps"]).integers(2**32)
    training["rng"] = TorchRandom(int(seed)).state()
    state["platforms"][-1]["platform"]["random stream"] = "NumPy's"

    agent, previous = training["agent"], training["agent"]["previous"]
    replay = {name: agent[name] for name in ("memory", "sampler", "validation")} | {
        "drawn": _minibatches(agent["minibatches"], state["settings"]["batch_size"]),
        "choice": previous and [previous[name] for name in ("observation", "action", "end")],
        "reward_scale": agent["largest_reward"],
    }
    training["agent"] = agent | {"actor": agent["history"], "replay": replay}
    training["statistics"] = training.pop("tally")
    return state | {"callbacks": []}


def _minibatches(stored: StateDict, size: int) -> list[StateDict]:
    """Version 1 kept the drawn transitions in lots of one or two minibatches, of which `used` were gone."""
    shared = "stream", "frame_count", "frame_shape"
    return [
        {name: value if name in shared else value[start : start + size] for name, value in lot.items()}
        for lot in stored["lots"].values()
        for start in range(0, len(lot["ids"]), size)
    ][stored["used"] :]
