"""The settings that versions 0.1 and 0.2 stored. They had no record, so one is worked out from the values."""

from collections.abc import Collection, Sequence
from dataclasses import asdict
from typing import Any

from nature_dqn.errors import InputError

from .changes import usual_values
from .declaration import unmet_need
from .groups import Settings
from .presets import PRESETS
from .protocols import PROTOCOLS
from .record import UNKNOWN, Record
from .resolve import DECLARED, DEFAULTS, Layer
from .support import has_usual_support

_IN_0_1 = {
    *("action_repeat", "action_set", "adam_epsilon", "atoms", "backend", "batch_size", "beta_start"),
    *("beta_steps", "bias_decay_factor", "bias_rate_factor", "centered", "clip_delta", "discount"),
    *("distributional", "double", "draw_size", "dueling", "epsilon_end", "epsilon_start", "epsilon_steps"),
    *("eval_epsilon", "eval_every", "eval_steps", "filler_std", "fire_on_reset", "float64", "frame_cap"),
    *("game", "grey", "height", "history", "history_start", "init", "learn_start", "learning_rate"),
    *("learning_rate_end", "learning_rate_gamma", "learning_rate_policy", "learning_rate_steps"),
    *("life_terminal", "log_every", "loss", "loss_reduction", "max_grad_norm", "max_reward", "min_reward"),
    *("momentum", "n_step", "network", "noisy", "noisy_sigma", "optimizer", "padding", "pool", "pool_frames"),
    *("preset", "prioritized", "priority_alpha", "random_repeat", "random_starts", "replay", "replay_size"),
    *("rescale_rewards", "resize", "rms_decay", "rms_epsilon", "save_every", "seed", "steps"),
    *("sticky_actions", "target_every", "target_network", "threads", "update_every", "update_repeats"),
    *("v_max", "v_min", "validation_size", "weight_decay", "width"),
}
_NEW_IN_0_2 = {
    *("conv_gradient_factor", "crop", "difficulty", "env", "filler", "layers_every", "mode", "protocol"),
    *("quantiles", "save_versions", "target_rule", "target_tau"),
}


def is_whole_release(keys: Collection[str]) -> bool:
    """Whether a file has every key that one of the releases wrote. A few more may have been added."""
    present = set(keys)
    is_0_1 = present >= _IN_0_1 and "layers_every" not in present
    is_0_2 = present >= _IN_0_1 | _NEW_IN_0_2 and not present >= {"observation", "channel_axis"}
    return is_0_1 or is_0_2


def completed(values: Layer) -> Settings:
    """A setting that is newer than the values was not in force."""
    return Settings(**PRESETS[values["preset"]].former | values)


def former_backend(preset: str) -> str:
    """Return the backend that the releases took when the user named none."""
    return str(PRESETS[preset].values.get("backend", "keras"))


def refuse_contradiction(settings: Settings) -> None:
    """No release took Atari's settings with an env, so someone has edited those in."""
    if not settings.env:
        return
    if settings.game:
        raise InputError(f"it names both the game {settings.game} and the env {settings.env}: empty one")
    usual = usual_values(settings, settings.preset)
    preset = PRESETS[settings.preset]
    for name in ("protocol", "sticky_actions", "fire_on_reset", "mode", "difficulty"):
        unedited = usual[name], DEFAULTS[name], preset.former.get(name), preset.values.get(name)
        if getattr(settings, name) not in unedited:
            raise InputError(f"{name} has no effect with env")


def inferred_record(settings: Settings, platforms: Sequence[dict[str, Any]] = ()) -> Record:
    """What departs from the preset, as it was then, must have been chosen. `platforms` is versions.json."""
    usual = usual_values(settings, settings.preset)
    if settings.env:
        usual |= {"pool": "max", "action_mask": False}
    former = usual | {"backend": former_backend(settings.preset)} | PRESETS[settings.preset].former
    if settings.protocol not in (usual["protocol"], former["protocol"]):
        usual |= PROTOCOLS[settings.protocol].training
    departing = [
        name
        for name, value in asdict(settings).items()
        if value not in (usual[name], former[name]) and not unmet_need(DECLARED[name], settings)
    ]
    if settings.preset != DEFAULTS["preset"] and "preset" not in departing:
        departing.append("preset")
    if settings.distributional and not has_usual_support(asdict(settings)):  # today these would be derived
        departing += [name for name in ("v_min", "v_max") if name not in departing]
    derived: list[str] = []
    if settings.target_tau < 1:
        departing = [name for name in departing if name != "target_every"]
        follows_updates = settings.target_every == settings.update_every
        (derived if follows_updates else departing).append("target_every")
    return Record(
        chosen=tuple(departing), derived=tuple(derived), fingerprints=_fingerprints(settings, platforms)
    )


def _fingerprints(settings: Settings, platforms: Sequence[dict[str, Any]]) -> dict[str, list[str]]:
    """Version 0.2 kept a checksum of a part's source, which lacks an object's or a closure's values."""
    fingerprints: dict[str, list[str]] = {}
    for setting, key in (
        ("env", "env source"),
        ("target_rule", "target_rule source"),
        ("callbacks", "callbacks"),
    ):
        history = list(dict.fromkeys(stretch["platform"].get(key, "none") for stretch in platforms))
        names = f"{getattr(settings, setting)} {history}"
        if "<" in names:
            fingerprints[setting] = [UNKNOWN]
        elif set(history) - {"none"}:
            fingerprints[setting] = history
    return fingerprints
