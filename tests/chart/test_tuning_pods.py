"""Who gets the key to reviewers' decisions, and who may edit a ModelSource."""

from datetime import UTC, datetime

import pytest

from errata.resources.tuning import TuningSettings
from errata.steps import TuneTask
from errata_operator.settings import Settings
from tests.chart.rendering import render, settings
from tests.chart.test_operator_pods import GPU, TRAIN, job, model, parts

TUNE = TuneTask(
    model="chat",
    fingerprint="f" * 64,
    until=datetime.now(UTC),
    settings=TuningSettings(),
    context_size=512,
)


@pytest.fixture(scope="module")
def chart():
    return render("values-nvidia.yaml")


def test_only_the_steps_of_tuning_are_sent_to_the_gateway(chart):
    given = Settings.model_validate(settings(chart))
    tune, train = (parts(job(given, model(), task))[1] for task in (TUNE, TRAIN))
    own = {each["name"]: each for each in tune["env"] if each not in train["env"]}
    assert own.keys() == {"ERRATA_TUNING_KEY", "ERRATA_GATEWAY_URL"}
    service = chart["Service/errata-gateway"]
    address = f"http://{service['metadata']['name']}:{service['spec']['ports'][0]['port']}"
    assert own["ERRATA_GATEWAY_URL"]["value"] == address
    assert own["ERRATA_TUNING_KEY"] in parts(chart["Deployment/errata-gateway"])[1]["env"]
    assert tune["resources"]["limits"] == {GPU: 1}


def test_the_gateway_edits_model_sources_only_if_allowed(chart):
    def verbs(rendered):
        rules = rendered["Role/errata-gateway"]["rules"]
        return {verb for r in rules if "modelsources" in r["resources"] for verb in r["verbs"]}

    assert verbs(chart) == {"list", "watch"}
    assert verbs(render(gateway={"mayTune": True})) == {"list", "watch", "patch"}
