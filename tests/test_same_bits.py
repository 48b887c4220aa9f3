"""One seed gives one result on any machine: `tools/platforms` runs this file on Windows and on Arm.

After a change that is meant to alter the arithmetic, `python tests/test_same_bits.py` prints the new hashes.
Stored runs must then be told that they are no longer bit-identical: see runs/exactness.py.
"""

import hashlib
import json
import os
import platform
import subprocess
import sys
from contextlib import closing

import pytest

from nature_dqn.runs.training import Training
from nature_dqn.settings import resolve
from nature_dqn.settings.presets import PRESETS

HASHES = {
    "nature": "96be7c34b7e9c313",
    "nips": "9afa0f842e71a0c5",
    "double": "f2c8df60804761c4",
    "dueling": "8676e77394130f43",
    "prioritized": "96f60261672afcd5",
    "c51": "14bd97c26c0ff5f1",
    "qr-dqn": "59ffef643f8c2cdb",
    "rainbow": "7beaac1d1311c095",
    "der": "a2cb1825e75c39e6",
    "dopamine": "ed2f381f9b98efb0",
    "dopamine-adam": "2e8366eec4685a40",
    "dopamine-c51": "a064b2085f0f0648",
    "dopamine-rainbow": "dbee2a5ecf135cf8",
    "dopamine-qr": "f51eae3faefb1f94",
    "caffe": "f628cf98ea0f868c",
    "laptop": "991c16fb4c30ab94",
}
ATARI_PRESETS = [name for name in PRESETS if name != "control"]
UPDATES = 12
WARM_UP = 100  # steps, in which Ms. Pac-Man starts to score


def hash_of_run(preset, rate_factor=1):
    """The learning rate is raised, so that the online and the target network soon prefer other actions."""
    usual = resolve(preset=preset)
    short = {"learn_start": WARM_UP, "epsilon_start": 0.5, "epsilon_end": 0.5, "replay_size": 1_000}
    short["learning_rate"] = 10 * usual.learning_rate * rate_factor
    if usual.target_network:
        short["target_every"] = WARM_UP + 10 * usual.update_every
    with closing(Training(resolve(preset=preset, game="ms_pacman", seed=3, **short))) as training:
        while training.agent.learner.updates < UPDATES:
            training.step()
        weights = training.agent.learner.get_weights()
    return hashlib.sha256(b"".join(array.tobytes() for array in weights)).hexdigest()[:16]


@pytest.mark.parametrize("preset", ATARI_PRESETS)
def test_a_short_run_ends_with_the_pinned_weights(preset):
    assert hash_of_run(preset) == HASHES[preset]


def test_a_change_in_the_last_bit_of_the_learning_rate_changes_the_hash():
    assert hash_of_run("nature", rate_factor=1 + 2**-22) != HASHES["nature"]


def test_no_two_presets_end_alike():
    assert len(set(HASHES.values())) == len(ATARI_PRESETS)


@pytest.mark.slow
@pytest.mark.skipif(platform.machine() not in ("x86_64", "AMD64"), reason="AVX2 is x86's")
def test_they_hold_without_avx_512():
    """On a processor that has it, this is the second of x86's vector widths."""
    avx2 = {
        "NUMBA_CPU_NAME": "haswell",
        "NUMBA_CPU_FEATURES": "+avx,+avx2,+fma,+bmi,+bmi2",
        "NPY_DISABLE_CPU_FEATURES": "X86_V4 AVX512_ICL AVX512_SPR",
        "OPENCV_CPU_DISABLE": "AVX512-SKX",
    }
    result = subprocess.run([sys.executable, __file__], env=os.environ | avx2, stdout=subprocess.PIPE)
    assert json.loads(result.stdout) == HASHES


if __name__ == "__main__":
    print(json.dumps({preset: hash_of_run(preset) for preset in ATARI_PRESETS}, indent=4))
