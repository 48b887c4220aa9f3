"""Putting bare layers together, where a file has weights and no architecture."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import islice, pairwise, permutations
from os.path import commonprefix

from nature_dqn.errors import InputError
from nature_dqn.formats.hints import Hints, spelled
from nature_dqn.network.architecture import Activation

from .flow import Flow
from .outputs import PAPERS_KIND
from .stored import LINEAR, RELU, UNNAMED, Finding, Pooling, Stage, Status, StoredNetwork

MOST_UNORDERED = 7  # layers of one kind, all of whose orders are tried
Chain = tuple[Stage, ...]
# Words in the names of layers.
_VALUE_WORDS = {"v", "val", "value", "critic"}
_ADVANTAGE_WORDS = {"adv", "advantage", "advantages", "dueling", "duelling", "duel"}
_POLICY_WORDS = {"policy", "pi", "actor", "critic", "logits", "probs"}


def natural(name: str) -> list[tuple[str, int]]:
    """A key that sorts layer_2 before layer_10."""
    return [(text, int(number or -1)) for text, number in re.findall(r"(\D*)(\d{0,9})", name)]


def chained(
    stages: Sequence[Stage], hints: Hints, ordered: bool, two_heads: Finding | None = None
) -> StoredNetwork:
    """Join `stages` by their shapes. `two_heads` says what a second head, of one unit, would make of them."""
    convolutions = [stage for stage in stages if stage.is_convolution]
    dense = [stage for stage in stages if not stage.is_convolution]
    if not dense:
        raise InputError("it holds no dense layer, so it is not a whole network")
    if not ordered:  # where shapes allow several orders, kernels shrink with depth
        convolutions.sort(key=lambda stage: -stage.weight[0, 0].size)
    trunks = list(islice(_chains(convolutions, ordered), 2))
    layouts = list(islice(_layouts(dense, ordered), 2))
    if not trunks or not layouts:
        listing = ", ".join(f"{stage.name!r} {stage.weight.shape}" for stage in stages[:12])
        raise InputError(f"the shapes of its layers do not make one network: {listing}")
    chain, value_stream = layouts[0]
    if len(value_stream) == 2:
        chain, value_stream = _paired(chain, value_stream, dense, ordered)
    fork = len(chain) - len(value_stream)
    activations = _activations(hints, len(convolutions) + len(chain) - 1)
    stream_activations = activations[len(convolutions) + fork :]
    shared = _followed(Flow(), (*_pooled(trunks[0], hints), *chain[:fork]), activations)
    network = StoredNetwork(_followed(shared, chain[fork:], stream_activations).stages, {})
    if kinds := [str(stage.activation) for stage in network.chain[:-1] if not stage.is_normalization]:
        status: Status = "given" if hints.activation else "assumed"
        listing = kinds[0] if len(set(kinds)) == 1 else ",".join(kinds)
        network.found(activations=Finding(listing, status, "of the hidden layers; they are not stored"))
    if sizes := [stage.pooling.kernel[0] for stage in network.chain if stage.pooling]:
        network.found(pooling=Finding(",".join(map(str, sizes)), "given" if hints.pooling else "assumed"))
    if not ordered:
        names = " > ".join(stage.name for stage in (*trunks[0], *chain))
        certain = len(trunks) == 1 and (len(layouts) == 1 or len(value_stream) == 2)
        reason = "the shapes fit one order" if certain else "several fit; larger kernels first, then by name"
        network.found(layer_order=Finding(names, "inferred" if certain else "assumed", reason))
    if not value_stream:
        return network.found(head=_single_head(chain[-1], stages))
    network.fork = len(shared.stages)
    network.value_stream = _followed(shared, value_stream, stream_activations).stages[network.fork :]
    head = _two_heads(chain[fork:], value_stream, stages, two_heads)
    return as_dueling(network, head) if head.value == "dueling" else network.found(head=head)


def as_dueling(network: StoredNetwork, head: Finding) -> StoredNetwork:
    return network.found(head=head, dueling=PAPERS_KIND)


def _chains(stages: Sequence[Stage], ordered: bool) -> Iterator[Chain]:
    orders = [tuple(stages)] if ordered or len(stages) > MOST_UNORDERED else permutations(stages)
    return (order for order in orders if all(a.units == b.inputs for a, b in pairwise(order)))


def _layouts(dense: Sequence[Stage], ordered: bool) -> Iterator[tuple[Chain, Chain]]:
    """Yield each way to make a chain, and a value stream beside its end."""
    values = [stage for stage in dense if stage.units == 1]
    if len(values) != 1 or len(dense) == 1:
        chains = list(islice(_chains(dense, ordered), 2))
        yield from ((chain, ()) for chain in chains)
        if chains or len(dense) > MOST_UNORDERED:
            return
        values = list(dense)  # as in Rainbow, the value stream may have an output for each atom
    for value in values:
        hidden = [stage for stage in dense[:MOST_UNORDERED] if stage.units == value.inputs]
        for stream in [(value,), *((stage, value) for stage in hidden)]:
            for chain in _chains([stage for stage in dense if stage not in stream], ordered):
                forks = len(chain) >= len(stream) and chain[-len(stream)].inputs == stream[0].inputs
                if forks and chain[-1].units > value.units and chain[-1].units % value.units == 0:
                    yield chain, stream


def _paired(chain: Chain, stream: Chain, listed: Sequence[Stage], ordered: bool) -> tuple[Chain, Chain]:
    """Give each head its own hidden layer, where two of one shape could be swapped."""
    (hidden, head), (value_hidden, value) = chain[-2:], stream
    if hidden.units != value_hidden.units:
        return chain, stream
    named = [stage for stage in (hidden, value_hidden) if _words([stage]) & _VALUE_WORDS]
    numbered = len({re.sub(r"[\d_]", "", stage.name) for stage in (hidden, head, *stream)}) == 1
    kinship = [len(commonprefix([stage.name, value.name])) for stage in (hidden, value_hidden)]
    if len(named) == 1:
        swap = named[0] is hidden
    elif ordered or numbered:  # streams are listed in the same order at each depth
        swap = (listed.index(hidden) < listed.index(value_hidden)) != (
            listed.index(head) < listed.index(value)
        )
    elif kinship[0] != kinship[1] and "/" in value.name:  # each stream has a scope of its own
        swap = kinship[0] > kinship[1]
    else:
        raise InputError(
            f"nothing says whether {hidden.name!r} or {value_hidden.name!r} feeds {value.name!r}: "
            f"if there is an architecture file, pass {spelled('architecture', 'FILE')}"
        )
    return ((*chain[:-2], value_hidden, head), (hidden, value)) if swap else (chain, stream)


def _words(stages: Sequence[Stage]) -> set[str]:
    return {word.lower() for stage in stages for word in re.findall("[A-Z]?[a-z]+|[A-Z]", stage.name)}


def _own_words(stages: Sequence[Stage], network: Sequence[Stage]) -> set[str]:
    """A DQN is often saved as `policy_net`, so that word counts only if some layer lacks it."""
    if all("policy" in _words([stage]) for stage in network):
        return _words(stages) - {"policy"}
    return _words(stages)


def _single_head(last: Stage, network: Sequence[Stage]) -> Finding:
    if found := _own_words([last], network) & {"policy", "pi", "actor"}:
        return Finding("policy", "assumed", f"a layer is named {min(found)}")
    return Finding("q-values", "assumed", "one last layer")


def _two_heads(
    stream: Chain, value_stream: Chain, network: Sequence[Stage], shown: Finding | None
) -> Finding:
    """Tell a dueling head from a policy beside its critic. `shown` is what the format's layout suggests."""
    if value_stream[-1].units > 1:
        return Finding("dueling", "inferred", "a distribution of values beside one for each action")
    words = _own_words((*stream, *value_stream), network)
    if found := words & _ADVANTAGE_WORDS:
        return Finding("dueling", "assumed", f"a layer is named {min(found)}")
    if shown:
        return shown
    if found := words & _POLICY_WORDS:
        return Finding("policy", "assumed", f"a layer is named {min(found)}")
    if "a" in _words(stream) - _words(value_stream) and _words(value_stream) & _VALUE_WORDS:
        return Finding("dueling", "assumed", "its heads are named V and A")
    if len(value_stream) > 1:
        return Finding("dueling", "assumed", "two streams, each with a hidden layer")
    return Finding(
        "policy", "unknown", "it has two heads, which may be a dueling head or an actor and a critic"
    )


