# docs/security.md gives the reason for each permission.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  {{- include "errata.metadata" (list . "gateway") | nindent 2 }}
rules:
  - apiGroups: [errata.dev]
    resources: [modelsources, repairrequests, adapterrevisions]
    verbs: [list, watch]
  - apiGroups: [errata.dev]
    resources: [repairrequests]
    verbs: [create, patch, delete]
  - apiGroups: [errata.dev]
    resources: [adapterrevisions]
    verbs: [patch]
  {{- if .Values.gateway.mayTune }}
  - apiGroups: [errata.dev]
    resources: [modelsources]
    verbs: [patch]
  {{- end }}
  - apiGroups: [discovery.k8s.io]
    resources: [endpointslices]
    verbs: [list, watch]
---
{{ include "errata.account" (list . "gateway") }}
