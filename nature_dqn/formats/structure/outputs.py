"""What a network's outputs are, where the file may not say: a dueling head, a policy, or distributions."""

from dataclasses import replace

from nature_dqn.errors import InputError
from nature_dqn.formats.distribution import C51, Distribution
from nature_dqn.formats.hints import Hints, contradiction

from .stored import Finding, StoredNetwork

MOST_ACTIONS = 18  # of an Atari
USUAL_QUANTILES = 200  # as in QR-DQN's paper
PAPERS_KIND = Finding("avg", "assumed", "weights do not store it, and the paper subtracts the mean")


def output_findings(network: StoredNetwork, hints: Hints) -> dict[str, Finding]:
    """Return the network's findings, with the hints about its head and its distribution applied."""
    findings = _with_dueling_hint(network, hints.dueling)
    network = replace(network, findings=findings)
    stated = findings.get("distribution")
    if hints.distribution is not None:
        if stated and stated.status == "read" and stated.value != str(hints.distribution):
            raise contradiction("distribution", stated.value)
        findings["distribution"] = Finding(str(hints.distribution), "given")
    elif not stated and (guess := _guessed_distribution(network)):
        findings["distribution"] = guess
    return findings


def _with_dueling_hint(network: StoredNetwork, dueling: str | None) -> dict[str, Finding]:
    """The hint can overrule a guess at the head, but not what the file shows."""
    findings = dict(network.findings)
    head = findings["head"]
    stated = findings.get("dueling", Finding("none", "read"))
    if dueling is None or (head.status != "unknown" and stated[:2] == (dueling, "read")):
        return findings
    if head.status not in ("assumed", "unknown") and (stated.status == "read" or dueling == "none"):
        raise contradiction("dueling", stated.value if stated.status == "read" else "in use")
    if dueling == "none":
        findings.pop("dueling", None)
        findings["head"] = Finding("policy" if network.value_stream else "q-values", "given")
        return findings
    if head.value != "dueling":
        findings["head"] = Finding("dueling", "given")
    findings["dueling"] = Finding(dueling, "given")
    return findings


def _guessed_distribution(network: StoredNetwork) -> Finding | None:
    """Return None if the outputs can be taken as one for each action."""
    if network.findings["head"].value == "policy":
        return None
    outputs = network.chain[-1].units
    sees_images = network.chain[0].is_convolution
    if network.value_stream:
        atoms = network.value_stream[-1].units
        if atoms == 1:
            return None
    else:
        atoms = usual_distribution(outputs).atoms
    reason = f"its {outputs} outputs may be {atoms} for each of {outputs // atoms} actions"
    if atoms == C51.atoms:
        # The returns of other tasks than Atari's lie anywhere, so they have no usual support.
        return Finding(str(C51), "assumed" if sees_images else "unknown", f"{reason}, as in C51")
    if atoms > 1:
        return Finding(str(Distribution(atoms)), "unknown", reason)
    if sees_images and outputs > MOST_ACTIONS and network.findings["head"].status != "read":
        return Finding("none", "unknown", f"its {outputs} outputs are more than an Atari has actions")
    return None


def usual_distribution(outputs: int) -> Distribution:
    """Return the one of the papers that gives so many outputs for two actions or more, or else none."""
    for distribution in (C51, Distribution(USUAL_QUANTILES)):
        if outputs > distribution.atoms and outputs % distribution.atoms == 0:
            return distribution
    return Distribution()


def distribution_of(findings: dict[str, Finding], outputs: int, value_outputs: int | None) -> Distribution:
    """Return the distribution that the findings name, if it fits the last layer and any value stream."""
    distribution = Distribution.parse(
        findings["distribution"].value if "distribution" in findings else "none"
    )
    if outputs % distribution.atoms or value_outputs not in (None, distribution.atoms):
        value = f" and its value stream's {value_outputs}" if value_outputs else ""
        raise InputError(f"its {outputs} outputs{value} do not fit the distribution {distribution}")
    return distribution
