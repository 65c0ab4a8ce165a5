from fractions import Fraction

import pytest

import catoptics as co
from catoptics import Mark
from catoptics.laws import Examples, LawError, check_law, finite_sets, kernels, traces

EQUAL = Examples(Mark, kernels, finite_sets([5]))
ALIKE = EQUAL.compared_by(co.acts_like)


@pytest.mark.parametrize(
    ("law", "examples"),
    [
        (traces.stopping_everywhere_does_nothing, EQUAL),
        (traces.until_unrolls, EQUAL),
        (traces.pausing_changes_nothing, EQUAL),
        (traces.levels_flatten, ALIKE),
        (traces.until_is_uniform, ALIKE),
    ],
)
def test_the_laws_of_until(law, examples):
    assert check_law(law, examples, tries=10) == law.__name__


def test_a_loop_cannot_be_run_two_steps_at_a_time():
    def strides(s):
        loop = co.stage(s.arrow(states := s.ob(), states), 1, Fraction(1, 2))
        yield co.until(loop >> loop, {0}), co.until(loop, {0})

    with pytest.raises(LawError):
        check_law(strides, ALIKE)
