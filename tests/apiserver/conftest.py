import os
import secrets

import pytest

from errata_cli import programs
from tests.apiserver.control_plane import CLIENTS, ControlPlane
from tests.apiserver.installation import Installation
from tests.support.kubectl import kubectl


@pytest.fixture(scope="package")
def control_plane(tmp_path_factory):
    plane = ControlPlane(tmp_path_factory.mktemp("control-plane"))
    path = [*(str(programs.install(client)) for client in CLIENTS), os.environ["PATH"]]
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PATH", os.pathsep.join(path))
        patch.setenv("KUBECONFIG", plane.kubeconfig("default"))
        patch.setenv("KUBECACHEDIR", str(plane.directory / "cache"))
        # Inside a pod, this would send the operator under test to the cluster around it.
        patch.delenv("KUBERNETES_SERVICE_HOST", raising=False)
        try:
            plane.etcd.start()
            plane.start_server()
            kubectl("apply", "--filename", "crds")
            kubectl("wait", "crds", "--all", "--for", "condition=Established")
            yield plane
        finally:
            plane.server.kill()
            plane.etcd.kill()


@pytest.fixture(scope="module")
def namespace(control_plane):
    name = f"test-{secrets.token_hex(3)}"
    kubectl("create", "namespace", name)
    kubectl("label", "namespace", name, "pod-security.kubernetes.io/enforce=restricted")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("KUBECONFIG", control_plane.kubeconfig(name))
        kubectl("create", "serviceaccount", "default")
        yield name


@pytest.fixture(scope="module")
def installation(control_plane, namespace, tmp_path_factory):
    installed = Installation(control_plane, namespace, tmp_path_factory.mktemp("installation"))
    try:
        installed.operator.start()
        yield installed
    finally:
        installed.operator.kill()
        installed.second_operator.kill()
        installed.gateway.kill()
    log = installed.operator.log.read_text()
    assert "Traceback" not in log, log
