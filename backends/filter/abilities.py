"""Which networks the filter backend can run."""

from nature_dqn.network.architecture import LAYER_NORM, SMOOTH, Architecture, Convolution

FEATURES = frozenset({LAYER_NORM})


def refusal(architecture: Architecture) -> str | None:
    """Name what the network needs and this backend lacks, if anything."""
    if missing := architecture.features - FEATURES:
        return min(missing)
    for layer in architecture.layers:
        if layer.activation.name in SMOOTH or not 0 <= layer.activation.leak <= 1:
            return f"the activation {layer.activation}"
        if isinstance(layer, Convolution) and layer.pooling:
            return "max pooling"
    return None
