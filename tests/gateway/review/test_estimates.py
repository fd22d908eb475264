import random
from statistics import mean

import pytest
from sklearn.metrics import cohen_kappa_score

from errata_gateway.review.estimates import Cell, audits_needed, error_rate, kappa, staffing


def test_the_interval_is_newcombes_and_is_not_empty_without_errors():
    """Two of the examples in Newcombe (1998), by the score method with continuity correction."""
    for wrong, size, ends in [(81, 263, (0.2535, 0.3682)), (0, 20, (0, 0.2005))]:
        estimate = error_rate([Cell(1e-6, size, size, wrong)])
        assert (estimate.low, estimate.high) == pytest.approx(ends, abs=1e-4)


def test_a_census_is_exact_and_traffic_without_a_review_could_be_anything():
    risky = Cell(1, 10, 10, 8, "risk")
    census = error_rate([risky])
    assert (census.rate, census.low, census.high) == (0.8, 0.8, 0.8)
    for audits in ([], [Cell(0.005, 5, 0, 0)]):
        estimate = error_rate([risky, *audits], sampled_from=990)
        assert (estimate.rate, estimate.low, estimate.high) == (None, 0.008, 0.998)


def test_it_is_unbiased_when_a_bad_spell_has_more_audits_and_fewer_of_them_reviewed():
    draw = random.Random(0)

    def cell(answers, error, probability, response, cause=""):
        chosen = sum(draw.random() < probability for _ in range(answers))
        reviewed = sum(draw.random() < response for _ in range(chosen))
        wrong = sum(draw.random() < error for _ in range(reviewed))
        return Cell(probability, chosen, reviewed, wrong, cause)

    spells = [(2000, 0.05, 0.05, 0.9), (800, 0.3, 0.25, 0.3), (200, 0.7, 1, 0.5, "risk")]
    truth = (2000 * 0.05 + 800 * 0.3 + 200 * 0.7) / 3000
    runs = [error_rate([cell(*spell) for spell in spells], 2800) for _ in range(300)]
    assert mean(each.rate for each in runs) == pytest.approx(truth, abs=0.005)
    assert mean(each.wrong / each.reviewed for each in runs) > 2 * truth
    assert mean(each.low <= truth <= each.high for each in runs) >= 0.95


def test_kappa_is_scikit_learns():
    pairs = {("approve", "approve"): 20, ("approve", "edit"): 5, ("reject", "approve"): 10}
    pairs |= {("reject", "reject"): 15, ("edit", "reject"): 3}
    firsts, seconds = zip(*(pair for pair, n in pairs.items() for _ in range(n)), strict=True)
    assert kappa(pairs) == pytest.approx(cohen_kappa_score(firsts, seconds))
    assert kappa({}) is kappa({("approve", "approve"): 9}) is None


def test_staffing_is_erlang_c():
    """Ten erlangs, and 80% begun within 20 s: the usual worked example needs 14 and gives 88.8%."""
    idle, busy = staffing(2000, 0.1, 180, 200, [0, 1], target=0.8)
    assert (idle.reviewers, idle.in_time) == (0, 1)
    assert (busy.reviewers, busy.in_time) == (14, pytest.approx(0.888, abs=0.001))


def test_a_review_that_outlasts_the_limit_is_late_however_many_are_on_duty():
    (hopeless,) = staffing(2000, 0.1, 60, 30, [1])
    assert hopeless.in_time == 0
    assert hopeless.occupancy < 1

    even, varied, too_varied = (staffing(2000, 0.1, 60, 90, [1], 0.9, s)[0] for s in (0, 0.09, 0.2))
    assert varied.reviewers > even.reviewers
    assert varied.in_time >= 0.9 > 0.8 >= too_varied.in_time


@pytest.mark.parametrize("rate", [0, 0.1, 0.5])
def test_the_audits_that_are_asked_for_narrow_the_interval_to_about_five_points(rate):
    def audits(count):
        return [Cell(1e-6, count, count, round(count * rate))]

    done = 0
    while more := audits_needed(audits(done)):
        done += min(more, 10)
    estimate = error_rate(audits(done))
    assert 0.03 < (estimate.high - estimate.low) / 2 < 0.06
