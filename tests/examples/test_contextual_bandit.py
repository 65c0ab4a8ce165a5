from statistics import fmean

import pytest

from catoptics.examples.contextual_bandit import sales, with_weather, without_weather


@pytest.mark.parametrize(
    ("view", "best", "uniform"),
    [(with_weather, 0.8, 1.4 / 3), (without_weather, 0.5, 1.4 / 3)],
)
def test_sales_approach_the_best_that_the_view_allows(view, best, uniform):
    share = fmean(sales(view, seed=seed) for seed in range(5))
    assert share == pytest.approx(0.95 * best + 0.05 * uniform, abs=0.02)
