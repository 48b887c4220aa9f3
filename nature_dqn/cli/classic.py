"""`nature-dqn classic`: the 2015 program's command line."""

import argparse
import os
from pathlib import Path

from nature_dqn.errors import InputError
from nature_dqn.settings import classic
from nature_dqn.storage.paths import user_path

from .hints import add_hint_flags, given_hints
from .train import add_run_flags, train_or_show


def configure(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "An option that is left out has its 2015 default, which is often not the paper's value."
    add_run_flags(parser)
    parser.add_argument("--backend", metavar="keras|filter", help="[filter, or keras if -gpu names a device]")
    section = parser.add_argument_group("The 2015 options")
    for name, meaning in classic.OPTIONS.items():
        section.add_argument(f"-{name}", default=argparse.SUPPRESS, metavar="VALUE", help=meaning)
    add_hint_flags(parser)


def run(args: argparse.Namespace) -> None:
    from nature_dqn.environments.atari.names import game_name

    options = {name: getattr(args, name) for name in classic.OPTIONS if name in args}
    flags = classic.translate(options) | ({"backend": args.backend} if args.backend else {})
    _check_rom(user_path(options.get("game_path", "")) / f"{options['env']}.bin", game_name(options["env"]))
    if "name" in options and not args.out:
        args.out = user_path(options["name"])
    if "gpu" in options:  # 2015 counted devices from 1; 0 took the first, and -1 the CPU
        device = classic.gpu_number(options["gpu"])
        os.environ["CUDA_VISIBLE_DEVICES"] = str(device if device < 0 else max(device - 1, 0))
        if device >= 0:
            flags.setdefault("backend", "keras")
            if not args.dry_run:
                _require_gpu(flags["backend"], device)
    train_or_show(args, None, flags, given_hints(args))


def _check_rom(path: Path, game: str) -> None:
    """The installed ROM is played. One at the 2015 path must be the same cartridge."""
    import hashlib

    from nature_dqn.environments.atari.names import find_rom

    if path.is_file() and hashlib.md5(path.read_bytes()).hexdigest() != find_rom(game).md5:
        raise InputError(f"-game_path: {path} is not the ROM of {game} that the emulator supports")


def _require_gpu(backend: str, device: int) -> None:
    from nature_dqn.api.learners import create_learner

    found = create_learner(1, backend=backend, network="linear").backend.platform().get("device", "cpu")
    if found == "cpu":
        raise InputError(
            f"-gpu {device} cannot be honoured: the {backend} backend has no such GPU. Use -gpu -1."
        )
