"""The search, on hand-made trees."""

import math

import numpy as np
import pytest

from nature_dqn import InputError
from nature_dqn.planning.settings import SearchSettings
from nature_dqn.planning.uct import Node, normalised, search, select


class Tree:
    """`rewards` maps a sequence of actions to the reward of its last. Play ends after `depth` steps."""

    def __init__(self, rewards, depth, actions=2):
        self.rewards, self.depth, self.actions = rewards, depth, actions
        self.rng = np.random.default_rng(0)

    def rewind(self):
        self.path = ""

    def step(self, action):
        assert len(self.path) < self.depth
        self.path += str(action)
        reward = self.rewards.get(self.path, 0)
        return reward(self.rng) if callable(reward) else reward, len(self.path) == self.depth

    def rollout_action(self):
        return self.rng.integers(self.actions)


def searched(tree, seed=0, **settings):
    root = Node(tree.actions)
    return search(root, tree, SearchSettings(**settings), np.random.default_rng(seed)), root


def node_with(visits, values):
    node = Node(len(visits))
    node.visits, node.totals = visits, [n * value for n, value in zip(visits, values, strict=True)]
    return node


@pytest.mark.parametrize("values", ["raw", "standardised", "rescaled"])
@pytest.mark.parametrize(
    ("rewards", "best"),
    [
        ({"0": 0.3, "100": 1}, 1),  # patience pays
        ({"0": 0.5, "00": -1, "01": -1}, 1),  # a bait
        ({"0": 0.3, "10": 1, "11": -1}, 1),  # random play would rate 1 below 0
        ({"0": 0.6, "1": lambda rng: rng.random() < 0.2}, 0),  # a gamble
    ],
)
def test_the_best_move_is_found(rewards, best, values):
    moves = {
        searched(Tree(rewards, 3), seed, simulations=600, values=values, exploration=3)[0]
        for seed in range(3)
    }
    assert moves == {best}


@pytest.mark.parametrize(("discount", "best"), [(1, 1), (0.5, 0)])
def test_the_discount_decides_between_now_and_later(discount, best):
    later = {f"1{a}{b}": 2 for a in "01" for b in "01"}
    move, root = searched(Tree({"0": 1} | later, 3), discount=discount)
    assert (move, root.values) == (best, [1, 2 * discount**2])


def test_a_rollout_lasts_for_the_horizon():
    tree = Tree({"0" * depth: 1 for depth in range(1, 50)}, 50, actions=1)
    assert searched(tree, simulations=1, horizon=3, discount=0.5)[1].values == [1 + 0.5 + 0.25 + 0.125]


def test_untried_actions_go_first():
    _, root = searched(Tree({"0": 9, "1": 9, "2": 9, "3": 9}, 1, actions=4), simulations=3, exploration=0)
    assert sorted(root.visits) == [0, 1, 1, 1]
    assert math.isnan(root.values[root.visits.index(0)])


def test_ties_are_broken_at_random():
    assert {searched(Tree({}, 2, actions=3), seed, simulations=6)[0] for seed in range(20)} == {0, 1, 2}


def test_the_move_is_the_most_visited_not_the_best_valued():
    root = node_with([50, 2], [0.0, 5.0])
    assert search(root, Tree({"1": 5}, 1), SearchSettings(simulations=1), np.random.default_rng(0)) == 0


def test_normalising():
    assert normalised([2, 4, 10], "raw") == [2, 4, 10]
    assert normalised([2, 4, 10], "rescaled") == [0, 0.25, 1]
    assert normalised([1, 1, 5, 5], "standardised") == [-1, -1, 1, 1]
    assert normalised([0.3, 0.1 + 0.2], "rescaled") == normalised([0, 0], "standardised") == [0, 0]


@pytest.mark.parametrize(("values", "gap"), [("raw", 10), ("rescaled", 1), ("standardised", 2)])
def test_the_bound(values, gap):
    balance = gap / (math.sqrt(math.log(10) / 1) - math.sqrt(math.log(10) / 9))
    for factor, expected in ((0.99, 0), (1.01, 1)):
        settings = SearchSettings(values=values, exploration=balance * factor)
        assert select(node_with([9, 1], [30, 20]), settings, np.random.default_rng(0)) == expected


def test_the_older_spelling():
    assert SearchSettings(exploration="-1") == SearchSettings(values="standardised")
    assert SearchSettings(exploration=-2) == SearchSettings(values="rescaled", exploration=1.414)
    for settings in ({"exploration": -0.5}, {"exploration": -1, "values": "raw"}):
        with pytest.raises(InputError, match="exploration"):
            SearchSettings(**settings)
