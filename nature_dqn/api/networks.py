"""`load_network`."""

import logging
from typing import Unpack

from nature_dqn.agent.network import Network
from nature_dqn.loading import Source, open_model

from .keywords import HintKeywords

_log = logging.getLogger("nature_dqn")


def load_network(
    path: Source, backend: str = "", threads: int = 0, *, trust: bool = False, **hints: Unpack[HintKeywords]
) -> Network:
    """Return a network whose `q_values(states)` are those that its own framework gave.

    Without a `backend` it is filter, or keras if the network needs that. The other keywords are hints for a
    legacy file. What had to be assumed is logged; what cannot be raises a ValueError.
    """
    model = open_model(path, {}, dict(hints), say=_log.warning, needs_game=False, trust=trust)
    return Network.for_play(model, backend, threads)
