"""The rules that choose a cluster, a gateway or a state directory. docs/cli.md states them."""

import os
import shutil
import socket
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import typer

from errata.resources import GROUP
from errata_cli import defaults
from errata_cli.connect.cluster import Cluster
from errata_cli.connect.gateway import Gateway
from errata_cli.connect.kubectl import OPERATOR, Kubectl, KubectlError
from errata_cli.connect.target import USER_ERRORS, Target
from errata_cli.errors import CommandError
from errata_cli.output.exits import explained
from errata_cli.output.terminal import tell

_ASIDE_SECONDS = 5
_POD_NAMESPACE = Path("/var/run/secrets/kubernetes.io/serviceaccount/namespace")


class NoContext(CommandError):
    pass


@contextmanager
def using(ctx: typer.Context, *, writes: bool = False) -> Iterator[Target]:
    """Says the target before anything is done there, and ends on a trouble with its cause."""
    with explained(*USER_ERRORS):
        target = choose(ctx, writes=writes)
        tell(f"Using {target.place}.")
        yield target


def choose(ctx: typer.Context, *, writes: bool = False, seconds: int = 60) -> Cluster | Gateway:
    """From the command's --namespace, --context, --kubeconfig, --url and --key."""
    given = _given(ctx, "url", "key")
    url, key = given.pop("url", None), given.pop("key", None)
    if given and (url or key):
        raise typer.BadParameter("--url and --key do not go with -n, --context or --kubeconfig.")
    kubectl = Kubectl(**given, seconds=seconds)
    if given or (_as_plugin(ctx) and not (url or key)):
        return _cluster(kubectl)

    url, key = url or os.environ.get("ERRATA_URL"), key or os.environ.get("ERRATA_API_KEY")
    if not (url or key) and shutil.which("kubectl"):
        with suppress(NoContext):
            cluster = _cluster(kubectl)
            if writes and _listens(defaults.LOCAL_URL):
                raise CommandError(
                    f"This could mean {cluster.place} or the server at {defaults.LOCAL_URL}. "
                    "Give -n or --context for the one, or set ERRATA_API_KEY for the other."
                )
            return cluster
    gateway = Gateway(url or defaults.LOCAL_URL, key, seconds)
    ctx.call_on_close(gateway.close)
    return gateway


def gateway_of(ctx: typer.Context, target: Target) -> Gateway | None:
    """The target itself, or the gateway that ERRATA_API_KEY is for if it serves this cluster."""
    if isinstance(target, Gateway):
        return target
    if key := os.environ.get("ERRATA_API_KEY"):
        with suppress(CommandError):
            gateway = Gateway(
                os.environ.get("ERRATA_URL") or defaults.LOCAL_URL, key, _ASIDE_SECONDS
            )
            ctx.call_on_close(gateway.close)
            # Another installation can have models and repairs of the same names.
            own = {model.metadata.uid for model in target.snapshot().models.values()}
            if own and any(model.metadata.uid in own for model in gateway.models()):
                return gateway
    return None


def required_gateway(ctx: typer.Context, target: Target, what: str) -> Gateway:
    if gateway := gateway_of(ctx, target):
        return gateway
    raise CommandError(
        f"{what} are in the gateway's history. Set ERRATA_URL to the gateway of this namespace, as "
        "after `kubectl port-forward service/errata-gateway 8080`, and ERRATA_API_KEY to a "
        "reviewer's key."
    )


def named_place(ctx: typer.Context) -> Cluster | Path | None:
    """For a command that needs the store's files: the cluster or the --state that was asked for."""
    given = _given(ctx, "state")
    if state := given.pop("state", None):
        if given:
            raise typer.BadParameter("--state does not go with -n, --context or --kubeconfig.")
        return Path(state)
    return _cluster(Kubectl(**given)) if given or _as_plugin(ctx) else None


def only_place() -> Cluster | Path:
    """Where nothing was asked for. It is no guess: a backup of the wrong one shows too late."""
    if shutil.which("kubectl"):
        with suppress(NoContext):
            cluster = _cluster(Kubectl())
            variables = os.environ.get("ERRATA_URL") or os.environ.get("ERRATA_API_KEY")
            if variables or defaults.LOCAL_STATE.exists() or _listens(defaults.LOCAL_URL):
                raise CommandError(
                    f"This could mean {cluster.place} or an `errata serve`. "
                    "Give -n or --context for the one, or --state for the other."
                )
            return cluster
    return defaults.LOCAL_STATE


def _as_plugin(ctx: typer.Context) -> bool:
    return ctx.find_root().info_name == defaults.PLUGIN


def _given(ctx: typer.Context, *more: str) -> dict[str, Any]:
    names = ("namespace", "context", "kubeconfig", *more)
    given = {name: ctx.params[name] for name in names if ctx.params.get(name) is not None}
    # As from a variable that a script forgot to set. A default in its place could be production.
    if empty := [name for name, value in given.items() if not str(value).strip()]:
        raise typer.BadParameter(f"--{empty[0]} is empty.")
    return given


def _cluster(kubectl: Kubectl) -> Cluster:
    """With its context and namespace spelt out, so that a switch meanwhile does not move it."""
    config = kubectl.json("config", "view")
    name, namespace = kubectl.context or config.get("current-context"), None
    contexts = {each["name"]: each["context"] for each in config.get("contexts") or ()}
    if name in contexts:
        namespace = contexts[name].get("namespace")
    elif name:
        raise CommandError(
            f"There is no context {name!r}. There are: {', '.join(contexts) or 'none'}."
        )
    elif os.environ.get("KUBERNETES_SERVICE_HOST") and _POD_NAMESPACE.exists():
        namespace = _POD_NAMESPACE.read_text()
    else:
        # kubectl would try localhost:8080, where `errata serve` listens.
        raise NoContext("kubectl has no current context. Give --context.")
    kubectl = replace(kubectl, context=name or None)
    if kubectl.namespace is None:
        own = namespace not in (None, "", "default")
        kubectl = replace(kubectl, namespace=namespace if own else _only_installation(kubectl))
    return Cluster(kubectl)


def elsewhere(kubectl: Kubectl) -> str | None:
    """What to tell someone who finds nothing in this namespace."""
    others = [each for each in _installations(kubectl) if each != kubectl.namespace]
    return f"Errata is in {', '.join(others[:10])}. Choose with -n." if others else None


def _installations(kubectl: Kubectl) -> list[str]:
    """The namespaces that have an operator or a model, as far as the user may look."""
    found = set[str]()
    for what in (["deployments.apps", "--selector", OPERATOR], [f"modelsources.{GROUP}"]):
        with suppress(KubectlError):
            items = kubectl.get(*what, "--all-namespaces")
            found |= {item["metadata"]["namespace"] for item in items}
    return sorted(found)


def _only_installation(kubectl: Kubectl) -> str:
    found = _installations(replace(kubectl, seconds=min(kubectl.seconds, 15)))
    return found[0] if len(found) == 1 else "default"


def _listens(url: str) -> bool:
    address = urlsplit(url)
    with suppress(OSError), socket.create_connection((address.hostname, address.port or 80), 1):
        return True
    return False
