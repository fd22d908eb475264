"""The chart's operator and gateway as processes, with the permissions that the chart gives them."""

import json
import os
import sys
from datetime import UTC, datetime

from errata.steps import Prepared, Result, Trained
from errata.store import open_store
from tests.apiserver.control_plane import Daemon, free_port
from tests.support.kubectl import get, kubectl, names, run
from tests.support.lifecycle.world import succeed
from tests.support.waiting import eventually

KEY = "admin-key"
READY = {
    "phase": "Running",
    "podIP": "::1",
    "conditions": [{"type": "Ready", "status": "True"}],
}


def set_status(resource, status):
    change = json.dumps({"status": status})
    kubectl("patch", resource, "--subresource", "status", "--type", "merge", "--patch", change)


def run_pod(owner, name, status):
    """Make a Job's or Deployment's pod, which must pass the restricted standard."""
    template = owner["spec"]["template"]
    reference = {key: owner[key] for key in ("apiVersion", "kind")}
    reference |= {key: owner["metadata"][key] for key in ("name", "uid")}
    metadata = template["metadata"] | {"name": name, "ownerReferences": [reference]}
    pod = {"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": template["spec"]}
    kubectl("create", "--filename", "-", stdin=json.dumps(pod))
    set_status(f"pod/{name}", status)


class Installation:
    def __init__(self, plane, namespace, directory, *options):
        template = "helm", "template", "errata", "charts/errata", "--set", "crds.install=false"
        chart = run(*template, "--namespace", namespace, *options)
        kubectl("apply", "--filename", "-", stdin=chart)
        self.store, self.address = directory / "store", f"[::1]:{free_port()}"

        def component(name, **more):
            pod = get(f"deployment/errata-{name}")["spec"]["template"]["spec"]
            given = {each["name"]: each.get("value", KEY) for each in pod["containers"][0]["env"]}
            token = kubectl("create", "token", pod["serviceAccountName"]).strip()
            env = os.environ | given | more | {"KUBECONFIG": plane.kubeconfig(namespace, token)}
            return Daemon([sys.executable, "-m", f"errata_{name}"], directory / f"{name}.log", env)

        def operator(identity):
            return component(
                "operator",
                ERRATA_STORE=str(self.store),
                ERRATA_IDENTITY=identity,
                ERRATA_LISTEN_HOST="127.0.0.1",
                ERRATA_LISTEN_PORT=str(free_port()),
            )

        self.operator, self.second_operator = operator("first"), operator("second")
        self.gateway = component(
            "gateway",
            ERRATA_LISTEN_HOST="::1",
            ERRATA_LISTEN_PORT=self.address.rpartition(":")[2],
            ERRATA_API_KEY=KEY,
            ERRATA_HISTORY=f"sqlite:///{directory}/history.db",
        )

    def job(self, pattern):
        def found():
            return next((name for name in names("jobs") if name.startswith(pattern)), None)

        return get(f"job/{eventually(found, f'the Job {pattern}', 60)}")

    def finish(self, model, work):
        """End a step as if it had run."""
        job = self.job(f"{model}-{work}")
        name, store = job["metadata"]["name"], open_store(self.store, model)
        output = succeed(store.read_step(name))
        (staged := store.scratch(name)).mkdir(parents=True)
        if isinstance(output, Prepared):
            store.publish(staged, "bases", output.base.fingerprint)
        if isinstance(output, Trained):
            store.publish(staged, "adapters", output.adapter.digest)
        store.write_result(name, Result(finished_at=datetime.now(UTC), output=output))
        run_pod(job, name, {"phase": "Succeeded"})

    def roll_out(self, model, engine="engine"):
        """Wait for a new version of the engine's Deployment, and give it a ready pod."""
        resource = f"deployment/errata-{engine}-{model}"

        def changed():
            found = json.loads(kubectl("get", resource, "-ojson", "--ignore-not-found") or "null")
            seen = found and found["status"].get("observedGeneration")
            return found if found and seen != found["metadata"]["generation"] else None

        deployment = eventually(changed, f"{resource} to change", 60)
        generation = deployment["metadata"]["generation"]
        run_pod(deployment, f"{model}-{engine}-{generation}", READY)
        kubectl("delete", "pod", f"{model}-{engine}-{generation - 1}", "--ignore-not-found")
        set_status(
            resource, {"observedGeneration": generation, "replicas": 1, "updatedReplicas": 1}
        )
