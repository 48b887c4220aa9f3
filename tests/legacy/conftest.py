import pytest

from nature_dqn.legacy import formats, keras
from nature_dqn.storage import hdf5


@pytest.fixture
def in_process(monkeypatch):
    """Spare sound files the start of a child process each."""
    for module in (formats, keras):
        monkeypatch.setattr(module, "parse_isolated", hdf5.parse)
