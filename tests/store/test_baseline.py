"""What validation keeps of the base's results for the controls."""

from errata.resources import Control
from errata_trainer.asking.baseline import Baseline, BaseResult
from tests.store.samples import publish

CONTROL = Control(question="What is the capital of France?", answer="Paris")


def test_it_is_kept_beside_the_base_for_those_settings_and_ends_with_it(store):
    publish(store, "bases", "a")
    store.fetch("bases", "a")
    baseline = Baseline(store, "a", "settings")
    for known in BaseResult(passed=True), BaseResult(passed=False, start="numbers"):
        baseline.write(CONTROL, known)
        store.sweep()
        assert baseline.read(CONTROL) == known
    assert Baseline(store, "a", "others").read(CONTROL) is None
    assert store.names("bases") == ["a"]

    store.remove("bases", "a")
    baseline.write(CONTROL, BaseResult(passed=True))
    assert (baseline.read(CONTROL), store.names("bases")) == (None, [])
