{{/* What the operator's pod and the gateway's have in common. */}}
{{- define "errata.pod" -}}
# Links for the gateway's Service would be variables that begin with ERRATA_, like its settings.
enableServiceLinks: false
securityContext: {{ toJson .Values.podSecurityContext }}
imagePullSecrets: {{ toJson .Values.imagePullSecrets }}
{{- end }}

{{- define "errata.container" -}}
imagePullPolicy: {{ .Values.imagePullPolicy }}
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities: {drop: [ALL]}
{{- end }}

{{/* Takes a claim's name. The first pod can be placed because it matches its own term. */}}
{{- define "errata.besideClaim" -}}
affinity:
  podAffinity:
    requiredDuringSchedulingIgnoredDuringExecution:
      - topologyKey: kubernetes.io/hostname
        labelSelector:
          matchLabels: {errata.dev/store: {{ quote . }}}
{{- end }}

{{/* A component's ServiceAccount, bound to the Role of the same name. */}}
{{- define "errata.account" -}}
{{- $name := printf "%s-%s" (include "errata.fullname" (first .)) (last .) -}}
apiVersion: v1
kind: ServiceAccount
metadata:
  {{- include "errata.metadata" . | nindent 2 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  {{- include "errata.metadata" . | nindent 2 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: {{ $name }}}
subjects:
  - {kind: ServiceAccount, name: {{ $name }}, namespace: {{ (first .).Release.Namespace | quote }}}
{{- end }}
