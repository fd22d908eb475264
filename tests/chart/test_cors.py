"""The origins that may call the API, as the gateway reads them."""

import pytest

from errata_gateway.settings import Settings
from tests.chart.rendering import environment, helm, pod, render


@pytest.mark.parametrize("origins", [[], ["*"], ["https://app.example.com", "http://[::1]:3000/"]])
def test_the_gateway_takes_the_origins(origins):
    given = environment(pod(render(gateway={"corsOrigins": origins}), "gateway"))
    assert Settings.model_validate(given | {"ERRATA_TUNING_KEY": ""}).cors_origins == origins


@pytest.mark.parametrize("origin", ["example.com", "https://*.example.com", "https://a.com/page"])
def test_an_origin_that_would_stop_the_gateway_is_refused(origin):
    result = helm("template", "errata", values={"gateway": {"corsOrigins": [origin]}})
    assert result.returncode != 0
    assert "corsOrigins" in result.stderr
