"""The options of `uct` and `imitate`."""

from dataclasses import dataclass

from nature_dqn.settings.declaration import Declared, require, setting, threads_setting

EXPLORATION = 1.414
_OLDER_SPELLINGS = {-1.0: "standardised", -2.0: "rescaled"}


@dataclass(frozen=True, kw_only=True)
class SearchSettings(Declared):
    """The search."""

    simulations: int = setting(100, "Simulations for each move.", low=1, high=2**31 - 1)
    horizon: int = setting(100, "Steps of a rollout, after the tree's last node.", high=1_000_000)
    discount: float = setting(1.0, "Discount per step.", high=1)
    exploration: float = setting(
        EXPLORATION,
        "c in value + c sqrt(ln N / n). -1 and -2 are older spellings of --values standardised and rescaled.",
        low=-2,
    )
    values: str = setting(
        "rescaled",
        "A node's values as they are, with mean 0 and deviation 1, or from 0 to 1.",
        choices=("raw", "standardised", "rescaled"),
    )
    keep_tree: bool = setting(False, "Start each search from the subtree of the last move.")
    rollout: str = setting(
        "random", "Who plays inside simulations: random, or a weights file or run folder.", kind="path"
    )
    rollout_epsilon: float = setting(
        0.05, "Chance of a random action in a network's rollout.", high=1, needs={"a_rollout_network": True}
    )

    @property
    def a_rollout_network(self) -> bool:
        return self.rollout != "random"

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.exploration < 0:
            meant = _OLDER_SPELLINGS.get(self.exploration)
            require(
                meant is not None, f"exploration must be at least 0, or -1 or -2, not {self.exploration:g}"
            )
            require(
                self.values in ("rescaled", meant),
                f"exploration {self.exploration:g} means values {meant}, not {self.values}",
            )
            object.__setattr__(self, "values", meant)
            object.__setattr__(self, "exploration", EXPLORATION)


@dataclass(frozen=True, kw_only=True)
class PlaySettings(Declared):
    """The real episodes, and their record."""

    episodes: int = setting(1, "Episodes to play.", low=1, high=100_000)
    max_steps: int = setting(10_000, "Steps after which an episode is cut off.", low=1)
    seed: int = setting(1, "One seed gives one result, whatever the number of workers.")
    behaviour: str = setting(
        "uct", "Who really moves: uct, random, or a weights file or run folder.", kind="path"
    )
    epsilon: float = setting(0.0, "Chance of a random move instead.", high=1)
    workers: int = setting(1, "Processes, each playing whole episodes.", low=1, high=4096)
    backend: str = setting("", "filter or keras, for the networks. Left out: filter, unless they need keras.")
    out: str = setting("", "A folder to record a data set in, or to add to.", kind="path")
    rgb: bool = setting(False, "Record the raw RGB screens too.", needs={"out": True})
    chunk_steps: int = setting(100, "Steps in a file of the data set.", low=1, high=5000, needs={"out": True})


@dataclass(frozen=True, kw_only=True)
class ImitationSettings(Declared):
    """Imitation."""

    out: str = setting("imitation.h5", "The weights file to write.", kind="path")
    method: str = setting(
        "classification", "Learn UCT's action, or its values.", choices=("classification", "regression")
    )
    mirror: bool = setting(False, "Add each state's left-right mirror image, with mirrored actions.")
    network: str = setting("nips", "The layers.", choices=("nature", "nips", "linear"))
    epochs: int = setting(10, "Passes over the data.", low=1)
    batch_size: int = setting(32, "States in an update.", low=1, high=65_536)
    learning_rate: float = setting(0.00025, "Adam's step size.", positive=True)
    holdout: float = setting(0.1, "Share of the episodes that are kept for testing.", high=0.99)
    buffer_steps: int = setting(50_000, "Steps that are in memory, and shuffled, at once: 7 kB each.", low=1)
    seed: int = setting(1, "One seed gives one result.")
    backend: str = setting("", "filter or keras. Left out: filter, unless the network needs keras.")
    threads: int = threads_setting()
