"""The fingerprint of an environment that Gymnasium knows by an ID."""

import pkgutil
from contextlib import suppress

from .fingerprint import fingerprint, is_library


def registered_fingerprint(env_id: str) -> str | None:
    """It covers what was registered. A library's environment has none, as its ID says what it is."""
    import gymnasium
    from gymnasium.envs.registration import find_highest_version, get_env_id, parse_env_id

    with suppress(gymnasium.error.Error, ImportError, AttributeError, ValueError):  # making it will say why
        namespace, name, version = parse_env_id(env_id)
        if version is None:
            version = find_highest_version(namespace, name)
        spec = gymnasium.spec(get_env_id(namespace, name, version))
        maker = spec.entry_point
        if isinstance(maker, str):
            maker = pkgutil.resolve_name(maker)
        if not is_library(getattr(maker, "__module__", None)):
            return fingerprint(maker, spec.kwargs, spec.max_episode_steps, spec.additional_wrappers)
    return None
