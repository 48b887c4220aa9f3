"""What `inspect` shows of a weights file, ours or legacy."""

from dataclasses import asdict
from pathlib import Path
from typing import Any

from nature_dqn.console.tables import text_table
from nature_dqn.errors import printable, say
from nature_dqn.formats.hints import Hints
from nature_dqn.formats.report import remedy, shown
from nature_dqn.network.architecture import Architecture, Convolution
from nature_dqn.network.own import OwnArchitecture
from nature_dqn.network.weights_file import read_model
from nature_dqn.settings.resolve import checked_values
from nature_dqn.storage.tree import format_version

from .legacy import SETTLED_BY_PLAY, read_for_game
from .matching import matched_settings, outputs_of, outputs_text, warn_of_unused_actions
from .sources import is_ours, weights_path

Facts = dict[str, Any]


def inspected(path: Path, hints: dict[str, Any], game: dict[str, Any]) -> Facts:
    """`game` may name a game and an action set. Nothing is played."""
    file = weights_path(path)
    given = checked_values(game)
    reading = None if is_ours(file) else read_for_game(file, given, Hints.of(hints))
    model = reading.model() if reading else read_model(file)
    settings = matched_settings(model, given) if given else model.game_settings
    warn_of_unused_actions(settings, given, say)
    provenance = dict(model.provenance)
    architecture = model.architecture
    findings = provenance.pop("findings", {})
    unknown = [name for name, finding in findings.items() if finding["status"] == "unknown"]
    return {
        "file": str(file),
        "producer": provenance.pop("producer") if reading else f"nature-dqn, format {format_version(file)}",
        "input_shape": architecture.input_shape,
        "layers": _layers(architecture),
        "head": asdict(architecture.head),
        "noisy": architecture.noisy,
        "parameters": sum(weight.size for weight in model.weights),
        "findings": findings | {name: findings[name] | {"value": None} for name in unknown},
        "unknown": unknown,
        "remedies": {name: remedy(name, reading) for name in unknown} if reading else {},
        "readings": list(reading.geometries) if reading and "geometry" in unknown else [],
        "outputs": outputs_of(settings),
        "game_settings": model.game_settings,
        "provenance": provenance,
    }


def _layers(architecture: Architecture) -> list[Facts]:
    if isinstance(architecture, OwnArchitecture):
        return [
            {"name": name, "type": "keras", "weight": shape, "output": ()}
            for name, shape in architecture.weight_shapes.items()
        ]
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
    noun = "vector" if height == 1 else "frame"
    if frames > 1:
        noun += "s"
    output = "unknown" if {"head", "distribution"} & set(facts["unknown"]) else _head_text(facts["head"])
    if facts["noisy"]:
        output += ", noisy"
    overview = [
        ("File", facts["file"]),
        ("Producer", facts["producer"]),
        ("Input", f"{frames} {noun} of {size}"),
        ("Output", output),
        (
            "Buttons",
            outputs_text(**facts["outputs"]) if facts["outputs"] else "for an Atari game, --game names them",
        ),
        ("Parameters", f"{facts['parameters']:,}"),
    ]
    layers = [
        (printable(layer["name"]), _layer_text(layer), "x".join(map(str, layer["output"])))
        for layer in facts["layers"]
    ]
    sections = [
        text_table(overview),
        text_table(layers, ("Layer", "", "Output")),
        text_table(_finding_row(name, **finding) for name, finding in facts["findings"].items()),
        text_table(facts["game_settings"].items()),
        text_table(facts["provenance"].items()),
        "\n".join(_remedy(name, hints) for name, hints in facts["remedies"].items()),
    ]
    return "\n\n".join(filter(None, sections))


def _remedy(name: str, hints: str) -> str:
    by_play = " `eval` with --game may settle it by play." if name in SETTLED_BY_PLAY else ""
    return f"To settle the {name.replace('_', ' ')}, pass {hints}.{by_play}"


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
    if layer["type"] == "keras":
        return f"a Keras layer with weights of {'x'.join(map(str, layer['weight']))}"
    if layer["type"] == "dense":
        text = f"dense {layer['units']}"
    else:
        stride, padding = shown("strides", [layer["stride"]]), shown("padding", [layer["padding"]])
        text = "convolution {} of {}x{}".format(layer["filters"], *layer["kernel"])
        text += f", stride {stride}, padding {padding}"
    if layer.get("norm"):
        text += ", layer normalization"
    if layer["activation"] != "linear":
        names = {"relu": "ReLU", "prelu": "PReLU"}
        text += ", " + names.get(layer["activation"], layer["activation"].replace("leaky", "leaky ReLU "))
    if pooling := layer.get("pooling"):
        text += (
            ", max pooling {}x{}".format(*pooling["kernel"])
            + f", stride {shown('strides', [pooling['stride']])}"
        )
    return text


def _finding_row(name: str, value: Any, status: str, reason: str) -> tuple[str, str, str]:
    text = "?" if status == "unknown" else shown(name, value)
    return name.replace("_", " "), status, f"{text} ({reason})" if reason else text
