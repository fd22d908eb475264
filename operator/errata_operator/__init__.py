"""The Kubernetes platform: custom resources, Jobs and Deployments."""
