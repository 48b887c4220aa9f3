"""`nature-dqn convert SRC DST`."""

import argparse
import json
from pathlib import Path

from nature_dqn.errors import InputError
from nature_dqn.settings import GameSettings, resolve
from nature_dqn.storage.atomic import make_folder
from nature_dqn.storage.names import SETTINGS
from nature_dqn.storage.paths import user_path

from .flags import add_flags, given
from .hints import add_hint_flags, given_hints

_FORMATS = {".caffemodel.h5": "caffe", ".keras": "keras", ".h5": "nature-dqn", ".hdf5": "nature-dqn"}


def configure(parser: argparse.ArgumentParser) -> None:
    parser.epilog = (
        "DST's ending chooses the format:\n"
        "  NAME.h5             ours, with the game settings and all that a legacy file left open\n"
        "  NAME.keras          a model of stock layers that plain Keras loads\n"
        "  NAME.caffemodel.h5  Caffe's weights, with NAME.prototxt and NAME_solver.prototxt\n"
        "With --game, what a legacy file leaves open is settled by playing it."
    )
    parser.add_argument(
        "source", type=user_path, metavar="SRC", help="Our weights, a legacy file or a run folder."
    )
    parser.add_argument("destination", type=user_path, metavar="DST", help="The file to write.")
    parser.add_argument("--force", action="store_true", help="Replace files that exist.")
    add_hint_flags(parser)
    add_flags(parser, GameSettings)


def run(args: argparse.Namespace) -> None:
    destination, hints = args.destination, given_hints(args)
    kind = _format(destination)

    from nature_dqn.formats.caffe.solver import caffe_settings
    from nature_dqn.formats.caffe.writer import caffe_paths, write_caffe
    from nature_dqn.loading import open_model
    from nature_dqn.loading.matching import outputs_of, outputs_text
    from nature_dqn.network.weights_file import save_model

    paths = caffe_paths(destination) if kind == "caffe" else (destination,)
    for path in paths:
        if path.exists() and (not args.force or not path.is_file()):
            raise InputError(f"{path} exists" + ": pass --force to replace it" * path.is_file())
    model = open_model(args.source, given(args, GameSettings), hints, needs_game=False)
    make_folder(destination.parent)
    if kind == "caffe":
        recorded = args.source / SETTINGS
        write_caffe(destination, model, caffe_settings(resolve(recorded) if recorded.is_file() else None))
    elif kind == "keras":
        from nature_dqn.formats.keras.writer import write_keras  # it imports Keras, which takes seconds

        write_keras(destination, model)
    else:
        save_model(destination, model)
    outputs = outputs_of(model.game_settings)
    buttons = f"\nOutputs: {outputs_text(**outputs)}." if outputs else ""
    written = [str(path) for path in paths]
    means = " It holds the mean weights, without the noise." * (
        model.architecture.noisy and kind != "nature-dqn"
    )
    print(
        json.dumps({"format": kind, "files": written, "outputs": outputs})
        if args.json
        else f"Wrote {', '.join(written)}.{means}{buttons}"
    )


def _format(destination: Path) -> str:
    name = destination.name
    if name.endswith(".weights.h5"):
        raise InputError(
            f"{name} is how Keras names bare weights. End it in .keras, or in .h5 for our format."
        )
    for ending, kind in _FORMATS.items():
        if name.endswith(ending):
            return kind
    raise InputError(f"{destination} must end in .h5 (ours), .keras or .caffemodel.h5")