def _pooled(convolutions: Chain, hints: Hints) -> Chain:
    """Apply the `pooling` hint, which replaces what the names of the layers suggest."""
    if hints.pooling is None:
        return convolutions
    if len(hints.pooling) != len(convolutions):
        raise InputError(
            f"it has {len(convolutions)} convolutions, but pooling has {len(hints.pooling)} values"
        )
    stages = []
    for stage, side in zip(convolutions, hints.pooling, strict=True):
        pooling = Pooling((side, side), (side, side), None)
        steps = [pooling if isinstance(step, Pooling) else step for step in stage.steps]
        if not any(step is pooling for step in steps):
            steps.append(pooling)
        stages.append(replace(stage, steps=tuple(step for step in steps if side or step is not pooling)))
    return tuple(stages)


def _activations(hints: Hints, hidden_layers: int) -> tuple[Activation, ...]:
    """Return the activation of each layer, for those that name none. A dueling head's streams count once."""
    given = hints.activation or (RELU,)
    if len(given) == 1:
        given *= hidden_layers
    if len(given) != hidden_layers:
        raise InputError(f"it has {hidden_layers} hidden layers, but activation has {len(given)} values")
    return (*given, LINEAR)


def _followed(flow: Flow, stages: Chain, activations: Sequence[Activation]) -> Flow:
    """Pass each stage and its steps. One that names no activation has its own directly after it."""
    for stage, activation in zip(stages, activations, strict=False):
        flow = flow.convolved(stage) if stage.is_convolution else flow.flattened().connected(stage)
        has_activation = any(isinstance(step, Activation) for step in stage.steps)
        for step in stage.steps if has_activation else (UNNAMED, *stage.steps):
            flow = flow.then(stage.name, activation if step is UNNAMED else step)
    return flow
