"""A real etcd and kube-apiserver on loopback. No controller runs, so tests play the kubelet."""

import json
import socket
import subprocess
from contextlib import suppress

from errata_cli import programs
from tests.support.kubectl import Refused, kubectl
from tests.support.waiting import eventually

SERVERS = ("kubernetes-server ==1.34.3", "etcd")
CLIENTS = ("kubernetes-client ==1.34.3", "kubernetes-helm ==4.2.0")
TOKEN = "administrator"


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


class Daemon:
    def __init__(self, command, log, env=None):
        self.command, self.log, self.env = [*map(str, command)], log, env
        self.process = None

    def start(self):
        with self.log.open("a") as log:
            self.process = subprocess.Popen(self.command, stdout=log, stderr=log, env=self.env)
        return self

    def kill(self):
        if self.process:
            self.process.kill()
            self.process.wait()


class ControlPlane:
    def __init__(self, directory):
        self.directory, self.port = directory, free_port()
        servers, key, tokens = programs.install(*SERVERS), directory / "key", directory / "tokens"
        subprocess.run(["openssl", "genrsa", "-out", key, "2048"], check=True, capture_output=True)
        tokens.write_text(f"{TOKEN},admin,admin,system:masters\n")
        clients, peers = (f"http://127.0.0.1:{free_port()}" for _ in range(2))
        etcd = [
            *(servers / "etcd", "--data-dir", directory / "etcd", "--listen-peer-urls", peers),
            *("--listen-client-urls", clients, "--advertise-client-urls", clients),
        ]
        server = [
            *(servers / "kube-apiserver", "--etcd-servers", clients, "--cert-dir", directory),
            *("--bind-address", "127.0.0.1", "--secure-port", self.port),
            *("--advertise-address", "127.0.0.1", "--endpoint-reconciler-type", "none"),
            *("--token-auth-file", tokens, "--authorization-mode", "RBAC"),
            *("--service-account-issuer", "https://kubernetes.default.svc"),
            *("--service-account-key-file", key, "--service-account-signing-key-file", key),
            *("--service-cluster-ip-range", "10.96.0.0/16"),
        ]
        self.etcd = Daemon(etcd, directory / "etcd.log")
        self.server = Daemon(server, directory / "kube-apiserver.log")

    def kubeconfig(self, namespace, token=TOKEN):
        cluster = {
            "server": f"https://127.0.0.1:{self.port}",
            "certificate-authority": str(self.directory / "apiserver.crt"),
        }
        context = {"cluster": "test", "user": "test", "namespace": namespace}
        config = {
            "apiVersion": "v1",
            "kind": "Config",
            "clusters": [{"name": "test", "cluster": cluster}],
            "users": [{"name": "test", "user": {"token": token}}],
            "contexts": [{"name": "test", "context": context}],
            "current-context": "test",
        }
        path = self.directory / f"{namespace}-{token[-12:]}.kubeconfig"
        path.write_text(json.dumps(config))
        return str(path)

    def start_server(self):
        def ready():
            assert self.server.process.poll() is None, self.server.log.read_text()[-2000:]
            with suppress(Refused):
                return kubectl("get", "--raw", "/readyz")

        self.server.start()
        eventually(ready, "the API server")
