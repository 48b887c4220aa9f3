"""The keywords of the public functions, for editors and type checkers.

`tools/keywords` writes this file from the settings' declarations. Do not edit it.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from os import PathLike
from typing import TYPE_CHECKING, Any, TypeAlias, TypedDict

if TYPE_CHECKING:
    import gymnasium

    from nature_dqn.agent.network import Network

Number: TypeAlias = float | str  # text such as "250k" is a number too
Path: TypeAlias = str | PathLike[str]
Part: TypeAlias = str | Callable[..., Any]


class LearnerKeywords(TypedDict, total=False):
    preset: str
    seed: Number
    observation: str
    channels: Number
    colour: bool
    history: Number
    height: Number
    width: Number
    network: Part | int | Sequence[int]
    padding: Number
    filler: str
    filler_gain: Number
    filler_std: Number
    dueling: bool
    distributional: bool
    atoms: Number
    v_min: Number
    v_max: Number
    quantiles: Number
    noisy: bool
    noisy_sigma: Number
    backend: str
    threads: Number
    float64: bool
    loss: Part
    clip_delta: Number
    loss_reduction: str
    optimizer: str
    centered: bool
    rms_decay: Number
    rms_epsilon: Number
    adam_epsilon: Number
    momentum: Number
    weight_decay: Number
    bias_rate_factor: Number
    bias_decay_factor: Number
    conv_gradient_factor: Number
    max_grad_norm: Number
    discount: Number
    learning_rate: Number
    learning_rate_policy: str
    learning_rate_end: Number
    learning_rate_gamma: Number
    learning_rate_steps: Number
    update_every: Number
    target_network: bool
    target_tau: Number
    double: bool
    target_rule: Part | None


class TrainKeywords(LearnerKeywords, total=False):
    name: str
    protocol: str | int
    steps: Number
    init: "Path | Network"
    eval_every: Number
    eval_steps: Number
    eval_epsilon: Number
    save_every: Number
    save_versions: Number
    log_every: Number
    layers_every: Number
    callbacks: Sequence[Part] | None
    game: str
    env: "Part | gymnasium.Env[Any, Any]"
    env_kwargs: Mapping[str, Any] | str
    action_mask: bool
    channel_axis: str
    action_set: str | int | Sequence[int] | Sequence[str]
    mode: Number
    difficulty: Number
    action_repeat: Number
    random_repeat: bool
    sticky_actions: Number
    random_starts: Number
    life_terminal: bool
    fire_on_reset: bool
    frame_cap: Number
    pool: str
    pool_frames: Number
    grey: str
    crop: str
    resize: str
    history_start: str
    policy: Part | None
    epsilon_start: Number
    epsilon_end: Number
    epsilon_steps: Number
    learn_start: Number
    update_repeats: Number
    target_every: Number
    replay: bool
    replay_from: Path | Iterable[Any]
    reward_rule: Part | None
    sampler: Part | None
    transform: Part | None
    replay_size: Number
    batch_size: Number
    draw_size: Number
    validation_size: Number
    n_step: Number
    min_reward: Number
    max_reward: Number
    rescale_rewards: bool
    prioritized: bool
    priority_alpha: Number
    beta_start: Number
    beta_end: Number
    beta_steps: Number


class ResumeKeywords(TypedDict, total=False):
    steps: Number
    backend: str
    threads: Number
    name: str
    save_every: Number
    log_every: Number
    layers_every: Number
    eval_every: Number
    callbacks: Sequence[Part] | None
    env: "Part | gymnasium.Env[Any, Any]"
    network: Part | int | Sequence[int]
    loss: Part
    target_rule: Part | None
    policy: Part | None
    reward_rule: Part | None
    sampler: Part | None
    transform: Part | None


class SweepKeywords(TrainKeywords, total=False):
    final_episodes: Number
    workers: Number
    index: Number
    ray: str
    cpus: Number
    gpus: Number
    memory: Number
    node_wait: Number


class GameKeywords(TypedDict, total=False):
    action_mask: bool
    observation: str
    channel_axis: str
    action_set: str | int | Sequence[int] | Sequence[str]
    mode: Number
    difficulty: Number
    action_repeat: Number
    random_repeat: bool
    sticky_actions: Number
    random_starts: Number
    life_terminal: bool
    fire_on_reset: bool
    frame_cap: Number
    pool: str
    pool_frames: Number
    colour: bool
    grey: str
    crop: str
    resize: str
    height: Number
    width: Number
    channels: Number
    history: Number
    history_start: str


class HintKeywords(TypedDict, total=False):
    architecture: Any
    entry: Any
    flatten: Any
    dueling: Any
    distribution: Any
    strides: Any
    padding: Any
    pooling: Any
    activation: Any
    batch_norm: Any
    input_size: Any
    input_scale: Any
    input_statistics: Any
    frame_order: Any
    flip: Any


class EvaluateKeywords(HintKeywords, total=False):
    protocol: str | int
    episodes: Number
    epsilon: Number
    max_frames: Number
    random_starts: Number
    sticky_actions: Number
    seed: Number
    backend: str
    threads: Number
    network: Part | int | Sequence[int]
    window: Number
    out: Path
    render: bool
    video: Path
    game: str
    env: "Part | gymnasium.Env[Any, Any]"
    env_kwargs: Mapping[str, Any] | str
    action_mask: bool
    observation: str
    channel_axis: str
    action_set: str | int | Sequence[int] | Sequence[str]
    mode: Number
    difficulty: Number
    action_repeat: Number
    random_repeat: bool
    fire_on_reset: bool
    pool: str
    pool_frames: Number
    colour: bool
    grey: str
    crop: str
    resize: str
    height: Number
    width: Number
    channels: Number
    history: Number
    history_start: str
