"""How a run's settings depart from a preset's."""

from collections.abc import Collection
from dataclasses import asdict

from .declaration import unmet_need
from .groups import Settings
from .protocols import PROTOCOLS
from .resolve import DECLARED, Layer, chosen_values
from .tasks import MEASURES, task_defaults

TASK = "game", "env", "env_kwargs"
BOOKKEEPING = "name", "threads", "save_every", "save_versions", "log_every", "layers_every"
# These say how long, where and how visibly a run goes on, not what it computes. `resume` may change them.
CHANGEABLE = "steps", "backend", "threads", "name", "save_every", "log_every", "layers_every", "eval_every"
NO_PART_OF_THE_AGENT = "backend", "steps", "eval_every", "eval_steps", "eval_epsilon"


def usual_values(settings: Settings, preset: str) -> Layer:
    """Return all the values of a preset on this run's kind of task."""
    names = ["observation", "channel_axis"] if settings.env else ["observation"]
    if settings.observation != "screen":
        names += MEASURES
    defaults = task_defaults(bool(settings.env), {name: getattr(settings, name) for name in names})
    return asdict(Settings(**chosen_values([{"preset": preset}], *defaults)))


def changed_settings(settings: Settings, preset: str, ignored: Collection[str] = ()) -> Layer:
    """Return the settings that depart from a preset in a way that can change a score.

    What another protocol or kind of task entails is no further change.
    """
    usual = usual_values(settings, preset)
    if not settings.env:
        usual["observation"] = "screen"
    if settings.protocol != usual["protocol"]:
        usual |= PROTOCOLS[settings.protocol].training
    left_out = {"preset", "seed", *TASK, *BOOKKEEPING, *ignored}
    return {
        name: value
        for name, value in asdict(settings).items()
        if value != usual[name] and name not in left_out and not unmet_need(DECLARED[name], settings)
    }


def is_2015_agent(settings: Settings) -> bool:
    """A callback may only watch, so it does not count."""
    return not settings.env and not changed_settings(settings, "nature", [*NO_PART_OF_THE_AGENT, "callbacks"])
