"""The t-SNE of the last hidden layer: the paper's Figure 4."""

import math
from typing import NamedTuple

import numpy as np
from sklearn.decomposition import PCA
from sklearn.manifold import TSNE

from nature_dqn.arrays import Array, Floats

from .recording import Moment, Recording

MOST_DOTS, FEWEST_DOTS = 1_500, 5
COMPONENTS, PERPLEXITY = 50, 30  # the usual values for t-SNE
ITERATIONS = 500  # half the usual number, as these take most of the command's time


class Embedding(NamedTuple):
    layer: str  # what was embedded, in words
    moments: list[Moment]
    places: Floats  # (N, 2), from 0 to 1


def embed(recording: Recording) -> Embedding | None:
    """Return None if the network tells too few of the states apart."""
    moments, network = recording.moments, recording.network
    layer = next(reversed(network.architecture.layer_names), None)

    def features_at(index: int) -> Array:
        state = recording.state(index)
        return (network.activations(state[None])[layer] if layer else state).ravel()

    # Equal states would lie on one dot, and t-SNE cannot start from nothing but those.
    indices = range(0, len(moments), math.ceil(len(moments) / MOST_DOTS))
    distinct = list({features_at(index).tobytes(): index for index in indices}.values())
    if len(distinct) < FEWEST_DOTS:
        return None
    features = np.array([features_at(index) for index in distinct], np.float32)
    if min(features.shape) > COMPONENTS:
        features = PCA(COMPONENTS, copy=False, random_state=0).fit_transform(features)
    start = "pca" if features.shape[1] > 1 else "random"
    tsne = TSNE(
        perplexity=min(PERPLEXITY, len(distinct) / 3), init=start, max_iter=ITERATIONS, random_state=0
    )
    places = tsne.fit_transform(features)
    return Embedding(
        f"the last hidden layer, {layer}" if layer else "the input, as this network has no hidden layer",
        [moments[index] for index in distinct],
        (places - places.min(axis=0)) / np.maximum(np.ptp(places, axis=0), 1e-9),
    )
