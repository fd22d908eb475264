"""A seeded model with a known error rate, through the real routing, queue and estimator."""

import math
import random
import statistics
from dataclasses import replace

import pytest

from errata.repair.scopes import Decision
from errata.resources import Review
from errata.resources.review import Calibration
from errata_gateway import review as queue
from errata_gateway.protocols.request import ChatRequest
from errata_gateway.protocols.transcript import Choice, Transcript
from errata_gateway.review import estimates, items
from errata_gateway.review.values import Label
from errata_gateway.scoring import fitting, logprobs, risk, triage
from errata_gateway.scoring.answer import Answer
from errata_gateway.web.keys import Caller, Role
from tests.support.asking import user

SPEC = {"holdThreshold": 0.7, "auditRate": 0.05}


def answers(chance, count):
    """Each one's token logprobs, its true risk, and whether it is wrong."""
    for _ in range(count):
        surprise = chance.expovariate(2.5)
        true_risk = 1 / (1 + math.exp(3.5 - 2.5 * surprise))
        yield [-surprise] * 4, true_risk, chance.random() < true_risk


def scored(tokens):
    features = logprobs.features(tokens)
    return triage.Score((), features, risk.estimate(features, None))


def chosen(chance, scores, review):
    """The labels that reviewers would give."""
    for score, wrong in scores:
        id_ = f"req-{chance.getrandbits(128):032x}"
        if (selection := triage.select(score, review, id_, failing_open=False)).cause:
            about = selection.cause, selection.probability
            yield Label("base", 0, score.features, score.risk.value, *about, wrong)


def test_the_weighted_estimate_is_unbiased_and_the_unweighted_one_is_not():
    chance, review = random.Random(7), Review.model_validate(SPEC)
    scores = [(scored(tokens), wrong) for tokens, _, wrong in answers(chance, 2000)]
    truth = statistics.mean(wrong for _, wrong in scores)
    weighted, unweighted = [], []
    for _ in range(200):
        labels = list(chosen(chance, scores, review))
        cells = [estimates.Cell(each.probability, 1, 1, each.wrong, each.cause) for each in labels]
        certain = sum(each.probability == 1 for each in labels)
        weighted.append(estimates.error_rate(cells, len(scores) - certain))
        unweighted.append(statistics.mean(each.wrong for each in labels))

    def standard_errors_off(rates):
        return abs(statistics.mean(rates) - truth) / statistics.stdev(rates) * len(rates) ** 0.5

    rates = [each.rate for each in weighted]
    print(f"true {truth:.4f}, weighted {statistics.mean(rates):.4f}", end=", ")
    print(f"unweighted {statistics.mean(unweighted):.4f}", end=", ")
    print(f"covered {(covered := statistics.mean(e.low <= truth <= e.high for e in weighted))}")
    assert standard_errors_off(rates) < 3
    assert standard_errors_off(unweighted) > 50
    assert covered >= 0.93


@pytest.mark.parametrize("method", ["logistic", "isotonic"])
def test_the_weighted_fit_finds_the_true_risk(method):
    chance, review = random.Random(11), Review.model_validate(SPEC)
    population = [(scored(tokens), *truth) for tokens, *truth in answers(chance, 20_000)]
    labels = list(chosen(chance, [(score, wrong) for score, _, wrong in population], review))
    stored = fitting.fit(labels, Calibration(method=method)).model_dump_json()
    fit = risk.Fit.model_validate_json(stored)

    def error(fit):
        pairs = ((risk.estimate(s.features, fit).value, true) for s, true, _ in population[:2000])
        return statistics.mean(abs(stated - true) for stated, true in pairs)

    assert error(fit) < 0.025
    assert error(None) > 0.15


def test_a_fit_is_weighted_where_its_features_do_not_explain_who_was_reviewed():
    """As after the audit rate was raised in a bad hour. Unweighted, the risk would be a half."""
    label = Label("base", 0, logprobs.features([-1]), None, "audit", 0.005, False)
    labels = [label] * 50 + [replace(label, probability=0.045, wrong=True)] * 50
    found = risk.estimate(label.features, fitting.fit(labels, Calibration()))
    assert (found.value, found.state) == (pytest.approx(0.1, abs=0.002), "calibrated")
    for few in (labels[26:75], labels[:54]):
        assert (
            risk.estimate(label.features, fitting.fit(few, Calibration())).state == "uncalibrated"
        )


async def test_the_gateway_s_own_figure_covers_the_true_error(gateway, monkeypatch):
    monkeypatch.setattr(items, "SEED_DELAY", (0, 0))
    monkeypatch.setattr(items, "chance", random.Random(5))
    gateway.set_review(**SPEC, seededShare=0.1)
    chance, reviews, wrong_in_all = random.Random(3), gateway.services.reviews, 0
    model, body = gateway.cache.models["chat"], {"messages": user("Hello")}
    for number, (tokens, _, wrong) in enumerate(answers(chance, count := 1000)):
        choices = {0: Choice("wrong" if wrong else "right", finish_reason="stop")}
        said = Transcript(f"chatcmpl-{number}", choices, complete=True, logprobs={0: tokens})
        asked = f"req-{chance.getrandbits(128):032x}", Caller("client", Role.CLIENT), model
        answer = Answer(*asked, ChatRequest.read(body), body, 0, Decision("no-match"), said)
        gateway.services.scorer.after_release(answer)
        wrong_in_all += wrong
    drafts = []
    while lease := await reviews.lease("reviewer"):
        drafts.append(lease.draft)
        decision = queue.Decision(verdict="approve" if lease.draft == "right" else "reject")
        await reviews.decide("reviewer", lease.id, lease.token, decision)
    found, labels = (await reviews.quality()).released_error, await reviews.labels("chat")
    assert round(found.answers) == count
    # The others were seeded.
    assert len(labels) == drafts.count("right") + drafts.count("wrong") < len(drafts)
    assert found.low < wrong_in_all / count < found.high
    assert found.high < statistics.mean(each.wrong for each in labels)
