"""Logit choice and games."""

import numpy as np
import pytest

import catoptics as co
from tests.dp.test_seams import each_method, random_model


@each_method
@pytest.mark.parametrize("sign", [1, -1])
def test_logit_chances_are_those_of_the_values(method, sign):
    step, moves, rewards = random_model(1, sign=sign)
    soft = method(step, choice=co.Logit(0.5))
    values = sign * soft.values
    logs = (rewards + 0.9 * moves @ values - values[:, None]) / 0.5
    assert soft.log_chances == pytest.approx(logs, abs=1e-10)
    assert soft.chances == pytest.approx(np.exp(logs), abs=1e-10)
    assert soft.log_chance(2, 1) == pytest.approx(np.log(soft.policy(2)[1]))
    assert soft.actions(2) == list(np.argsort(-logs[2]))
