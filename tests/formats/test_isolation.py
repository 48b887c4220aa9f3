"""A reader process that is slow does not make a file damaged."""

import os

import pytest

from nature_dqn.errors import RunError
from nature_dqn.storage import isolation

PARSER = """
import time
time.sleep({start})
LIBRARY = "slow"
def parse(content, limit):
    time.sleep({parse})
    return {{"": {{"content": content.decode()}}}}, {{}}
"""


@pytest.fixture
def slow_parser(tmp_path, monkeypatch):
    def install(**seconds):
        (tmp_path / "slow_parser.py").write_text(PARSER.format(**seconds))
        return "slow_parser"

    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setenv("PYTHONPATH", str(tmp_path), prepend=os.pathsep)
    return install


@pytest.mark.slow
def test_the_start_does_not_count_against_the_time_limit(slow_parser, monkeypatch):
    monkeypatch.setattr(isolation, "WAIT_FACTOR", 1)
    parser = slow_parser(start=isolation.CPU_SECONDS + 1, parse=0)
    assert isolation.parse_isolated(b"sound", 100, parser).groups == {"": {"content": "sound"}}


def test_a_time_out_is_not_damage(slow_parser, monkeypatch):
    monkeypatch.setattr(isolation, "WAIT_FACTOR", 0.05)
    with pytest.raises(RunError, match="may be overloaded"):
        isolation.parse_isolated(b"sound", 100, slow_parser(start=0, parse=600))
