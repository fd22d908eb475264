"""Doing harm on the sealed cluster's node, which the tests run on."""

import subprocess
from contextlib import contextmanager
from pathlib import Path

from tests.support.kubectl import get, pods, run
from tests.support.waiting import eventually

ADDRESS = "10.244.0.1"


def sealed(*arguments):
    return run("scripts/sealed-cluster", *arguments).strip()


def ctr(*arguments):
    return run("ctr", "--namespace", "k8s.io", *arguments)


def running(component, prefix=""):
    """The pods whose main container runs."""
    return [
        pod
        for pod in pods(component)
        if pod["metadata"]["name"].startswith(prefix)
        and "deletionTimestamp" not in pod["metadata"]
        and "running" in pod["status"].get("containerStatuses", [{}])[0].get("state", {})
    ]


def one(component, prefix=""):
    return eventually(lambda: running(component, prefix), f"a {prefix or component} pod")[0]


def signal(pod, name):
    """Straight to the container, so that it gets no chance to tidy up."""
    container = pod["status"]["containerStatuses"][0]["containerID"].partition("://")[2]
    ctr("tasks", "kill", "--signal", name, container)


@contextmanager
def frozen(pod):
    signal(pod, "SIGSTOP")
    try:
        yield
    finally:
        signal(pod, "SIGCONT")


@contextmanager
def api_server_down():
    sealed("api-server", "kill")
    try:
        yield
    finally:
        subprocess.run(["scripts/sealed-cluster", "api-server", "start"], check=True)


def store():
    volume = get("pvc/errata-store")["spec"]["volumeName"]
    return Path(get(f"pv/{volume}")["spec"]["local"]["path"])


def files(*path):
    return store().joinpath("v1", "chat", *path)
