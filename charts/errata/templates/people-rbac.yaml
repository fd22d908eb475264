# Roles for people and pipelines, bound to nobody. docs/security.md says what each allows.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  {{- include "errata.metadata" (list . "requester") | nindent 2 }}
rules:
  - apiGroups: [errata.dev]
    resources: [repairrequests]
    verbs: [create]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  {{- include "errata.metadata" (list . "viewer") | nindent 2 }}
rules:
  - apiGroups: [errata.dev]
    resources: [modelsources, repairrequests, adapterrevisions]
    verbs: [get, list, watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  {{- include "errata.metadata" (list . "approver") | nindent 2 }}
rules:
  - apiGroups: [errata.dev]
    resources: [modelsources, repairrequests, adapterrevisions]
    verbs: [get, list, watch]
  - apiGroups: [errata.dev]
    resources: [repairrequests]
    verbs: [create, patch, update, delete]
  - apiGroups: [errata.dev]
    resources: [adapterrevisions]
    verbs: [patch]
