"""The chart takes the values that the manual shows."""

import pytest
import yaml

from tests.chart.rendering import CHART, render
from tests.support import manual

KEYS = yaml.safe_load((CHART / "values.yaml").read_text()).keys()
# Single sign-on takes its address from this.
PUBLISHED = {"gateway": {"ingress": {"enabled": True, "host": "llm.example.com"}}}
SHOWN = [
    pytest.param(document, id=f"{page.name}:{'+'.join(document)}")
    for page in manual.PAGES
    for document in manual.documents(page)
    if document.keys() & KEYS
]


@pytest.mark.parametrize("values", SHOWN)
def test_the_chart_renders_with_them(values):
    assert "Deployment/errata-gateway" in render(**PUBLISHED | values)
