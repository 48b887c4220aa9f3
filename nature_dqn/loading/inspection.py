"""What `inspect` shows of a weights file, ours or legacy."""

from dataclasses import asdict
from pathlib import Path
from typing import Any

from nature_dqn.console.tables import text_table
from nature_dqn.errors import say
from nature_dqn.formats.hints import Hints, hint_flag
from nature_dqn.formats.report import CHOICES, shown
from nature_dqn.network.architecture import Architecture, Convolution
from nature_dqn.network.weights_file import read_model
from nature_dqn.settings.resolve import checked_values
from nature_dqn.storage.tree import format_version

from .legacy import read_for_game
from .matching import matched_settings, outputs_of, outputs_text, warn_of_unused_actions
from .sources import is_ours, weights_path

Facts = dict[str, Any]


def inspected(path: Path, hints: dict[str, Any], game: dict[str, Any]) -> Facts:
    """`game` may name a game and an action set. Nothing is played."""
    file, given = weights_path(path), checked_values(game)
    reading = None if is_ours(file) else read_for_game(file, given, Hints.of(hints))
    model = reading.model() if reading else read_model(file)
    settings = matched_settings(model, given) if given else model.game_settings
    warn_of_unused_actions(settings, given, say)
    provenance, architecture = dict(model.provenance), model.architecture
    findings = provenance.pop("findings", {})
    unknown = [name for name, finding in findings.items() if finding["status"] == "unknown"]
    return {
        "file": str(file),
        "producer": provenance.pop("producer") if reading else f"nature-dqn, format {format_version(file)}",
        "input_shape": architecture.input_shape,
        "layers": _layers(architecture),
        "head": asdict(architecture.head) | {name: "unknown" for name in unknown if name == "dueling"},
        "noisy": architecture.noisy,
        "parameters": sum(weight.size for weight in model.weights),
        "findings": findings | {name: findings[name] | {"value": None} for name in unknown},
        "unknown": unknown,
        "readings": list(reading.geometries) if reading and "geometry" in unknown else [],
        "outputs": outputs_of(settings),
        "game_settings": model.game_settings,
        "provenance": provenance,
    }


def _layers(architecture: Architecture) -> list[Facts]:
    chain = zip(architecture.layer_names, architecture.layers, architecture.shapes[1:], strict=True)
    layers = [
        {
            "name": name,
            "type": type(layer).__name__.lower(),
            **asdict(layer),
            "activation": str(layer.activation),
        }
        | {"output": shape if isinstance(layer, Convolution) else shape[:1]}
        for name, layer, shape in chain
    ]
    heads = list(architecture.weight_shapes.items())[len(layers) :]
    return layers + [
        {
            "name": name,
            "type": "dense",
            "units": shape[0],
            "activation": "linear",
            "output": shape[:1],
        }
        for name, shape in heads
    ]


def as_text(facts: Facts) -> str:
    frames, height, width = facts["input_shape"]
    size = width if height == 1 else f"{height}x{width}"
    overview = [
        ("File", facts["file"]),
        ("Producer", facts["producer"]),
        ("Input", f"{frames} {'vector' if height == 1 else 'frame'}{'s' * (frames > 1)} of {size}"),
        ("Output", _head_text(facts["head"]) + ", noisy" * facts["noisy"]),
        (
            "Buttons",
            outputs_text(**facts["outputs"]) if facts["outputs"] else "for an Atari game, --game names them",
        ),
        ("Parameters", f"{facts['parameters']:,}"),
    ]
    layers = [
        (layer["name"], _layer_text(layer), "x".join(map(str, layer["output"]))) for layer in facts["layers"]
    ]
    sections = [
        text_table(overview),
        text_table(layers, ("Layer", "", "Output")),
        text_table(_finding_row(name, **finding) for name, finding in facts["findings"].items()),
        text_table(facts["game_settings"].items()),
        text_table(facts["provenance"].items()),
        "\n".join(
            f"To settle {name}: {_remedy(name, facts)}, or `eval` it with --game."
            for name in facts["unknown"]
        ),
    ]
    return "\n\n".join(filter(None, sections))


def _remedy(name: str, facts: Facts) -> str:
    return (
        "; ".join(facts["readings"]) if name == "geometry" else f"{hint_flag(name)} {'|'.join(CHOICES[name])}"
    )


def _head_text(head: Facts) -> str:
    if head["policy"]:
        return f"a policy over {head['actions']} actions; not a Q-network"
    dueling = f", dueling ({head['dueling']})" if head["dueling"] else ""
    atoms = (
        ", {} atoms from {:g} to {:g}".format(head["atoms"], *head["support"]) if head["atoms"] > 1 else ""
    )
    if head["quantiles"]:
        atoms = f", each the mean of {head['atoms']} quantiles"
    return f"Q-values of {head['actions']} actions{dueling}{atoms}"


def _layer_text(layer: Facts) -> str:
    if layer["type"] == "dense":
        text = f"dense {layer['units']}"
    else:
        stride, padding = shown("strides", [layer["stride"]]), shown("padding", [layer["padding"]])
        text = "convolution {} of {}x{}".format(layer["filters"], *layer["kernel"])
        text += f", stride {stride}, padding {padding}"
    if layer["activation"] != "linear":
        text += f", {layer['activation'].replace('relu', 'ReLU').replace('leaky', 'leaky ReLU ')}"
    if pooling := layer.get("pooling"):
        text += (
            ", max pooling {}x{}".format(*pooling["kernel"])
            + f", stride {shown('strides', [pooling['stride']])}"
        )
    return text


def _finding_row(name: str, value: Any, status: str, reason: str) -> tuple[str, str, str]:
    text = "?" if status == "unknown" else shown(name, value)
    return name.replace("_", " "), status, f"{text} ({reason})" if reason else text
