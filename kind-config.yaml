# kind create cluster --config kind-config.yaml
#
# One node is enough, and kind's default storage class gives volumes that only one node can mount.
kind: Cluster
apiVersion: kind.x-k8s.io/v1alpha4
name: errata
nodes:
  - role: control-plane
