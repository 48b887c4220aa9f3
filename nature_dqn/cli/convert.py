"""`nature-dqn convert SRC DST`."""

import argparse
import json
from importlib.util import find_spec
from pathlib import Path

from nature_dqn.errors import InputError
from nature_dqn.settings import GameSettings
from nature_dqn.settings.config import read_stored
from nature_dqn.storage.atomic import make_folder
from nature_dqn.storage.names import SETTINGS
from nature_dqn.storage.paths import user_path

from .flags import add_flags, add_trust_flag, given
from .hints import add_hint_flags, given_hints

_FORMATS = {
    ".caffemodel.h5": "caffe",
    ".onnx": "onnx",
    ".keras": "keras",
    ".h5": "nature-dqn",
    ".hdf5": "nature-dqn",
}


def configure(parser: argparse.ArgumentParser) -> None:
    parser.epilog = (
        "DST's ending chooses the format:\n"
        "  NAME.h5             ours, with the game settings and all that a legacy file left open\n"
        "  NAME.keras          a model of stock layers that plain Keras loads\n"
        "  NAME.onnx           for any ONNX runtime, with the buttons and the preprocessing as metadata\n"
        "  NAME.caffemodel.h5  Caffe's weights, with NAME.prototxt and NAME_solver.prototxt\n"
        "With --game, what a legacy file leaves open is settled by playing it."
    )
    parser.add_argument(
        "source", type=user_path, metavar="SRC", help="Our weights, a legacy file or a run folder."
    )
    parser.add_argument("destination", type=user_path, metavar="DST", help="The file to write.")
    parser.add_argument("--force", action="store_true", help="Replace files that exist.")
    parser.add_argument(
        "--network", default="", metavar="MODULE:FUNCTION", help="Builds a Keras model with your own layers."
    )
    add_trust_flag(parser)
    add_hint_flags(parser)
    add_flags(parser, GameSettings)


def run(args: argparse.Namespace) -> None:
    destination = args.destination
    hints = given_hints(args)
    kind = _format(destination)
    if kind == "onnx" and not find_spec("onnx"):
        raise InputError("writing ONNX needs the optional extra `onnx`: pip install onnx")

    from nature_dqn.formats.caffe.solver import caffe_settings
    from nature_dqn.formats.caffe.writer import caffe_paths, write_caffe
    from nature_dqn.loading import open_model
    from nature_dqn.loading.matching import outputs_of, outputs_text
    from nature_dqn.network.own import OwnArchitecture
    from nature_dqn.network.weights_file import save_model

    paths = caffe_paths(destination) if kind == "caffe" else (destination,)
    for path in paths:
        if path.exists() and not path.is_file():
            raise InputError(f"{path} exists")
        if path.exists() and not args.force:
            raise InputError(f"{path} exists: pass --force to replace it")
    model = open_model(
        args.source,
        given(args, GameSettings),
        hints,
        needs_game=False,
        trust=args.trust,
        network=args.network,
        needs_code=kind == "keras",
    )
    if kind in ("caffe", "onnx") and isinstance(model.architecture, OwnArchitecture):
        raise InputError(f"{args.source} is a Keras model, not a chain of our layers: write .keras or .h5")
    outputs = outputs_of(model.game_settings)
    make_folder(destination.parent)
    if kind == "caffe":
        recorded = args.source / SETTINGS
        write_caffe(
            destination, model, caffe_settings(read_stored(recorded)[0] if recorded.is_file() else None)
        )
    elif kind == "keras":
        from nature_dqn.formats.keras.writer import write_keras  # it imports Keras, which takes seconds

        write_keras(destination, model)
    elif kind == "onnx":
        from nature_dqn.formats.onnx.writer import write_onnx

        write_onnx(destination, model, outputs | {"preprocessing": model.game_settings})
    else:
        save_model(destination, model)
    written = [str(path) for path in paths]
    if args.json:
        print(json.dumps({"format": kind, "files": written, "outputs": outputs}))
        return
    print(f"Wrote {', '.join(written)}.")
    if model.architecture.noisy and kind != "nature-dqn":
        print("It holds the mean weights, without the noise.")
    if outputs:
        print(f"Outputs: {outputs_text(**outputs)}.")


def _format(destination: Path) -> str:
    name = destination.name
    if name.endswith(".weights.h5"):
        raise InputError(
            f"{name} is how Keras names bare weights. End it in .keras, or in .h5 for our format."
        )
    for ending, kind in _FORMATS.items():
        if name.endswith(ending):
            return kind
    raise InputError(f"{destination} must end in .h5 (ours), .keras, .onnx or .caffemodel.h5")
