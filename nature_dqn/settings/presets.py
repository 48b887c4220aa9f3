"""Named recipes: each is the settings in which it departs from the 2015 agent."""

import math
from typing import Any, NamedTuple


class Preset(NamedTuple):
    source: str
    differences: str  # from that source
    values: dict[str, Any]
    former: dict[str, Any] = {}  # where runs of version 0.1 had other values; their sweeps go on with those


_30_MINUTES = {"protocol": "30-minute"}
_UNCAPPED = {"protocol": "2015", "frame_cap": 0}
# The "tuned" Double DQN of van Hasselt et al., on which the dueling and prioritized papers build.
_TUNED_DOUBLE = {**_30_MINUTES, "double": True, "target_every": 30_000, "epsilon_end": 0.01}
_CLIPPED_ADAM = {**_30_MINUTES, "optimizer": "adam", "loss_reduction": "mean", "max_grad_norm": 10}
_RAINBOW = {
    **_CLIPPED_ADAM,
    "distributional": True,
    "double": True,
    "dueling": True,
    "prioritized": True,
    "noisy": True,
    "noisy_sigma": 0.1,
    "n_step": 3,
    "learning_rate": 6.25e-5,
    "adam_epsilon": 1.5e-4,
    "target_every": 32_000 // 4,
    "learn_start": 80_000 // 4,
    "epsilon_start": 0,
    "epsilon_end": 0,
}
_AS_IN_2015 = "The screen, the padding, the action sets and what follows a lost life are 2015's."
# What the agents of google/dopamine (5873f54) share.
_DOPAMINE = {
    "protocol": "sticky",
    "eval_epsilon": 0.001,
    "action_set": "ale",
    "grey": "ale",
    "resize": "area",
    "network": "32x8/4same,64x4/2same,64x3same,512",
    "loss_reduction": "mean",
    "learn_start": 20_000,
    "target_every": 8_000,
    "epsilon_end": 0.01,
    "epsilon_steps": 250_000,
}
_DOPAMINE_DISTRIBUTIONAL = {
    **_DOPAMINE,
    "filler": "lecun",
    "filler_gain": math.sqrt(1 / math.sqrt(3)),  # Dopamine multiplies the variance by 1 / sqrt(3)
    "optimizer": "adam",
}
_AT_THE_CAP = "At the frame cap the agent bootstraps."
_TENSORFLOWS_ADAM = "Adam's epsilon is added after the bias correction, not before it."
_SMALLEST_PRIORITY = "A loss has 1e-6 added to make its priority, not 1e-10."

