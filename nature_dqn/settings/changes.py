"""How a run's settings depart from a preset's."""

from collections.abc import Collection
from dataclasses import asdict
from typing import Any

from .declaration import unmet_need
from .groups import Settings
from .protocols import PROTOCOLS
from .resolve import DECLARED, chosen_values, conventions

NO_EFFECT_ON_SCORES = {"preset", "game", "env", "seed", "threads"}
NO_EFFECT_ON_SCORES |= {"save_every", "save_versions", "log_every", "layers_every"}
NO_PART_OF_THE_AGENT = "backend", "steps", "eval_every", "eval_steps", "eval_epsilon"


def changed_settings(settings: Settings, preset: str, ignored: Collection[str] = ()) -> dict[str, Any]:
    """Return the settings that depart from a preset in a way that can change a score.

    What another protocol or a Gymnasium environment entails is no further change.
    """
    defaults = conventions(settings.env, settings.width if settings.vectors else None)
    usual = asdict(Settings(**chosen_values([{"preset": preset}], over=defaults)))
    if settings.protocol != usual["protocol"]:
        usual |= PROTOCOLS[settings.protocol].training
    return {
        name: value
        for name, value in asdict(settings).items()
        if value != usual[name]
        and name not in {*NO_EFFECT_ON_SCORES, *ignored}
        and not unmet_need(DECLARED[name], settings)
    }


def is_2015_agent(settings: Settings) -> bool:
    return not settings.env and not changed_settings(settings, "nature", NO_PART_OF_THE_AGENT)
