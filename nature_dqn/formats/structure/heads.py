"""What a stored architecture does after its last weighted layers: masks, dueling sums, policies."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from .flow import Flow
from .outputs import PAPERS_KIND
from .stored import Finding, NoChainError, Stage, StoredNetwork, unsupported


class Term(NamedTuple):
    """A dense layer's outputs, or one number made of them."""

    stage: Stage
    reduction: str = ""  # mean or max, over the actions


@dataclass(frozen=True, eq=False)
class HeadSum:
    """A weighted sum of the outputs of dense layers, such as a dueling head's V + A - mean(A)."""

    name: str  # of the layer that began it
    flows: dict[Stage, Flow]
    factors: dict[Term, float]
    opaque: bool = False  # stored code took part, so the factors mean nothing
    words: frozenset[str] = field(default_factory=frozenset)  # the names in that code
    masked: bool = False


Value = Flow | HeadSum


def is_input(value: Value) -> bool:
    return isinstance(value, Flow) and not value.stages


def only_flow(name: str, values: Sequence[Value]) -> Flow:
    if len(values) != 1:
        raise NoChainError(f"layer {name!r} has {len(values)} inputs, not one")
    if isinstance(values[0], HeadSum):
        raise unsupported(values[0].name, f"a Lambda or merge in the middle of the network, before {name!r}")
    return values[0]


def _as_sum(name: str, value: Value) -> HeadSum:
    if isinstance(value, HeadSum):
        return value
    if not value.stages or value.stages[-1].is_convolution or value.softmax or value.normalization:
        raise unsupported(name, "a Lambda or merge of something other than dense layers")
    return HeadSum(name, {value.stages[-1]: value}, {Term(value.stages[-1]): 1.0})


def summed(name: str, values: Sequence[Value], factors: Sequence[float]) -> HeadSum:
    total = HeadSum(name, {}, {})
    for value, factor in zip(values, factors, strict=True):
        part = _as_sum(name, value)
        added = {term: total.factors.get(term, 0) + factor * own for term, own in part.factors.items()}
        total = HeadSum(
            name,
            total.flows | part.flows,
            total.factors | added,
            total.opaque or part.opaque,
            total.words | part.words,
        )
    return total


def reduced(name: str, value: Value, reduction: str) -> HeadSum:
    total = _as_sum(name, value)
    if list(total.factors.values()) != [1] or next(iter(total.factors)).reduction:
        raise unsupported(name, f"a {reduction} of something other than the advantages")
    return replace(total, factors={Term(stage, reduction): 1.0 for stage in total.flows})


def masked(name: str, values: Sequence[Value]) -> HeadSum:
    """Pass a product of the outputs with an input that picks one action. We want them all."""
    outputs = [value for value in values if not is_input(value)]
    if len(outputs) != 1 or len(values) < 2:
        raise unsupported(name, "a product of something other than the outputs and a mask")
    total = _as_sum(name, outputs[0])
    sources = {flow.source for flow in total.flows.values()}
    if any(isinstance(value, Flow) and is_input(value) and value.source in sources for value in values):
        raise unsupported(name, "a product of the outputs and the state")
    return replace(total, masked=True)


def through_code(name: str, values: Sequence[Value], words: frozenset[str]) -> HeadSum:
    """Pass a Lambda. It may apply a mask, or be part of a dueling head."""
    if any(map(is_input, values)):
        return masked(name, values)
    if len(values) == 1 and isinstance(values[0], HeadSum) and values[0].masked:
        return values[0]
    total = summed(name, values, [1.0] * len(values))
    return replace(total, opaque=True, words=total.words | words)


def network_ending_in(outputs: Sequence[Value]) -> StoredNetwork:
    """Return the network that ends in these outputs."""
    distinct = {_identity(value): value for value in outputs if not is_input(value)}
    values = [_unmasked(value) for value in distinct.values()]
    if len(values) == 1 and isinstance(values[0], HeadSum):
        return _dueling(values[0])
    if not values:
        raise NoChainError("it has no convolution or dense layer")
    flows = [value for value in values if isinstance(value, Flow)]
    rankers = [flow for flow in flows if flow.stages[-1].units > 1 or len(flows) == 1]
    if len(flows) != len(values) or len(rankers) != 1 or len(flows) > 2:
        raise NoChainError(f"it has {len(values)} outputs, not Q-values alone or a policy and a value")
    if rankers[0].softmax:
        return _stored_network(rankers[0], Finding("policy", "read", "it ends in a softmax"))
    if len(flows) == 2:
        return _stored_network(rankers[0], Finding("policy", "inferred", "a single value is a second output"))
    return _stored_network(rankers[0], Finding("q-values", "read"))


def _identity(value: Value) -> object:
    plain = _unmasked(value)
    return plain.stages[-1] if isinstance(plain, Flow) else frozenset(plain.factors.items())


def _unmasked(value: Value) -> Value:
    if isinstance(value, HeadSum) and not value.opaque:
        stage, flow = next(iter(value.flows.items()))
        if value.factors == {Term(stage): 1}:
            return flow
    return value


def _dueling(total: HeadSum) -> StoredNetwork:
    *others, advantage = sorted(total.flows, key=lambda stage: stage.units)
    joined = not others and total.opaque and "expand_dims" in total.words  # as keras-rl broadcasts V
    if not joined and [stage.units for stage in others] != [1]:
        raise unsupported(total.name, "a Lambda or merge that is neither a mask nor a dueling head")
    network = _stored_network(
        total.flows[advantage], Finding("dueling", "inferred" if total.opaque else "read")
    )
    if others:
        value = total.flows[others[0]]
        if value.axes != total.flows[advantage].axes:
            raise unsupported(total.name, "a merge of streams that flatten in different orders")
        network.fork = sum(ours is theirs for ours, theirs in zip(network.chain, value.stages, strict=False))
        network.value_stream = value.stages[network.fork :]
    return network.found(dueling=_guessed_kind(total) if total.opaque else _kind(total, others[0], advantage))


def _kind(total: HeadSum, value: Stage, advantage: Stage) -> Finding:
    naive = {Term(value): 1, Term(advantage): 1}
    for kind, subtracted in (("naive", ()), ("avg", ("mean",)), ("max", ("max",))):
        if total.factors == naive | {Term(advantage, reduction): -1 for reduction in subtracted}:
            return Finding(kind, "read")
    raise unsupported(total.name, "a sum that is not a dueling head")


def _guessed_kind(total: HeadSum) -> Finding:
    """The sum exists only as the bytecode of a Lambda, but that names the functions that it calls."""
    for kind, word in (("max", "max"), ("avg", "mean")):
        if total.words & {word, f"reduce_{word}"}:
            return Finding(kind, "assumed", f"its Lambda has the word {word}")
    if "expand_dims" in total.words and total.words <= {"K", "tf", "expand_dims"}:
        return Finding("naive", "assumed", "its Lambda calls nothing that takes a mean or a maximum")
    return PAPERS_KIND


def _stored_network(flow: Flow, head: Finding) -> StoredNetwork:
    findings = {"head": head, "flatten": Finding(flow.axes, "read")}
    if flow.is_normalized:
        findings["batch_norm"] = Finding("folded into the weights", "read")
    if flow.normalization:
        raise NoChainError("it ends in a batch normalization after an activation, which is not supported")
    return StoredNetwork(
        flow.stages, findings, input_shape=flow.input_shape, input_scale=flow.scale, input_shift=flow.shift
    )