PRESETS = {
    "nature": Preset(
        "Mnih et al. 2015, Human-level control through deep reinforcement learning",
        "Follows the published program where it departs from the paper.",
        {},
    ),
    "nips": Preset(
        "Mnih et al. 2013, Playing Atari with deep reinforcement learning",
        "The screen is shrunk, not cropped, and Space Invaders too is held for 4 frames. "
        "The paper gives no RMSProp constants, discount or warm-up: these are 2015's.",
        {
            "network": "nips",
            "steps": 10_000_000,
            "target_network": False,
            "update_every": 1,
            "loss": "squared",
            "pool": "none",
            "life_terminal": False,
            "random_starts": 0,
        },
    ),
    "double": Preset(
        "van Hasselt et al. 2016, Deep reinforcement learning with double Q-learning",
        "The paper's main agent, not its tuned one.",
        {"double": True},
    ),
    "dueling": Preset(
        "Wang et al. 2016, Dueling network architectures for deep reinforcement learning",
        "The learning rate is that of the paper's prioritized agent.",
        {
            **_TUNED_DOUBLE,
            "dueling": True,
            "learning_rate": 6.25e-5,
            "conv_gradient_factor": 0.5**0.5,
            "max_grad_norm": 10,
        },
        former={**_UNCAPPED, "conv_gradient_factor": 1},
    ),
    "prioritized": Preset(
        "Schaul et al. 2016, Prioritized experience replay, with dqn_zoo's values",
        "The proportional variant, with no uniform share. The TD error is clipped before it is weighted, not "
        "after. Each action has its own output bias, and evaluation's ε is 0.001, not 0.01. "
        f"{_AS_IN_2015}",
        {
            **_TUNED_DOUBLE,
            "prioritized": True,
            "priority_alpha": 0.6,
            "learning_rate": 6.25e-5,
            # dqn_zoo averages the loss, so its epsilon is 32² times smaller than this one for a sum.
            "rms_epsilon": 0.01 / 16,
        },
        former={**_UNCAPPED, "rms_epsilon": 0.01},
    ),
    "c51": Preset(
        "Bellemare et al. 2017, A distributional perspective on reinforcement learning, with dqn_zoo's "
        "values",
        _AS_IN_2015,
        {**_CLIPPED_ADAM, "distributional": True, "adam_epsilon": 0.01 / 32, "epsilon_end": 0.01},
        former={**_UNCAPPED, "max_grad_norm": 0},
    ),
    "qr-dqn": Preset(
        "Dabney et al. 2018, Distributional reinforcement learning with quantile regression, with dqn_zoo's "
        "values",
        _AS_IN_2015,
        {
            **_CLIPPED_ADAM,
            "quantiles": 201,
            "learning_rate": 5e-5,
            "adam_epsilon": 0.01 / 32,
            "epsilon_end": 0.01,
        },
    ),
    "rainbow": Preset(
        "Hessel et al. 2018, Rainbow: combining improvements in deep reinforcement learning, with dqn_zoo's "
        "values",
        "Noise is drawn once an update and is not truncated at 2, the two streams share their input noise, "
        "and evaluation has ε = 0.001 instead of noise. The output layers' biases have a mean as well as "
        "noise. Priorities are the cross-entropy, with no uniform share. Adam's epsilon is 1.5e-4, not "
        f"1.5625e-4. {_AS_IN_2015}",
        _RAINBOW,
        former={"protocol": "2015", "noisy_sigma": 0.5, "max_grad_norm": 0},
    ),
    "der": Preset(
        "van Hasselt et al. 2019, When to use parametric models in reinforcement learning? Data-efficient "
        "Rainbow, for Atari 100k",
        "Those of rainbow, but nothing is padded. No evaluation interrupts it: its last network is scored.",
        {
            **_RAINBOW,
            "steps": 100_000,
            "network": "32x5/5,64x5/5,256",
            "n_step": 20,
            "learning_rate": 1e-4,
            "update_every": 1,
            "target_every": 2_000,
            "learn_start": 1_600,
            "replay_size": 100_000,
            "beta_steps": 100_000 - 1_600,
            "eval_every": 0,
            "save_every": 25_000,
        },
    ),
    "dopamine": Preset(
        "Castro et al. 2018, Dopamine: its DQN for TensorFlow",
        f"RMSProp's mean square starts at 0, not 1. {_AT_THE_CAP}",
        {**_DOPAMINE, "filler": "xavier", "rms_epsilon": 1e-5},
    ),
    "dopamine-adam": Preset(
        "Castro et al. 2018, Dopamine: its DQN for JAX, with Adam and the squared loss",
        _AT_THE_CAP,
        {
            **_DOPAMINE,
            "filler": "xavier",
            "loss": "squared",
            "optimizer": "adam",
            "learning_rate": 6.25e-5,
            "adam_epsilon": 1.5e-4 / 2,  # as our squared loss is half of Dopamine's
        },
    ),
    "dopamine-c51": Preset(
        "Castro et al. 2018, Dopamine: its C51 for TensorFlow",
        f"{_TENSORFLOWS_ADAM} {_AT_THE_CAP}",
        {**_DOPAMINE_DISTRIBUTIONAL, "distributional": True, "adam_epsilon": 0.01 / 32},
    ),
    "dopamine-rainbow": Preset(
        "Castro et al. 2018, Dopamine: its Rainbow for TensorFlow, which is C51 with 3-step returns and "
        "priorities",
        f"{_TENSORFLOWS_ADAM} {_SMALLEST_PRIORITY} {_AT_THE_CAP}",
        {
            **_DOPAMINE_DISTRIBUTIONAL,
            "distributional": True,
            "n_step": 3,
            "prioritized": True,
            "beta_start": 0.5,
            "beta_end": 0.5,
            "learning_rate": 6.25e-5,
            "adam_epsilon": 1.5e-4,
        },
    ),
    "dopamine-qr": Preset(
        "Castro et al. 2018, Dopamine: its QR-DQN for JAX, with 3-step returns and priorities",
        f"{_SMALLEST_PRIORITY} {_AT_THE_CAP}",
        {
            **_DOPAMINE_DISTRIBUTIONAL,
            "quantiles": 200,
            "n_step": 3,
            "prioritized": True,
            # Dopamine finds importance weights only after the update, so they change just the loss it logs.
            "beta_start": 0,
            "beta_end": 0,
            "learning_rate": 5e-5,
            "adam_epsilon": 0.01 / 32,
        },
    ),
    "caffe": Preset(
        "The MemoryData DQNs written for Caffe (Jia et al. 2014)",
        "The original (fillers of deviation 1, batch 1, one frame, no replay, discount 0.01) diverges at "
        "84x84. These values are tested to train, on a small task at that size; no Atari score is claimed.",
        {
            "network": "mario",
            "loss": "euclidean",
            "optimizer": "sgd",
            "filler_std": 0.05,
            "learning_rate": 0.001,
            "momentum": 0.9,
        },
    ),
    "control": Preset(
        "No paper: a recipe for Gymnasium's classic control tasks, with --env",
        "NOT the 2015 recipe, and not for Atari.",
        {
            "backend": "filter",
            "steps": 100_000,
            "network": "128,128",
            "filler": "he",
            "double": True,
            "n_step": 5,
            "loss": "squared",
            "loss_reduction": "mean",
            "optimizer": "adam",
            "learning_rate": 1e-3,
            "learning_rate_end": 2e-5,
            "learning_rate_steps": 100_000,
            "max_grad_norm": 10,
            "batch_size": 64,
            "replay_size": 100_000,
            "learn_start": 1_000,
            "update_every": 2,
            "target_every": 250,
            "epsilon_end": 0.02,
            "epsilon_steps": 15_000,
            "eval_every": 10_000,
            "eval_steps": 5_000,
        },
    ),
    "laptop": Preset(
        "No paper: the quickest recipe we found for winning Pong on two cores",
        "NOT the 2015 recipe; do not report it as DQN.",
        {
            "backend": "filter",
            "steps": 550_000,
            "filler": "he",
            "n_step": 5,
            "discount": 0.98,
            "loss_reduction": "mean",
            "optimizer": "adam",
            "learning_rate": 1e-4,
            "replay_size": 100_000,
            "learn_start": 10_000,
            "target_every": 1_000,
            "epsilon_end": 0.01,
            "epsilon_steps": 50_000,
            "eval_every": 100_000,
            "eval_steps": 10_000,
            "save_every": 50_000,
        },
    ),
}
