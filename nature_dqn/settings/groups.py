"""Every training setting, with its 2015 value. A step is an agent decision; a frame is an emulator frame."""

import math
import re
from dataclasses import dataclass

from nature_dqn.machine.resources import available_cores
from nature_dqn.parts import names_code

from .declaration import BUILT_IN, OWN, Declared, require, setting, threads_setting
from .presets import PRESETS
from .protocols import PROTOCOLS

RAM_BYTES = 128  # of an Atari

# What a setting needs in order to have an effect.
_ATARI = {"env": False}
_GYMNASIUM = {"env": True}
_SCREENS = {"observation": ("screen",)}
_NOT_VECTORS = {"observation": ("screen", "frames", "grid")}
_FRESH_WEIGHTS = {"init": False}
_BUILT_IN_SAMPLER = {"sampler": False}
_BUILT_IN_LOSS = {"loss": (BUILT_IN,)}
_RMSPROP = {"optimizer": ("rmsprop", "caffe-rmsprop")}


@dataclass(frozen=True, kw_only=True)
class GameSettings(Declared):
    """The game, and what the agent sees of it."""

    game: str = setting(
        "breakout", "The Atari game: pong, SpaceInvaders, ALE/Breakout-v5, ... See `roms list`.", needs=_ATARI
    )
    env: str = setting(
        "",
        "Instead of a game, a Gymnasium environment with discrete actions: ID, module:ID or module:function.",
        kind="environment",
    )
    env_kwargs: str = setting(
        "",
        "Keywords that the environment is made with: map_name=8x8,is_slippery=false, or JSON.",
        kind="keywords",
        needs=_GYMNASIUM,
    )
    action_mask: bool = setting(
        False,
        'Take only the actions that info["action_mask"] allows. It is on for an env.',
        needs=_GYMNASIUM,
    )
    observation: str = setting(
        "",
        "How observations reach the network. screen: an image, made grey and resized. frames: bytes, at "
        "their own size. grid: numbers in channels, rows and columns. vector: numbers in a row; of an Atari "
        "game, its RAM. Left out: what suits the environment.",
        choices=("screen", "frames", "grid", "vector"),
    )
    channel_axis: str = setting(
        "last",
        "Where an env's observations have their channels. Left out: told from their shape.",
        choices=("first", "last"),
        needs={**_GYMNASIUM, **_NOT_VECTORS},
    )
    action_set: str = setting(
        "2015", "2015, ale, atari-py, full, or a list of buttons or their numbers: NOOP,RIGHT,LEFT or 0,3,4."
    )
    mode: int = setting(
        -1, "The cartridge's game variation. -1: its default.", low=-1, high=999, needs=_ATARI
    )
    difficulty: int = setting(-1, "The difficulty switches. -1: as in 2015.", low=-1, high=3, needs=_ATARI)
    action_repeat: int = setting(
        4, "Frames an action is held.", low=1, high=1000, needs={"random_repeat": False}
    )
    random_repeat: bool = setting(
        False, "Hold each action for 2 to 4 frames at random, as old Gym did.", needs=_ATARI
    )
    sticky_actions: float = setting(
        0.0, "Chance that a frame repeats the previous action.", high=1, needs=_ATARI
    )
    random_starts: int = setting(30, "Most no-op frames after a terminal.", high=10_000, needs=_ATARI)
    life_terminal: bool = setting(True, "In training, a lost life is a terminal.", needs=_ATARI)
    fire_on_reset: bool = setting(
        False, "Press FIRE after every terminal, and in evaluation after every lost life.", needs=_ATARI
    )
    frame_cap: int = setting(0, "Frames after which a game is cut off; the agent bootstraps there. 0: none.")
    pool: str = setting(
        "max", "How the last frames become one.", choices=("max", "mean", "none"), needs=_NOT_VECTORS
    )
    pool_frames: int = setting(
        2, "Frames that are pooled.", low=1, high=16, needs={**_NOT_VECTORS, "pool": ("max", "mean")}
    )
    colour: bool = setting(False, "Keep the screen's red, green and blue as three channels.", needs=_SCREENS)
    grey: str = setting(
        "torch",
        "Which library's formula turns colour into grey.",
        choices=("torch", "ale", "opencv", "skimage"),
        needs={**_SCREENS, "colour": False},
    )
    crop: str = setting(
        "",
        "The screen's rows, and columns, that are kept before it is shrunk: 34:194 or 34:194,8:160.",
        needs=_SCREENS,
    )
    resize: str = setting(
        "torch",
        "How the screen is shrunk.",
        choices=("torch", "area", "bilinear", "pillow", "nearest"),
        needs=_SCREENS,
    )
    height: int = setting(84, "Rows of an observation.", low=1, high=4096)
    width: int = setting(84, "Columns of an observation.", low=1, high=100_000)
    channels: int = setting(
        1, "Channels of an observation.", low=1, high=4096, needs={"observation": ("frames", "grid")}
    )
    history: int = setting(4, "Observations (frames) in a state.", low=1, high=255)
    history_start: str = setting(
        "zeros", "What fills a state before a life's first observation.", choices=("zeros", "copies")
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if not self.observation:
            is_vector = self.height == 1 and (bool(self.env) or self.width == RAM_BYTES)
            object.__setattr__(self, "observation", "vector" if is_vector else "screen")
        is_spelled = re.fullmatch(r"(\d{1,5}:\d{1,5}(,\d{1,5}:\d{1,5})?)?", self.crop)
        require(
            bool(is_spelled) and all(span.start < span.stop for span in self.kept),
            f"crop must be TOP:BOTTOM or TOP:BOTTOM,LEFT:RIGHT, such as 34:194, not {self.crop!r}",
        )

    @property
    def kept(self) -> tuple[slice, ...]:
        """`crop` as an index into a screen."""
        return tuple(slice(*map(int, span.split(":"))) for span in self.crop.split(",") if span)

    @property
    def observation_channels(self) -> int:
        return 3 if self.colour else self.channels

    @property
    def observation_shape(self) -> tuple[int, ...]:
        """A vector is one row. With a single channel there is no axis of channels."""
        if self.observation_channels == 1:
            return self.height, self.width
        return self.observation_channels, self.height, self.width

    @property
    def observation_type(self) -> str:
        """The network divides bytes by 255, and takes floats as they are."""
        return "uint8" if self.observation in ("screen", "frames") else "float32"

    @property
    def input_shape(self) -> tuple[int, int, int]:
        """The channels, rows and columns of a state. The oldest observation's channels come first."""
        return self.history * self.observation_channels, self.height, self.width

    @property
    def task(self) -> str:
        """The name of what is played."""
        name = str(self.env or self.game)
        return f"{name}({self.env_kwargs})" if self.env_kwargs else name

    @property
    def vectors(self) -> bool:
        return self.observation == "vector"


@dataclass(frozen=True, kw_only=True)
class NetworkSettings(Declared):
    """The network."""

    network: str = setting(
        "nature",
        "nature, nips, linear, mario, simple, or layers such as 32x8/4,64x4/2,256: 32 filters of 8x8 with "
        "stride 4, and so on to 256 units. Or your own Keras model, as module:function.",
        kind="name or part",
    )
    padding: int = setting(
        1, "Zeros around the input of the nature network.", high=7, needs={"network": ("nature",)}
    )
    filler: str = setting(
        "own",
        "The weight initializer: the network's own (Torch7's, or Caffe's for mario and simple), He's "
        "gaussian, Xavier's uniform, or LeCun's uniform.",
        choices=("own", "he", "xavier", "lecun"),
        needs={**_FRESH_WEIGHTS, "network": (BUILT_IN,)},
    )
    filler_gain: float = setting(
        1.0,
        "Factor on the weights that he, xavier or lecun draws.",
        positive=True,
        needs={**_FRESH_WEIGHTS, "network": (BUILT_IN,), "filler": ("he", "xavier", "lecun")},
    )
    filler_std: float = setting(
        0.01,
        "Standard deviation of Caffe's gaussian initializer. The original networks used 1.",
        positive=True,
        needs={**_FRESH_WEIGHTS, "network": ("mario", "simple"), "filler": ("own",)},
    )
    dueling: bool = setting(False, "Separate value and advantage streams.")
    distributional: bool = setting(False, "Learn a distribution of returns (C51).")
    atoms: int = setting(51, "Atoms of that distribution.", low=2, high=1000, needs={"distributional": True})
    v_min: float = setting(-10.0, "Return at the lowest atom.", low=-1e9, needs={"distributional": True})
    v_max: float = setting(10.0, "Return at the highest atom.", low=-1e9, needs={"distributional": True})
    quantiles: int = setting(0, "Learn this many quantiles of the return (QR-DQN). 0: its mean.", high=1000)
    noisy: bool = setting(False, "Factorised Gaussian noise on the dense layers.")
    noisy_sigma: float = setting(
        0.5, "Initial scale of that noise, times 1/sqrt(fan-in).", needs={"noisy": True, **_FRESH_WEIGHTS}
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if names_code(self.network):
            require(
                not (self.dueling or self.noisy),
                f"dueling and noisy change the built-in layers, and cannot change network {self.network}. "
                "Build them into the model. Under a preset that has them, add --no-dueling --no-noisy.",
            )
        else:
            object.__setattr__(self, "network", "".join(self.network.lower().split()))
        require(self.v_min < self.v_max, f"v_min ({self.v_min}) must be below v_max ({self.v_max})")
        require(self.quantiles != 1, "quantiles must be 0, or at least 2")
        require(not (self.quantiles and self.distributional), "choose quantiles or distributional, not both")


@dataclass(frozen=True, kw_only=True)
class SolverSettings(Declared):
    """The backend, the loss and the optimizer."""

    backend: str = setting(
        "filter",
        "filter (fastest on a CPU) or keras (the reference; uses a GPU). Left out: filter, unless the "
        "network or the loss needs keras.",
    )
    threads: int = threads_setting()
    float64: bool = setting(False, "Compute in double precision.")
    loss: str = setting(
        "huber",
        "squared is half the squared error; euclidean is Caffe's, which divides that by the batch size. "
        "Or your own, as module:function.",
        choices=("huber", "squared", "euclidean", "cross-entropy", "quantile"),
        kind="name or part",
    )
    clip_delta: float = setting(
        1.0,
        "Bound on the TD error under the Huber loss.",
        positive=True,
        needs={"loss": ("huber", "quantile")},
    )
    loss_reduction: str = setting(
        "sum",
        "How the batch's losses are combined.",
        choices=("sum", "mean"),
        needs={"loss": ("huber", "squared", "cross-entropy", "quantile", OWN)},
    )
    optimizer: str = setting(
        "rmsprop",
        "rmsprop has its epsilon inside the root, as in 2015; caffe-rmsprop outside, and is never centred.",
        choices=("rmsprop", "caffe-rmsprop", "sgd", "adam"),
    )
    centered: bool = setting(
        True, "rmsprop subtracts the squared mean gradient.", needs={"optimizer": ("rmsprop",)}
    )
    rms_decay: float = setting(
        0.95, "Decay of RMSProp's averages: the paper's \"gradient momentum\".", high=0.999999, needs=_RMSPROP
    )
    rms_epsilon: float = setting(0.01, "RMSProp's epsilon (Caffe's delta).", positive=True, needs=_RMSPROP)
    adam_epsilon: float = setting(
        1e-8,
        "Adam's epsilon, added to the bias-corrected root.",
        positive=True,
        needs={"optimizer": ("adam",)},
    )
    momentum: float = setting(
        0.0, "Momentum of sgd. RMSProp's is --rms-decay.", high=0.999999, needs={"optimizer": ("sgd",)}
    )
    weight_decay: float = setting(0.0, "L2 penalty: each weight, times this, is added to its gradient.")
    bias_rate_factor: float = setting(1.0, "Factor on the learning rate of biases (Caffe's lr_mult).")
    bias_decay_factor: float = setting(
        1.0, "Factor on the weight decay of biases (Caffe's decay_mult).", needs={"weight_decay": True}
    )
    conv_gradient_factor: float = setting(1.0, "Factor on the convolutions' gradient, before clipping.")
    max_grad_norm: float = setting(0.0, "Bound on the whole gradient's norm, before weight decay. 0: none.")

    @property
    def averages_loss(self) -> bool:
        return self.loss_reduction == "mean" or self.loss == "euclidean"

    @property
    def thread_count(self) -> int:
        return self.threads or available_cores()


@dataclass(frozen=True, kw_only=True)
class UpdateSettings(Declared):
    """The Q-learning update."""

    discount: float = setting(0.99, "Discount per step.", high=1)
    learning_rate: float = setting(0.00025, "The optimizer's step size.")
    learning_rate_policy: str = setting(
        "fixed",
        "linear falls to learning_rate_end; step multiplies by learning_rate_gamma every "
        "learning_rate_steps.",
        choices=("fixed", "linear", "step"),
    )
    learning_rate_end: float = setting(
        0.0,
        "Last rate of the linear policy, which giving it chooses.",
        needs={"learning_rate_policy": ("linear",)},
    )
    learning_rate_gamma: float = setting(
        0.1, "Factor of the step policy.", high=1, needs={"learning_rate_policy": ("step",)}
    )
    learning_rate_steps: int = setting(
        1_000_000,
        "Steps of the linear fall, or between two cuts.",
        low=1,
        needs={"learning_rate_policy": ("linear", "step")},
    )
    update_every: int = setting(4, "Steps between updates.", low=1, high=100_000)
    target_network: bool = setting(True, "Bootstrap from a stable copy of the network.")
    target_tau: float = setting(
        1.0,
        "Soft updates: the share of the way that a target copy goes. Unless --target-every is given, a value "
        "below 1 copies after every update.",
        high=1,
        positive=True,
        needs={"target_network": True},
    )
    double: bool = setting(
        False,
        "Double Q-learning: the online network picks the next action, and the target values it.",
        needs={"target_rule": False, "target_network": True, **_BUILT_IN_LOSS},
    )
    target_rule: str = setting(
        "", "Your own rule for the targets, as module:function.", kind="part", needs=_BUILT_IN_LOSS
    )


@dataclass(frozen=True, kw_only=True)
class AgentSettings(Declared):
    """Exploration and timing."""

    policy: str = setting("", "Your own choice of actions in training, as module:function.", kind="part")
    epsilon_start: float = setting(1.0, "Chance of a random action until learning starts.", high=1)
    epsilon_end: float = setting(0.1, "Its last value.", high=1)
    epsilon_steps: int = setting(1_000_000, "Steps of its linear fall, counted from learn_start.", low=1)
    learn_start: int = setting(50_000, "Steps before the first update.")
    update_repeats: int = setting(1, "Updates that are made every update_every steps.", low=1)
    target_every: int = setting(
        10_000,
        "Steps between target copies. The paper says updates; its code counts steps.",
        low=1,
        needs={"target_network": True},
    )


@dataclass(frozen=True, kw_only=True)
class ReplaySettings(Declared):
    """The replay memory."""

    replay: bool = setting(
        True,
        "Sample from the memory. Without it, a batch is the latest transitions.",
        needs=_BUILT_IN_SAMPLER,
    )
    replay_from: str = setting(
        "", "A run whose replay fills this one's before the first step.", kind="episodes"
    )
    reward_rule: str = setting("", "Your own reward to learn from, as module:function.", kind="part")
    sampler: str = setting("", "Your own choice of transitions, as module:Class(arguments).", kind="part")
    transform: str = setting("", "Your own change to each batch, as module:function.", kind="part")
    replay_size: int = setting(1_000_000, "Transitions kept.", low=1, needs={"replay": True})
    batch_size: int = setting(32, "Transitions in an update.", low=1, high=65_536)
    draw_size: int = setting(
        512,
        "Transitions drawn at once, to serve the next updates.",
        low=1,
        high=65_536,
        needs={"replay": True, "prioritized": False, **_BUILT_IN_SAMPLER},
    )
    validation_size: int = setting(500, "Transitions held for the V and TD-error curves.", high=65_536)
    n_step: int = setting(1, "Rewards summed before bootstrapping.", low=1, high=1000)
    min_reward: float = setting(-1.0, "Lower clamp on rewards. -inf: none.", low=-math.inf)
    max_reward: float = setting(1.0, "Upper clamp on rewards. inf: none.", low=-math.inf, high=math.inf)
    rescale_rewards: bool = setting(True, "Divide rewards by the largest clamped one seen, at least 1.")
    prioritized: bool = setting(
        False, "Sample in proportion to the last error, with importance weights.", needs=_BUILT_IN_SAMPLER
    )
    priority_alpha: float = setting(0.5, "Exponent on the error.", high=1, needs={"prioritized": True})
    beta_start: float = setting(
        0.4, "First exponent of the importance weights. 0: no weights.", high=1, needs={"prioritized": True}
    )
    beta_end: float = setting(1.0, "Its last value.", high=1, needs={"prioritized": True})
    beta_steps: int = setting(
        50_000_000, "Steps of its linear rise, counted from learn_start.", low=1, needs={"prioritized": True}
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        require(self.min_reward <= self.max_reward, "min_reward must not be above max_reward")
        require(self.replay or not self.prioritized, "prioritized needs a replay: leave out --no-replay")

    @property
    def capacity(self) -> int:
        """Slots in the memory. Without a replay, it keeps enough to draw the validation set from."""
        return self.replay_size if self.replay else min(self.replay_size, 10_000 + 2 * self.batch_size)


@dataclass(frozen=True, kw_only=True)
class RunSettings(Declared):
    """The run."""

    preset: str = setting("nature", "The values that the others start from.", choices=tuple(PRESETS))
    name: str = setting("", "The run's label in reports.")
    protocol: str = setting(
        "2015",
        "How the run is scored. It sets the cap, no-ops, sticky actions, life signal and evaluation's ε.",
        choices=tuple(PROTOCOLS),
        needs=_ATARI,
    )
    steps: int = setting(50_000_000, "Steps of training.", low=1)
    seed: int = setting(1, "One seed gives one result.")
    init: str = setting(
        "", "Weights to start from: a file of ours, a run folder or a legacy file.", kind="path"
    )
    eval_every: int = setting(250_000, "Steps between evaluations. 0: none.")
    eval_steps: int = setting(125_000, "Steps of an evaluation.")
    eval_epsilon: float = setting(0.05, "Chance of a random action in an evaluation.", high=1)
    save_every: int = setting(125_000, "Steps between checkpoints.", low=1)
    save_versions: int = setting(
        0,
        "Keep a network for each period of this many steps: its last checkpoint's, as weights_N.h5. 0: none.",
    )
    log_every: int = setting(5_000, "Steps between rows of progress.csv.", low=1)
    layers_every: int = setting(5_000, "Steps between rows of layers.csv. 0: none.")
    callbacks: tuple[str, ...] = setting(
        (), "Your own functions that are shown the run's events, each as module:function.", kind="part"
    )


@dataclass(frozen=True, kw_only=True)
class LearnerSettings(UpdateSettings, SolverSettings):
    """All that a learner needs besides its network."""


@dataclass(frozen=True, kw_only=True)
class Settings(ReplaySettings, AgentSettings, LearnerSettings, NetworkSettings, GameSettings, RunSettings):
    """All that defines a run. Make one with `resolve`, which applies the preset."""

    def __post_init__(self) -> None:
        super().__post_init__()
        if not names_code(self.loss):
            self._require_loss_of_head()
        for name in KERAS_PARTS:
            part = getattr(self, name)
            require(
                self.backend != "filter" or not names_code(part),
                f"the filter backend cannot run your own {name}, {part}: use --backend keras",
            )
        require(
            self.replay_size > self.history + self.n_step,
            f"replay_size ({self.replay_size}) must be above history + n_step "
            f"({self.history + self.n_step}) to hold one transition",
        )

    def _require_loss_of_head(self) -> None:
        for head, loss in HEAD_LOSSES.items():
            has_head = bool(getattr(self, head))
            require(self.loss == loss or not has_head, f"{head} learns by the {loss} loss, not {self.loss}")
            require(has_head or self.loss != loss, f"loss {loss} needs {head}")


KERAS_PARTS = "network", "loss"  # each is a name of ours, or the user's function in Keras
HEAD_LOSSES = {"distributional": "cross-entropy", "quantiles": "quantile"}
GROUPS = (
    RunSettings,
    GameSettings,
    NetworkSettings,
    SolverSettings,
    UpdateSettings,
    AgentSettings,
    ReplaySettings,
)
