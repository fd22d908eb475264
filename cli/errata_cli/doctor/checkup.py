"""Which checks are run, for a cluster, a gateway or a model on the hub."""

import re
from pathlib import Path

import typer

from errata_cli.connect.choice import choose
from errata_cli.connect.cluster import Cluster
from errata_cli.connect.target import USER_ERRORS
from errata_cli.doctor import cluster
from errata_cli.doctor.findings import Checkup, fault
from errata_cli.output.terminal import tell

_SECONDS = 30


def run(ctx: typer.Context, state: Path) -> Checkup:
    """Checks the cluster or gateway that the flags choose."""
    try:
        target = choose(ctx, seconds=_SECONDS)
    except USER_ERRORS as error:
        fix = "For a cluster, `kubectl get namespaces` must work. For a gateway, check --url."
        return Checkup(target=None, healthy=False, findings=[fault("access", str(error), fix)])
    tell(f"Using {target.place}.")
    if isinstance(target, Cluster):
        found = list(cluster.check(target))
    else:
        from errata_cli.doctor import server  # Slow to import.

        found = list(server.check(target, state))
    healthy = all(finding.level != "fault" for finding in found)
    return Checkup(target=target.place, healthy=healthy, findings=found)


def of_source(uri: str) -> Checkup:
    """Checks a model on the hub."""
    from errata_cli.doctor import source

    if not re.fullmatch(r"hf://[^/@]+/[^/]+(/.+\.gguf)?", uri, re.IGNORECASE):
        raise typer.BadParameter("Name a model as hf://OWNER/REPO[@REVISION][/FILE.gguf].")
    found = list(source.check(uri))
    return Checkup(target=None, healthy=all(f.level != "fault" for f in found), findings=found)
