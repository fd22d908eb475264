"""Who can reach which pod, from inside the cluster and from outside."""

import pytest

from tests.chart.rendering import pod, render


def labels(manifests):
    made = {"app.kubernetes.io/managed-by": "errata-operator", "errata.dev/model": "chat"}
    return (
        {name: pod(manifests, name)["metadata"]["labels"] for name in ("operator", "gateway")}
        | {name: made | {"app.kubernetes.io/component": name} for name in ("engine", "step")}
        | {"stranger": {"app.kubernetes.io/component": "step"}}
        | {"prometheus": {"app.kubernetes.io/name": "prometheus"}}
    )


def selected(manifests, selector):
    wanted, among = selector.get("matchLabels", {}).items(), selector.get("matchExpressions", ())
    return {
        name
        for name, has in labels(manifests).items()
        if wanted <= has.items() and all(has.get(each["key"]) in each["values"] for each in among)
    }


def test_only_the_gateway_and_steps_reach_engines_and_only_prometheus_the_operator():
    manifests = render()
    policies = [each["spec"] for each in manifests.values() if each["kind"] == "NetworkPolicy"]
    allowed = {
        target: {
            (source, port["port"])
            for rule in policy.get("ingress", [])
            for peer in rule["from"]
            for source in selected(manifests, peer["podSelector"])
            for port in rule["ports"]
        }
        for policy in policies
        for target in selected(manifests, policy["podSelector"])
    }
    engine = {("gateway", 8080), ("step", 8080)}
    assert allowed == {"engine": engine, "step": set(), "operator": {("prometheus", 8081)}}
    assert all(policy["policyTypes"] == ["Ingress"] for policy in policies)


def test_more_peers_can_reach_engines():
    peer = {"namespaceSelector": {"matchLabels": {"kubernetes.io/metadata.name": "monitoring"}}}
    manifests = render(networkPolicy={"enginePeers": [peer]})
    (rule,) = manifests["NetworkPolicy/errata-engine"]["spec"]["ingress"]
    assert rule["from"][2:] == [peer]


def test_policies_and_the_budget_can_be_turned_off():
    manifests = render(networkPolicy={"enabled": False}, gateway={"disruptionBudget": False})
    kinds = {each["kind"] for each in manifests.values()}
    assert not {"NetworkPolicy", "PodDisruptionBudget"} & kinds


def test_a_drain_can_evict_a_lone_or_broken_gateway():
    manifests = render()
    budget = manifests["PodDisruptionBudget/errata-gateway"]["spec"]
    assert selected(manifests, budget.pop("selector")) == {"gateway"}
    assert budget == {"maxUnavailable": 1, "unhealthyPodEvictionPolicy": "AlwaysAllow"}


def test_an_ingress_exposes_the_api_with_room_for_large_bodies():
    values = {"enabled": True, "host": "*.example.com", "className": "nginx", "tlsSecret": "tls"}
    ingress = render(gateway={"ingress": values})["Ingress/errata-gateway"]
    backend = {"service": {"name": "errata-gateway", "port": {"name": "http"}}}
    prefixes = "/v1", "/api", "/console"
    paths = [{"path": p, "pathType": "Prefix", "backend": backend} for p in prefixes]
    assert ingress["spec"] == {
        "ingressClassName": "nginx",
        "tls": [{"hosts": ["*.example.com"], "secretName": "tls"}],
        "rules": [{"host": "*.example.com", "http": {"paths": paths}}],
    }
    annotations = ingress["metadata"]["annotations"]
    assert annotations["nginx.ingress.kubernetes.io/proxy-body-size"] == "16m"


@pytest.mark.parametrize(
    ("values", "timeouts"),
    [({}, {"request": "0s"}), ({"timeout": "10m"}, {"request": "10m"}), ({"timeout": ""}, None)],
)
def test_a_route_lets_a_stream_run_unless_told_otherwise(values, timeouts):
    attached = {"parentRefs": [{"name": "public"}], "hostnames": ["llm.example.com"]}
    gateway = {"httpRoute": {"enabled": True, **attached, **values}, "service": {"port": 80}}
    route = render(gateway=gateway)["HTTPRoute/errata-gateway"]["spec"]
    (rule,) = route.pop("rules")
    assert route == attached
    assert rule["backendRefs"] == [{"name": "errata-gateway", "port": 80}]
    assert rule.get("timeouts") == timeouts


def test_a_load_balancer_gets_its_annotations():
    service = {"type": "LoadBalancer", "annotations": {"internal": "true"}}
    found = render(gateway={"service": service})["Service/errata-gateway"]
    assert found["spec"]["type"] == "LoadBalancer"
    assert found["metadata"]["annotations"] == {"internal": "true"}
