"""Measure the operator beside many repairs, against a few, on one real etcd and kube-apiserver.

    python -m benchmarks.scale

The repairs are seeded, not trained, and no pod runs. Each size has a namespace, an operator and a
gateway of its own, with the chart's permissions. Reaction is the time from creating a request until
its first Job exists; the two sizes are asked in turn.
"""

import argparse
import asyncio
import json
import os
import re
import statistics
import tempfile
import time
from contextlib import AsyncExitStack
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from benchmarks import scale_seed
from benchmarks.scale_seed import MODEL
from errata.kubernetes.api import Api, Kind, connect
from errata.resources import KINDS, RepairRequest
from errata.store import Store
from errata_cli import programs
from errata_operator.namespace import DEPLOYMENTS, JOBS, PODS
from tests.apiserver.control_plane import CLIENTS, ControlPlane, Daemon
from tests.apiserver.installation import Installation
from tests.support.kubectl import kubectl, names, reaches
from tests.support.waiting import eventually

_ETCD_LIMIT = 1_572_864
# Longer than the operator leaves a model without looking at it.
_IDLE_SECONDS = 70
_WRITE = re.compile(
    r'apiserver_request_total\{.*scope="resource".*verb="(?:POST|PUT|PATCH|APPLY|DELETE)".* (\d+)'
)


@dataclass
class Size:
    count: int
    api: Api
    installation: Installation
    reactions: list[float] = field(default_factory=list)


async def install(
    stack: AsyncExitStack, plane: ControlPlane, count: int, revisions_per_shard: int
) -> Size:
    name = f"repairs-{count}"
    os.environ["KUBECONFIG"] = plane.kubeconfig(name)
    kubectl("create", "namespace", name)
    kubectl("create", "serviceaccount", "default")
    (directory := plane.directory / name).mkdir()
    installation = Installation(plane, name, directory)
    api = await stack.enter_async_context(connect(name))
    await scale_seed.seed(api, Store(installation.store, MODEL), count, revisions_per_shard)
    for daemon in (installation.operator, installation.gateway):
        stack.callback(daemon.start().kill)
    eventually(lambda: f"errata-engine-{MODEL}" in names("deployments"), "the operator to start")
    installation.roll_out(MODEL)
    assert reaches(f"ms/{MODEL}", "Serving")["repairs"] == count
    return Size(count, api, installation)


async def react(size: Size, number: int) -> None:
    _, version = await size.api.snapshot(JOBS, dict)
    events, request = size.api.watch(JOBS, version), scale_seed.request(size.count + number)
    started = time.perf_counter()
    await scale_seed.create(size.api, request)
    assert (await asyncio.wait_for(anext(events), 60))[0] == "ADDED"
    size.reactions.append(time.perf_counter() - started)
    await size.api.delete(Kind.of(RepairRequest), request.name)
    async for event, _ in events:
        if event == "DELETED":
            break
    await asyncio.sleep(1)


def writes(sizes: list[Size]) -> int:
    """To the API server, but for its own leases, and to the stores."""
    lines = (line for line in kubectl("get", "--raw", "/metrics").splitlines())
    own = ('resource="leases"', 'resource="subjectaccessreviews"')
    counts = (_WRITE.match(line) for line in lines if not any(each in line for each in own))
    files = (path for size in sizes for path in size.installation.store.rglob("*"))
    return sum(int(each[1]) for each in counts if each) + sum(p.stat().st_mtime_ns for p in files)


def peak_megabytes(daemon: Daemon) -> int:
    status = Path(f"/proc/{daemon.process.pid}/status").read_text()
    return round(int(re.findall(r"VmHWM:\s*(\d+)", status)[0]) * 1024 / 1e6)


async def figures(size: Size) -> dict[str, Any]:
    largest, counts = {}, {}
    for kind in (*map(Kind.of, KINDS), DEPLOYMENTS, PODS):
        lengths, _ = await size.api.snapshot(kind, lambda item: len(json.dumps(item)))
        largest[kind.plural], counts[kind.plural] = max(lengths), len(lengths)
    return {
        "requests": counts["repairrequests"],
        "revisions": counts["adapterrevisions"],
        "reaction_ms": round(1000 * statistics.median(size.reactions), 1),
        "operator_peak_mb": peak_megabytes(size.installation.operator),
        "gateway_peak_mb": peak_megabytes(size.installation.gateway),
        "largest_bytes": largest,
    }


async def measure(options: argparse.Namespace, plane: ControlPlane) -> dict[str, Any]:
    async with AsyncExitStack() as stack:
        stack.callback(plane.etcd.start().kill)
        stack.callback(plane.server.kill)
        plane.start_server()
        kubectl("apply", "--filename", "crds")
        kubectl("wait", "crds", "--all", "--for", "condition=Established")
        counts = (100, options.repairs)
        sizes = [await install(stack, plane, each, options.revisions_per_shard) for each in counts]
        await asyncio.sleep(10)
        before = writes(sizes)
        await asyncio.sleep(_IDLE_SECONDS)
        idle = writes(sizes) == before
        for number in range(options.samples):
            for size in sizes:
                await react(size, number)
        few, many = [await figures(size) for size in sizes]
    return {
        "few": few,
        "many": many,
        "no_writes_when_idle": idle,
        "reaction_ratio": round(many["reaction_ms"] / few["reaction_ms"], 2),
        "largest_share_of_etcd_limit": round(max(many["largest_bytes"].values()) / _ETCD_LIMIT, 3),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repairs", type=int, default=10_000)
    parser.add_argument("--revisions-per-shard", type=int, default=2)
    parser.add_argument("--samples", type=int, default=15)
    options = parser.parse_args()
    clients = (str(programs.install(client)) for client in CLIENTS)
    os.environ["PATH"] = os.pathsep.join([*clients, os.environ["PATH"]])
    os.environ.pop("KUBERNETES_SERVICE_HOST", None)
    with tempfile.TemporaryDirectory() as directory:
        plane = ControlPlane(Path(directory))
        os.environ |= {"KUBECONFIG": plane.kubeconfig("default"), "KUBECACHEDIR": directory}
        try:
            print(json.dumps(asyncio.run(measure(options, plane)), indent=2))
        except (AssertionError, TimeoutError):
            for log in plane.directory.glob("*/operator.log"):
                print(log.read_text()[-4000:])
            raise


if __name__ == "__main__":
    main()
