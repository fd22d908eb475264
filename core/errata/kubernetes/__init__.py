"""The Kubernetes client and the watched copy of resources, for the operator and the gateway."""
