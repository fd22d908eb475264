{{/* What the operator's pod and the gateway's have in common. */}}
{{- define "errata.pod" -}}
# Links for the gateway's Service would be variables that begin with ERRATA_, like its settings.
enableServiceLinks: false
# As process 1, a program that is still starting would ignore SIGTERM, and wait to be killed.
shareProcessNamespace: true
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

{{/* These two take a list: the component's list, its values, and the claim whose node it must share. */}}
{{- define "errata.podMetadata" -}}
{{- $pod := index . 1 -}}
{{- $labels := include "errata.labels" (first .) | fromYaml -}}
{{- with last . }}{{ $_ := set $labels "errata.dev/store" . }}{{ end -}}
labels:
  {{- merge $labels ($pod.labels | default dict) | toYaml | nindent 2 }}
{{- with $pod.annotations }}
annotations: {{ toJson . }}
{{- end }}
{{- end }}

{{- define "errata.placement" -}}
{{- $pod := pick (index . 1) "nodeSelector" "tolerations" "affinity" "priorityClassName" | deepCopy -}}
{{- with last . -}}
{{- /* The first pod can be placed because it matches its own term. */ -}}
{{- $term := dict "topologyKey" "kubernetes.io/hostname" "labelSelector" (dict "matchLabels" (dict "errata.dev/store" .)) -}}
{{- $required := "requiredDuringSchedulingIgnoredDuringExecution" -}}
{{- $terms := append (dig "affinity" "podAffinity" $required list $pod) $term -}}
{{- $pod = mergeOverwrite $pod (dict "affinity" (dict "podAffinity" (dict $required $terms))) -}}
{{- end -}}
{{- range $field, $value := $pod }}
{{- with $value }}
{{ $field }}: {{ toJson . }}
{{- end }}
{{- end }}
{{- end }}

{{/* A component's ServiceAccount, bound to the Role of the same name. */}}
{{- define "errata.account" -}}
{{- $name := printf "%s-%s" (include "errata.fullname" (first .)) (last .) -}}
apiVersion: v1
kind: ServiceAccount
metadata:
  {{- include "errata.metadata" . | nindent 2 }}
  {{- with ((get (first .).Values (last .)).serviceAccount).annotations }}
  annotations: {{ toJson . }}
  {{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  {{- include "errata.metadata" . | nindent 2 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: {{ $name }}}
subjects:
  - {kind: ServiceAccount, name: {{ $name }}, namespace: {{ (first .).Release.Namespace | quote }}}
{{- end }}

{{/* Nothing for the defaults. It starts with a line break. */}}
{{- define "errata.logEnv" -}}
{{- if ne .Values.logs.level "info" }}
- {name: ERRATA_LOG_LEVEL, value: {{ .Values.logs.level }}}
{{- end }}
{{- if ne .Values.logs.format "json" }}
- {name: ERRATA_LOG_FORMAT, value: {{ .Values.logs.format }}}
{{- end }}
{{- end }}
