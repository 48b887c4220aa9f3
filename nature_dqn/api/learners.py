"""`create_learner`: a learner for a training loop of the user's own."""

from dataclasses import replace
from typing import Unpack

import numpy as np

from nature_dqn.agent.learner import Learner
from nature_dqn.errors import InputError
from nature_dqn.randomness import TorchRandom
from nature_dqn.runs.assembly import fresh_model, make_learner
from nature_dqn.settings import Settings
from nature_dqn.settings.config import Configs, user_layers
from nature_dqn.settings.importing import with_parts_imported
from nature_dqn.settings.resolve import choices_in, chosen_values, refuse_ineffective
from nature_dqn.settings.support import with_support

from .keywords import LearnerKeywords
from .start import with_able_backend

_INPUT = "observation", "channels", "colour"  # what the network's shape alone does not tell


def create_learner(
    actions: int, *, config: Configs = None, trust: bool = False, **settings: Unpack[LearnerKeywords]
) -> Learner:
    """Return a learner with fresh weights, for a training loop of your own.

    The keywords are the settings of the network, the backend and the update. A `preset` gives those too.
    `height=1` means vectors of `width`, and `channels` grids.
    """
    if isinstance(actions, bool) or not isinstance(actions, int | np.integer) or actions < 1:
        raise InputError(f"actions must be the number of actions, not {actions!r}")
    layers = user_layers(config, settings)
    if unused := sorted(settings.keys() - LearnerKeywords.__annotations__.keys()):
        raise InputError(
            f"{', '.join(unused)}: only `train` uses this. A learner makes one-step updates from the "
            "batches that it is given, and copies its target network when you call copy_to_target()."
        )
    layers = with_parts_imported(layers, trust, only=LearnerKeywords.__annotations__)
    values = chosen_values(layers, under={"observation": "grid"} if "channels" in settings else {})
    if values.get("env"):  # a run's settings.toml, whose support may have been derived
        values = with_support(values, choices_in(layers))
    resolved = Settings(**values)
    refuse_ineffective(layers, resolved)
    model = fresh_model(resolved, int(actions), TorchRandom(resolved.seed))
    model = replace(model, game_settings={name: values[name] for name in _INPUT if name in values})
    return make_learner(model, with_able_backend(resolved, layers, model.architecture), resolved.seed)
