"""Which networks the filter backend can run."""

from nature_dqn.network.architecture import SMOOTH, Architecture, Convolution


def refusal(architecture: Architecture) -> str | None:
    """Name what the network needs and this backend lacks, if anything."""
    for layer in architecture.layers:
        if layer.activation.name in SMOOTH or not 0 <= layer.activation.leak <= 1:
            return f"the activation {layer.activation}"
        if isinstance(layer, Convolution) and layer.pooling:
            return "max pooling"
    return None
