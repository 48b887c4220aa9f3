"""What may be asked of an explanation besides how the game is played."""

from dataclasses import dataclass

from nature_dqn.settings.declaration import Declared, network_code_setting, setting, threads_setting


@dataclass(frozen=True, kw_only=True)
class ExplainOptions(Declared):
    """The explanation."""

    out: str = setting("explanation", "The folder for the page and its figures.", kind="path")
    steps: int = setting(4_500, "Steps to play, in as many games as that takes.", low=1, high=27_000)
    backend: str = setting("", "filter or keras. Left out: filter, unless the network needs keras.")
    threads: int = threads_setting()
    network: str = network_code_setting()
