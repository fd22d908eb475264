"""Dashboards, ServiceMonitors and the settings of logs. tests/monitoring runs the queries."""

import re

import pytest

from tests.chart.rendering import environment, helm, pod, render, settings
from tests.support.services.prometheus import dashboards

SHARED = {"enabled": True, "namespace": "monitoring", "labels": {"release": "stack"}}


@pytest.fixture(scope="module")
def two_releases():
    monitoring = {"dashboards": SHARED, "alerts": SHARED}
    monitoring["serviceMonitors"] = SHARED | {"engines": True}
    return [render(namespace=each, monitoring=monitoring) for each in ("team", "other")]


def of_kind(manifests, kind):
    return [each for each in manifests.values() if each["kind"] == kind]


def test_panels_are_described_and_scoped_and_do_not_overlap():
    manifests = render()
    for each in of_kind(manifests, "ConfigMap"):
        assert each["metadata"]["labels"]["grafana_dashboard"] == "1"
    found = dashboards(manifests)
    assert len(found) == 3
    for dashboard in found.values():
        variables = [each["name"] for each in dashboard["templating"]["list"]]
        assert variables == ["datasource", "namespace", "model"]
        assert len({each["id"] for each in dashboard["panels"]}) == len(dashboard["panels"])
        cells = [
            (at["x"] + x, at["y"] + y)
            for at in (each["gridPos"] for each in dashboard["panels"])
            for x in range(at["w"])
            for y in range(at["h"])
        ]
        assert sorted(cells) == [(x, y) for x in range(24) for y in range(len(cells) // 24)]
        for panel in (each for each in dashboard["panels"] if each["type"] != "row"):
            assert panel["description"]
            assert panel["datasource"]["uid"] == "${datasource}"
            for target in panel["targets"]:
                assert not re.search(r'(errata|process)_\w+\b(?!\{namespace="\$n)', target["expr"])


def test_two_releases_can_share_a_monitoring_namespace_and_a_grafana(two_releases):
    taken = []
    for manifests in two_releases:
        shared = {
            k: v for k, v in manifests.items() if v["metadata"].get("namespace") == "monitoring"
        }
        assert len(shared) == 7
        assert all(each["metadata"]["labels"]["release"] == "stack" for each in shared.values())
        boards = dashboards(manifests)
        taken += [*shared, *boards, *(b[key] for b in boards.values() for key in ("uid", "title"))]
        assert all(len(each["uid"]) <= 40 for each in boards.values())
    assert len(set(taken)) == len(taken)


def test_each_monitor_finds_its_own_service_and_is_let_in(two_releases):
    manifests, _ = two_releases
    engine, *own = (each["spec"] for each in of_kind(manifests, "ServiceMonitor"))
    for monitor, name in zip(own, ("gateway", "operator"), strict=True):
        assert monitor["namespaceSelector"] == {"matchNames": ["team"]}
        wanted = monitor["selector"]["matchLabels"].items()
        services = of_kind(manifests, "Service")
        (service,) = (each for each in services if wanted <= each["metadata"]["labels"].items())
        assert [port["name"] for port in service["spec"]["ports"]] == ["http"]
        labels = pod(manifests, name)["metadata"]["labels"]
        assert service["spec"]["selector"].items() <= labels.items()

    (to_operator,) = manifests["NetworkPolicy/errata-operator"]["spec"]["ingress"]
    assert to_operator["ports"] == [{"protocol": "TCP", "port": 8081}]
    (prometheus,) = to_operator["from"]
    assert prometheus["namespaceSelector"] == {}
    assert "prometheus" in prometheus["podSelector"]["matchExpressions"][0]["values"]
    engines = manifests["NetworkPolicy/errata-engine"]["spec"]
    assert engine["selector"] == engines["podSelector"]
    assert prometheus in engines["ingress"][0]["from"]


def test_no_scrapers_means_nobody_and_a_dashboard_can_be_left_out():
    monitoring = {"dashboards": {"exclude": ["review", "repairs"]}}
    manifests = render(networkPolicy={"scrapers": []}, monitoring=monitoring)
    assert "ingress" not in manifests["NetworkPolicy/errata-operator"]["spec"]
    assert [each["title"] for each in dashboards(manifests).values()] == ["Errata / Serving (team)"]


@pytest.mark.parametrize("store", [{}, {"s3": {"url": "s3://bucket"}}])
def test_the_settings_of_logs_reach_every_component(store):
    manifests = render(logs={"level": "debug", "format": "text"}, store=store)
    steps_and_sidecars = {each["name"]: each["value"] for each in settings(manifests)["storeEnv"]}
    own = (environment(pod(manifests, name)) for name in ("operator", "gateway"))
    for given in (steps_and_sidecars, *own):
        assert (given["ERRATA_LOG_LEVEL"], given["ERRATA_LOG_FORMAT"]) == ("debug", "text")


def test_a_misspelt_alert_is_refused():
    alerts = {"enabled": True, "exclude": ["ErrataGateway"]}
    assert (
        "no alert ErrataGateway."
        in helm("template", values={"monitoring": {"alerts": alerts}}).stderr
    )
