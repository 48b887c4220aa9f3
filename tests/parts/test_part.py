"""A part's text, fingerprint and state."""

import subprocess
import sys
from collections import Counter, defaultdict, deque
from functools import partial

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from nature_dqn.parts import Part
from nature_dqn.parts.importing import import_part
from nature_dqn.parts.literals import read_arguments, read_keywords, write_arguments
from nature_dqn.parts.states import decoded, encoded
from nature_dqn.storage.tree import read_tree, write_tree

CONFIG = {"alpha": 0.1}
LOG = []


def rule(batch, alpha=0.5, beta=0):
    LOG.append(batch)
    return helper()


def helper():
    return CONFIG["alpha"]


def closure(alpha):
    return lambda batch: alpha


class Scaled:
    def __init__(self, scale, offset=0):
        self._scale, self.offset = scale, offset

    def __call__(self, reward):
        return self._scale * reward


class Renamed:
    def __init__(self, scale=1):
        self.factor = scale

    def __call__(self, reward):
        return self.factor * reward


PLAIN = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False) | st.text(),
    lambda inner: st.lists(inner) | st.tuples(inner, inner) | st.dictionaries(st.text(), inner),
    max_leaves=6,
)


@given(st.lists(PLAIN, max_size=2), st.dictionaries(st.sampled_from(["a", "size", "map_name"]), PLAIN))
def test_plain_arguments_come_back_from_their_text(positional, keywords):
    assert read_arguments(write_arguments(positional, keywords)) == (positional, keywords)
    assert read_keywords(write_arguments([], keywords)) == keywords


@pytest.mark.parametrize(
    "text", ["print('ran')", "a=open('x')", "1) or print(2", "a=1, a=2", "*[1]", "**{'a': 1}"]
)
def test_no_text_is_run(text):
    with pytest.raises(ValueError, match="plain arguments"):
        read_arguments(text)


@pytest.mark.parametrize(
    ("function", "text"),
    [
        (rule, "rule"),
        (partial(rule, beta=np.float32(2), alpha=(1, "a")), "rule(alpha=(1, 'a'), beta=2.0)"),
        (Scaled(3), "Scaled(offset=0, scale=3)"),
    ],
)
def test_an_importable_part_is_built_again_from_its_text(function, text):
    assert Part(function) == f"{__name__}:{text}" == import_part("reward_rule", f"{__name__}:{text}")


@pytest.mark.parametrize(
    "function", [closure(1), partial(rule, alpha=np.zeros(2)), Renamed(2), Scaled(2).__call__, Scaled(rule)]
)
def test_what_its_text_would_not_build_is_not_importable(function):
    assert Part(function).startswith("<")


@pytest.mark.parametrize(
    "make",
    [
        closure,
        Scaled,
        Renamed,
        lambda value: closure([value]),
        lambda value: closure(closure(value)),
        lambda value: partial(rule, alpha=np.full(5000, value)),
        lambda value: Scaled(value).__call__,
        lambda value: lambda batch, alpha=value: alpha,
        lambda value: eval(f"lambda batch: {value}"),
    ],
)
def test_a_fingerprint_differs_exactly_when_a_value_does(make):
    assert Part(make(1)).fingerprint == Part(make(1)).fingerprint != Part(make(2)).fingerprint


def test_a_fingerprint_follows_the_globals_that_are_read_but_not_a_log(monkeypatch):
    before = Part(rule).fingerprint
    rule("a batch")
    assert Part(rule).fingerprint == before
    monkeypatch.setitem(CONFIG, "alpha", 0.9)
    assert Part(rule).fingerprint != before


def test_a_fingerprint_is_the_same_in_every_process_and_ignores_comments():
    program = """import numpy as np, logging, dataclasses
from nature_dqn.parts import Part
NAMES, log = {"a", "b", "c"}, logging.getLogger("mine")
@dataclasses.dataclass
class Rule:
    alpha: float
    def __call__(self, x):%s
        log.info(x in {"d", "e", "f"})
        return np.sum(x) in NAMES
print(Part(Rule(1)).fingerprint)"""
    assert (
        len({subprocess.check_output([sys.executable, "-c", program % extra]) for extra in ("", "\n# why\n")})
        == 1
    )


def test_a_state_keeps_its_containers_and_types(tmp_path):
    state = {
        (1, b"\xff"): Counter({(0, 1): 2}),
        "$dataset": [np.float32(0.1), np.arange(3), {1, 2}, None, 2**80, float("inf")],
        "counts": defaultdict(int, a=1),
        "recent": deque([1], 4),
    }
    write_tree(tmp_path / "state.h5", "test", 1, {"state": encoded(state)})
    assert repr(decoded(read_tree(tmp_path / "state.h5", "test", 1)["state"])) == repr(state)
