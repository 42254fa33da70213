import numpy as np
import pytest
from scipy import sparse, stats

from trajllm_graph.analysis.intervals import Ratios, difference


def ratios(household, totals, per=None):
    per = np.ones(len(household)) if per is None else per
    return Ratios.by_household(household, sparse.csr_array(totals.reshape(len(household), -1)), per)


def test_people_who_live_alone_give_the_paired_t_interval():
    a, b = np.random.default_rng(0).poisson(3.0, (2, 40)).astype(float)
    found = difference(ratios(np.arange(40), a), ratios(np.arange(40), b), paired=True).iloc[0]
    assert (found["low"], found["high"]) == pytest.approx(tuple(stats.ttest_rel(b, a).confidence_interval()))


@pytest.mark.parametrize("paired", [True, False])
def test_intervals_cover_the_truth_when_households_move_as_one(paired):
    rng, covered = np.random.default_rng(1), []
    for _ in range(40):
        household = np.repeat(np.arange(150), rng.integers(1, 6, 150))
        trips = rng.integers(1, 5, len(household)).astype(float)
        usual, other, effect = rng.normal(0, 1, (3, 150, 50))[:, household]
        a, b = trips[:, None] * usual, trips[:, None] * ((usual if paired else other) + 0.3 * effect + 1)
        found = difference(ratios(household, a, trips), ratios(household, b, trips), paired)
        covered += list((found["low"] < 1) & (found["high"] > 1))
    assert np.mean(covered) == pytest.approx(0.95, abs=0.02)


def test_one_household_has_a_change_but_no_interval():
    found = difference(*(ratios(np.zeros(2, int), np.array([1.0, n])) for n in (1, 3)), paired=True).iloc[0]
    assert found["change"] == 1
    assert np.isnan(found["low"])
