"""Checks of a cluster: reaching it, its CRDs, and who may do what."""

import json
from collections.abc import Iterator, Sequence
from typing import Any

from errata.control.ownership import UNEXPLAINED
from errata.resources import GROUP, KINDS, VERSION, crds
from errata_cli.connect.cluster import Cluster
from errata_cli.connect.kubectl import CHART, Kubectl, KubectlError
from errata_cli.doctor import resources, workloads
from errata_cli.doctor.findings import Finding, fault, ok, skipped, unexplained, warning

_UPGRADE = "`helm upgrade` the release that installed them. With crds.install off, apply crds/."
_READ = [f"list {kind.plural}.{GROUP}" for kind in KINDS]
_WRITE = {
    f"create repairrequests.{GROUP}": "repair",
    f"patch repairrequests.{GROUP}": "approve",
    f"patch adapterrevisions.{GROUP}": "rollback",
}
_WATCH = [f"watch {kind.plural}.{GROUP}" for kind in KINDS]
# Enough of each Role to tell that it is missing or has been cut down.
_ACCOUNTS = {
    "operator": [
        *_WATCH,
        *(f"update {kind.plural}.{GROUP}/status" for kind in KINDS),
        *("create jobs.batch", "create deployments.apps", "create services", "watch pods"),
        "create leases.coordination.k8s.io",
    ],
    "gateway": [*_WATCH, *_WRITE, "watch endpointslices.discovery.k8s.io"],
}


def check(cluster: Cluster) -> Iterator[Finding]:
    kubectl = cluster.kubectl
    try:
        denied = _denied(kubectl, [*_READ, *_WRITE])
    except KubectlError as error:
        fix = "Check the context, your sign-in and the network: `kubectl version` must work."
        yield fault("access", str(error), fix)
        return
    yield ok("access", "The API server answers, and knows you.")
    definitions = _definitions(kubectl)
    yield definitions
    yield _rights(denied)
    try:
        deployments = kubectl.get("deployments.apps", "--selector", CHART)
    except KubectlError as error:
        yield skipped("deployments", str(error))
    else:
        yield from workloads.components(kubectl, deployments)
        yield from _accounts(kubectl, deployments)
    yield from workloads.pods(kubectl)
    yield from _store(kubectl)
    if not set(denied) & set(_READ):
        try:
            yield from resources.check(cluster.snapshot())
        except KubectlError as error:
            if definitions.level != "fault":
                yield fault("models", str(error), "`kubectl get errata` must work.")


def _store(kubectl: Kubectl) -> Iterator[Finding]:
    try:
        lease = kubectl.json("get", "lease/errata-operator", "--ignore-not-found")
    except KubectlError as error:
        yield skipped("store", str(error))
        return
    if lease:
        reported = lease["metadata"].get("annotations", {}).get(UNEXPLAINED, "")
        yield from unexplained(reported.splitlines(), "the volume or bucket")


def _denied(kubectl: Kubectl, rights: Sequence[str], account: str | None = None) -> list[str]:
    """Returns which rights, such as `create jobs.batch`, the user or a service account lacks."""
    namespace, reviews = kubectl.namespace, []
    for right in rights:
        verb, _, what = right.partition(" ")
        full, _, part = what.partition("/")
        resource, _, group = full.partition(".")
        asked = {"verb": verb, "group": group, "resource": resource, "subresource": part}
        spec: dict[str, Any] = {"resourceAttributes": asked | {"namespace": namespace}}
        if account:
            spec["user"] = f"system:serviceaccount:{namespace}:{account}"
            spec["groups"] = ["system:serviceaccounts", f"system:serviceaccounts:{namespace}"]
        kind = f"{'Local' if account else 'Self'}SubjectAccessReview"
        reviews.append({"apiVersion": "authorization.k8s.io/v1", "kind": kind, "spec": spec})
    listed = json.dumps({"apiVersion": "v1", "kind": "List", "items": reviews}).encode()
    command = ("create", "--validate=false", "--filename=-", "--output=jsonpath={.status.allowed} ")
    answers = kubectl.run(*command, send=listed).split()
    return [right for right, said in zip(rights, answers, strict=True) if said != b"true"]


def _rights(denied: list[str]) -> Finding:
    if not denied:
        return ok("rbac", "You may use every command.")
    message = f"You may not {', '.join(denied)}."
    if set(denied) & set(_READ):
        return fault("rbac", message, "Check -n, or ask for the Role in docs/cli.md#rights.")
    commands = ", ".join(_WRITE[right] for right in denied)
    return warning("rbac", message, f"For {commands}, ask for the Role in docs/cli.md#rights.")


def _accounts(kubectl: Kubectl, deployments: list[Any]) -> Iterator[Finding]:
    for deployment in deployments:
        if rights := _ACCOUNTS.get(component := workloads.component_of(deployment)):
            account = deployment["spec"]["template"]["spec"].get("serviceAccountName", "default")
            try:
                denied = _denied(kubectl, rights, account)
            except KubectlError:
                yield skipped("rbac", f"You may not ask what the {component} may do.")
                continue
            if denied:
                message = f"The {component}'s account {account} may not {', '.join(denied)}."
                yield fault("rbac", message, "`helm upgrade` restores its Role and RoleBinding.")
            else:
                yield ok("rbac", f"The {component} has its rights.")


def _definitions(kubectl: Kubectl) -> Finding:
    """Compares the cluster's CRDs with this release's.

    It reads the OpenAPI description, which every user may do, unlike the CRDs themselves.
    """
    try:
        path = f"/openapi/v3/apis/{GROUP}/{VERSION}"
        described = json.loads(kubectl.run("get", "--raw", path))
    except KubectlError as error:
        if error.has_reason("NotFound"):
            return fault("crds", "Errata's CRDs are not installed.", "See docs/install.md.")
        return skipped("crds", str(error))
    schemas = described["components"]["schemas"]
    held = {name.rpartition(".")[2]: schema for name, schema in schemas.items()}
    if absent := [kind.__name__ for kind in KINDS if kind.__name__ not in held]:
        return fault("crds", f"There is no CRD for {', '.join(absent)}.", _UPGRADE)
    ours, theirs = set[str](), set[str]()
    for kind in KINDS:
        (version,) = crds.crd(kind)["spec"]["versions"]
        for found, schema in (
            (ours, version["schema"]["openAPIV3Schema"]),
            (theirs, held[kind.__name__]),
        ):
            for part in ("spec", "status"):
                found.update(
                    _fields(schema.get("properties", {}).get(part, {}), f"{kind.__name__}.{part}")
                )
    if lacking := sorted(ours - theirs):
        message = f"The CRDs are older than this release, and would drop {_some(lacking)}."
        return fault("crds", message, _UPGRADE)
    if unknown := sorted(theirs - ours):
        message = f"The CRDs are newer than this command, which does not know {_some(unknown)}."
        return warning("crds", message, "Install the cluster's release of this command.")
    return ok("crds", "They match this release.")


def _fields(schema: dict[str, Any], path: str) -> Iterator[str]:
    yield path
    yield from (f"{path}={value}" for value in schema.get("enum", ()))
    if "items" in schema:
        yield from _fields(schema["items"], path)
    for name, inner in schema.get("properties", {}).items():
        yield from _fields(inner, f"{path}.{name}")


def _some(names: list[str]) -> str:
    more = f" and {len(names) - 3} more" if len(names) > 3 else ""
    return ", ".join(names[:3]) + more
