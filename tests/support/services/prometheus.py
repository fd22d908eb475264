"""Debian's Prometheus, and the chart's dashboards and alerts put to it."""

import json
import math
import re
import shutil
import socket
import subprocess
import time
from contextlib import contextmanager, suppress

import httpx
import yaml

from tests.chart.rendering import render
from tests.support.waiting import eventually


def program(name):
    found = shutil.which(name)
    assert found, "this needs Debian's package prometheus"
    return found


def dashboards(manifests):
    """By file name."""
    maps = (each for each in manifests.values() if each["kind"] == "ConfigMap")
    return {name: json.loads(text) for each in maps for name, text in each["data"].items()}


def rules(namespace, **values):
    """As a rule file."""
    manifests = render(namespace=namespace, monitoring={"alerts": {"enabled": True, **values}})
    return manifests["PrometheusRule/errata-alerts"]["spec"]


@contextmanager
def scraping(directory, namespace, *targets):
    """Its URL. It scrapes each HOST:PORT every second, and evaluates the chart's alerts."""
    (directory / "rules.yaml").write_text(yaml.safe_dump(rules(namespace)))
    static = {"targets": targets, "labels": {"namespace": namespace}}
    configuration = {
        "global": {"scrape_interval": "1s", "evaluation_interval": "2s"},
        "rule_files": ["rules.yaml"],
        "scrape_configs": [{"job_name": "errata", "static_configs": [static]}],
    }
    (directory / "prometheus.yaml").write_text(yaml.safe_dump(configuration))
    with socket.create_server(("127.0.0.1", 0)) as free:
        address = f"127.0.0.1:{free.getsockname()[1]}"
    command = [program("prometheus"), "--config.file=prometheus.yaml", "--log.level=warn"]
    command += ["--storage.tsdb.path=series", f"--web.listen-address={address}"]

    def scraped():
        assert process.poll() is None
        with suppress(httpx.HTTPError):
            return values(url, "sum(up)") == [len(targets)]

    with subprocess.Popen(command, cwd=directory) as process:
        try:
            url = f"http://{address}"
            eventually(scraped, "Prometheus to scrape its targets", 60)
            yield url
        finally:
            process.kill()


def call(url, path, **parameters):
    # Without verify=False, each call would load every certificate.
    reply = httpx.get(f"{url}/api/v1/{path}", params=parameters, trust_env=False, verify=False)
    return reply.raise_for_status().json()["data"]


def values(url, query, seconds=0):
    """Now, or over the last seconds. NaN is no data."""
    now = time.time()
    span = {"start": now - seconds, "end": now, "step": max(1, seconds // 200)}
    series = call(url, "query_range", query=query, **span)["result"]
    found = (float(value) for each in series for _, value in each["values"])
    return [each for each in found if not math.isnan(each)]


def panels(url, namespace, model=".*", seconds=900):
    """What each query gives as Grafana would send it, by "Dashboard: panel: legend"."""
    variables = {"$namespace": namespace, "$model": model, "$__range": f"{seconds}s"}
    variables |= {"$__rate_interval": "1m", "$__interval": "5m"}
    found = {}
    for name, dashboard in dashboards(render(namespace=namespace)).items():
        for panel in dashboard["panels"]:
            for target in panel.get("targets", ()):
                query = re.sub(r"\$\w+", lambda name: variables[name[0]], target["expr"])
                key = f"{name.split('-')[1]}: {panel['title']}: {target['legendFormat']}"
                found[key] = values(url, query, 0 if target["instant"] else seconds)
    return found


def without_data(url, namespace):
    """The panels' queries, variables and alerts' selectors that find nothing.

    For none, Prometheus must have seen a repair, a stream, a hold and a decided audit within 15
    minutes, with the label `namespace` on the gateway's and the operator's series.
    """
    empty = [key for key, found in panels(url, namespace).items() if not found]
    text = "\n".join(rule["expr"] for each in rules(namespace)["groups"] for rule in each["rules"])
    for dashboard in dashboards(render(namespace=namespace)).values():
        text += "".join(each["query"] for each in dashboard["templating"]["list"])
    selectors = set(re.findall(r"errata_\w+(?:\{.*?\})?", text.replace("$namespace", namespace)))
    return empty + [each for each in sorted(selectors) if not values(url, each)]
