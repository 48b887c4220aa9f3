"""`load_network`."""

import logging
from typing import Unpack

from nature_dqn.agent.network import Network
from nature_dqn.loading import Source, open_model

from .keywords import HintKeywords, Part

_log = logging.getLogger("nature_dqn")


def load_network(
    path: Source,
    backend: str = "",
    threads: int = 0,
    *,
    trust: bool = False,
    network: Part = "",
    **hints: Unpack[HintKeywords],
) -> Network:
    """Return a network whose `q_values(states)` are those that its own framework gave.

    Without a `backend` it is filter, or keras if the network needs that. The other keywords are hints for a
    legacy file. What had to be assumed is logged; what cannot be raises a ValueError.

    A Keras model with your own layers needs its function. Outside your own run's folder, pass that as
    `network`, or `trust` the file to import the one that it names.
    """
    model = open_model(
        path, {}, dict(hints), say=_log.warning, needs_game=False, trust=trust, network=network
    )
    return Network.for_play(model, backend, threads)
