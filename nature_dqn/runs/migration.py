"""Checkpoints of earlier format versions, brought up to date."""

from dataclasses import asdict

from nature_dqn.arrays import StateDict
from nature_dqn.randomness import TorchRandom, stream
from nature_dqn.settings import released


def from_version_1(state: StateDict) -> StateDict:
    """Version 1 had NumPy streams for sampling and acting. The 2015 stream takes over, from a new seed."""
    training = state["training"]
    seed = stream(state["settings"]["seed"], "migration", training["agent"]["steps"]).integers(2**32)
    training["rng"] = TorchRandom(int(seed)).state()
    state["platforms"][-1]["platform"]["random stream"] = "NumPy's"

    agent = training["agent"]
    previous = agent["previous"]
    replay = {name: agent[name] for name in ("memory", "sampler", "validation")} | {
        "drawn": _minibatches(agent["minibatches"], state["settings"]["batch_size"]),
        "choice": previous and [previous[name] for name in ("observation", "action", "end")],
        "reward_scale": agent["largest_reward"],
    }
    training["agent"] = agent | {"actor": agent["history"], "replay": replay}
    training["statistics"] = training.pop("tally")
    return state | {"callbacks": []}


def from_version_2(state: StateDict) -> StateDict:
    """Version 2 had no record and no masks, and no part had a state."""
    settings = released.completed(state["settings"] | {"callbacks": state["callbacks"]})
    state["settings"] = asdict(settings)
    state["record"] = asdict(released.inferred_record(settings, state["platforms"]))
    state["callbacks"] = []
    state["parts_when_saved"] = None
    # An episode's end cost a step in any environment, and repeated updates shared their noise and soft copy.
    repeats_differ = settings.update_repeats > 1 and (settings.noisy or settings.target_tau < 1)
    if settings.env or repeats_differ:
        state["platforms"][-1]["platform"]["order of steps"] = "0.2's"
    # These came from NumPy, whose last bits depend on the machine.
    if settings.loss == "cross-entropy" or settings.prioritized or settings.noisy:
        state["platforms"][-1]["platform"]["exp, log and noise"] = "0.2's"

    training = state["training"]
    training["mask"] = None
    agent = training["agent"]
    agent["transform"] = {}
    agent["actor"]["policy"] = {}
    agent["learner"]["target_rule"] = {}
    agent["learner"]["optimizer_updates"] = agent["learner"]["updates"]
    replay = agent["replay"]
    replay["memory"]["masks"] = None
    replay["reward_rule"] = {}
    replay["uniform"] = {"left": replay["sampler"]["left"]}
    replay["sampler"] = {"own": replay["sampler"]}
    return state


def _minibatches(stored: StateDict, size: int) -> list[StateDict]:
    """Version 1 kept the drawn transitions in lots of one or two minibatches, of which `used` were gone."""
    shared = "stream", "frame_count", "frame_shape"
    return [
        {name: value if name in shared else value[start : start + size] for name, value in lot.items()}
        for lot in stored["lots"].values()
        for start in range(0, len(lot["ids"]), size)
    ][stored["used"] :]
