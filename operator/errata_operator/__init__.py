"""The operator, which runs the core's lifecycle on Kubernetes.

Start at `__main__.py`: it takes the Lease, watches the namespace with kopf, and runs the core's
reconciler. Then read `namespace.py`, through which the reconciler reads and changes the cluster.
What to do is decided in `errata.lifecycle`, and never here.

The other modules do one of three things:

- build manifests: `jobs`, `deployments`, `pods`, `placement`, `gpu_env`, `disks`, `sidecar_build`
- report on what runs: `replicas`, `diagnosis`, `events`
- look after the installation: `settings`, `lease`, `home`
"""
