# docs/security.md gives the reason for each permission.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  {{- include "errata.metadata" (list . "operator") | nindent 2 }}
rules:
  - apiGroups: [errata.dev]
    resources: [modelsources, repairrequests, adapterrevisions]
    verbs: [get, list, watch]
  - apiGroups: [errata.dev]
    resources: [adapterrevisions]
    verbs: [create, delete]
  - apiGroups: [errata.dev]
    resources: [modelsources/status, repairrequests/status, adapterrevisions/status]
    verbs: [update]
  - apiGroups: [batch]
    resources: [jobs]
    verbs: [get, list, watch, create, patch, delete]
  - apiGroups: [apps]
    resources: [deployments]
    verbs: [get, list, watch, create, patch, delete]
  - apiGroups: [""]
    resources: [services]
    verbs: [get, create, delete]
  - apiGroups: [""]
    resources: [pods]
    verbs: [list, watch, delete]
  {{- if and .Values.store.s3.url (dig "cache" "enabled" true .Values.store.s3) }}
  - apiGroups: [""]
    resources: [persistentvolumeclaims]
    verbs: [list, create, delete]
  {{- end }}
  - apiGroups: [policy]
    resources: [poddisruptionbudgets]
    verbs: [get, create, delete]
  - apiGroups: [""]
    resources: [events]
    verbs: [create, list]
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [create]
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    resourceNames: [errata-operator]
    verbs: [get, patch]
---
{{ include "errata.account" (list . "operator") }}
