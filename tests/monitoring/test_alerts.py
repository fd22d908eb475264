"""The chart's alerts, under promtool. The cases are in alerts.yaml."""

import re
import subprocess
from pathlib import Path

import pytest
import yaml

from tests.chart.rendering import ROOT
from tests.support.services import prometheus

# As text, or YAML would read 0x15 as a number.
CASES = yaml.load(Path(__file__).with_name("alerts.yaml").read_text(), yaml.BaseLoader)


@pytest.fixture(scope="module")
def file():
    return prometheus.rules("team")


def by_name(file):
    return {rule["alert"]: rule for group in file["groups"] for rule in group["rules"]}


def promtool(directory, *arguments):
    command = [prometheus.program("promtool"), *arguments]
    result = subprocess.run(command, cwd=directory, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr


def scenario(alert, minute, expected, **by_namespace):
    inputs = []
    for namespace, given in by_namespace.items():
        for series, values in given.items():
            name, _, labels = series.removesuffix("}").partition("{")
            scoped = f'{name}{{namespace="{namespace}", {labels}}}'
            inputs.append({"series": scoped, "values": values})
    firing = f'ALERTS{{alertname="{alert}", alertstate="firing"}}'
    check = {
        "expr": f"sum without (alertname, alertstate, severity) ({firing})",
        "eval_time": f"{minute}m",
        "exp_samples": expected,
    }
    return {"name": alert, "interval": "1m", "input_series": inputs, "promql_expr_test": [check]}


def test_each_alert_fires_when_it_should_and_for_its_own_namespace_only(file, tmp_path):
    assert CASES.keys() == by_name(file).keys()
    tests = []
    for alert, case in CASES.items():
        labels = {"namespace": "team", **case.get("labels", {})}
        written = ", ".join(f'{name}="{value}"' for name, value in labels.items())
        expected, at, firing = (
            [{"labels": f"{{{written}}}", "value": 1}],
            case["at"],
            case["firing"],
        )
        tests.append(scenario(alert, at, expected, team=firing, other=case["quiet"][0]))
        tests += [scenario(alert, at, [], team=each, other=firing) for each in case["quiet"]]
    (tmp_path / "rules.yaml").write_text(yaml.safe_dump(file))
    (tmp_path / "tests.yaml").write_text(
        yaml.safe_dump({"rule_files": ["rules.yaml"], "tests": tests})
    )
    promtool(tmp_path, "check", "rules", "--lint-fatal", "rules.yaml")
    promtool(tmp_path, "test", "rules", "tests.yaml")


def test_each_alert_links_to_its_entry_in_the_runbook(file):
    page = (ROOT / "docs/troubleshooting.md").read_text()
    alerts = page.partition("\n## Alerts\n")[2].partition("\n## ")[0]
    headings = re.findall(r"^### (\w+)$", alerts, re.M)
    links = {name: rule["annotations"]["runbook_url"] for name, rule in by_name(file).items()}
    assert links == {name: f"docs/troubleshooting.md#{name.lower()}" for name in headings}


def test_alerts_can_be_left_out_labelled_and_tuned(file):
    changed = by_name(
        prometheus.rules(
            "team",
            exclude=["ErrataModelStalled"],
            severities={"ErrataAuditErrorHigh": "info"},
            alertLabels={"team": "ml"},
            auditErrorRatio=0.25,
        )
    )
    assert by_name(file).keys() - changed.keys() == {"ErrataModelStalled"}
    audit = changed["ErrataAuditErrorHigh"]
    assert audit["labels"] == {"namespace": "team", "severity": "info", "team": "ml"}
    assert audit["expr"].endswith("> 0.25")
    assert changed["ErrataGatewayDown"]["labels"]["severity"] == "critical"
