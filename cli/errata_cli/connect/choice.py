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
    """kubectl is installed, but no cluster is configured for it."""


@contextmanager
def using(ctx: typer.Context, *, writes: bool = False) -> Iterator[Target]:
    """Chooses the target, names it before anything is done there, and explains any failure."""
    with explained(*USER_ERRORS):
        target = choose(ctx, writes=writes)
        tell(f"Using {target.place}.")
        yield target


def choose(ctx: typer.Context, *, writes: bool = False, seconds: int = 60) -> Cluster | Gateway:
    """Chooses a cluster or a gateway from --namespace, --context, --kubeconfig, --url and --key.

    The flags are read from `ctx`, which is why commands declare them without using them.
    """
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
    """Returns a gateway of the target's installation, if one can be reached.

    That is the target itself, or else the gateway that ERRATA_API_KEY is for if it serves this
    cluster.
    """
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
    """Returns `gateway_of`, or says how to reach one. `what` names the things that need it."""
    if gateway := gateway_of(ctx, target):
        return gateway
    raise CommandError(
        f"{what} are in the gateway's history. Set ERRATA_URL to the gateway of this namespace, as "
        "after `kubectl port-forward service/errata-gateway 8080`, and ERRATA_API_KEY to a "
        "reviewer's key."
    )


def named_place(ctx: typer.Context) -> Cluster | Path | None:
    """Returns the cluster or state directory that the flags name, or None if they name neither.

    It is for commands that need the store's files, which a gateway does not give.
    """
    given = _given(ctx, "state")
    if state := given.pop("state", None):
        if given:
            raise typer.BadParameter("--state does not go with -n, --context or --kubeconfig.")
        return Path(state)
    return _cluster(Kubectl(**given)) if given or _as_plugin(ctx) else None


def only_place() -> Cluster | Path:
    """Returns the only cluster or state directory that can be meant when no flag names one.

    It refuses to guess between two, since a backup of the wrong one is noticed too late.
    """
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
    """Returns the flags that were given, among the cluster's three and `more`."""
    names = ("namespace", "context", "kubeconfig", *more)
    given = {name: ctx.params[name] for name in names if ctx.params.get(name) is not None}
    # An empty flag often comes from an unset variable, and the default could be production.
    if empty := [name for name, value in given.items() if not str(value).strip()]:
        raise typer.BadParameter(f"--{empty[0]} is empty.")
    return given


def _cluster(kubectl: Kubectl) -> Cluster:
    """Makes a client with its context and namespace fixed.

    A switch of context in another terminal then cannot move a running command.
    """
    config = kubectl.json("config", "view")
    name, namespace = kubectl.context or config.get("current-context"), None
    contexts = {entry["name"]: entry["context"] for entry in config.get("contexts") or ()}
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


def other_namespaces_hint(kubectl: Kubectl) -> str | None:
    """Names the other namespaces that have Errata, for someone who finds nothing in this one."""
    others = [namespace for namespace in _installations(kubectl) if namespace != kubectl.namespace]
    return f"Errata is in {', '.join(others[:10])}. Choose with -n." if others else None


def _installations(kubectl: Kubectl) -> list[str]:
    """Lists the namespaces that have an operator or a model, as far as the user may look."""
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
