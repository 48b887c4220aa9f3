from importlib import import_module

import pytest
from hypothesis import settings

from nature_dqn.formats import detection
from nature_dqn.formats.keras import reader as keras
from nature_dqn.formats.pytorch import reader as pytorch
from nature_dqn.formats.tensorflow import reader as tensorflow
from nature_dqn.storage import hdf5

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=50)
settings.load_profile("seeded")


@pytest.fixture(scope="session", autouse=True)
def own_state_folder(tmp_path_factory):
    """The tests keep their record of trusted runs apart from the user's."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("NATURE_DQN_STATE_DIR", str(tmp_path_factory.mktemp("state")))
        yield


@pytest.fixture(params=["filter", "keras"])
def backend(request):
    return request.param


@pytest.fixture(params=["filter", pytest.param("keras", marks=pytest.mark.slow)])
def any_backend(request):
    """For tests that train at length, where Keras takes the slow tier."""
    return request.param


@pytest.fixture
def in_process(monkeypatch):
    """Spare sound files the start of a child process each."""

    def parse(content, limit, parser=hdf5.__name__, size=0):
        return import_module(parser).parse(content, limit)

    for module in (detection, keras, pytorch, tensorflow):
        monkeypatch.setattr(module, "parse_isolated", parse)
