import math
from fractions import Fraction

import numpy as np
import pytest

from nature_dqn.machine import portable

RNG = np.random.default_rng(0)
LAST_BITS = 3 * 2**-52


def test_exp_and_log_are_right_but_for_the_last_bits():
    exponents = np.concatenate([RNG.uniform(-700, 700, 5_000), RNG.uniform(-1, 1, 5_000)])
    powers = np.array([math.exp(x) for x in exponents])
    np.testing.assert_allclose(portable.exp(exponents), powers, rtol=LAST_BITS)
    np.testing.assert_allclose(portable.log(powers), [math.log(x) for x in powers], rtol=LAST_BITS)


def test_they_keep_the_shape_and_the_type():
    values = RNG.uniform(0.1, 9, (3, 4, 5)).astype(np.float32)[:, ::2]
    for ours, numpys in ((portable.exp, np.exp), (portable.log, np.log)):
        np.testing.assert_array_equal(ours(values), numpys(values.astype(float)).astype("f4"), strict=True)


def test_a_diverged_value_is_not_hidden():
    values = np.array([np.nan, np.inf, -np.inf, 0, 1_000, -1_000])
    np.testing.assert_array_equal(portable.exp(values), [np.nan, np.inf, 0, 1, np.inf, 0])
    np.testing.assert_array_equal(portable.log(values[:4]), [np.nan, np.inf, np.nan, -np.inf])


@pytest.mark.parametrize("exponent", [0, 0.4, 0.6, 1])
def test_power(exponent):
    bases = 10 ** RNG.uniform(-9, 3, 1_000)
    np.testing.assert_allclose(portable.power(bases, exponent), bases**exponent, rtol=1e-14)
    assert portable.power(np.ones(1), exponent) == 1


@pytest.mark.parametrize("base", [0.0, 0.9, 0.99, 0.999, 1.0])
def test_whole_powers_are_correctly_rounded(base):
    for exponent in (*range(25), 1_000):
        assert portable.whole_power(base, exponent) == float(Fraction(base) ** exponent)
    assert portable.whole_power(base, 10**9) == (base == 1)


@pytest.mark.parametrize("count", [0, 1, 2, 1_001])
def test_gaussians_are_random_states_and_use_as_many_draws(count):
    ours, numpys = np.random.MT19937(5), np.random.MT19937(5)
    drawn = portable.gaussians(np.random.Generator(ours), count)
    np.testing.assert_allclose(drawn, np.random.RandomState(numpys).normal(size=count), rtol=1e-12)
    assert ours.random_raw() == numpys.random_raw()
