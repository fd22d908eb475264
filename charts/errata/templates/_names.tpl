{{/* Short enough that the longest suffix, "-operator", fits in a 63-character name. */}}
{{- define "errata.fullname" -}}
{{- $name := contains .Chart.Name .Release.Name | ternary .Release.Name (printf "%s-%s" .Release.Name .Chart.Name) -}}
{{- $name | trunc 54 | trimSuffix "-" -}}
{{- end }}

{{/* Takes a list: the root context and a component's name. */}}
{{- define "errata.image" -}}
{{- $images := (first .).Values.images -}}
{{- $tag := $images.tag | default (first .).Chart.AppVersion -}}
{{- $suffix := and (eq (last .) "trainer") $images.cudaTrainer | ternary "-cuda" "" -}}
{{- $name := printf "errata-%s:%s%s" (last .) $tag $suffix -}}
{{- get $images (last .) | default (list (trimSuffix "/" $images.registry) $name | compact | join "/") -}}
{{- end }}

{{- define "errata.historyClaim" -}}
{{- if and .Values.history.enabled (not .Values.history.postgresql.existingSecret) -}}
{{- .Values.history.sqlite.existingClaim | default (printf "%s-history" (include "errata.fullname" .)) -}}
{{- end -}}
{{- end }}

{{- define "errata.keysSecret" -}}
{{- .Values.keys.existingSecret | default (printf "%s-keys" (include "errata.fullname" .)) -}}
{{- end }}

{{/* These three take a list: the root context and a component's name. */}}
{{- define "errata.selector" -}}
app.kubernetes.io/name: {{ (first .).Chart.Name }}
app.kubernetes.io/instance: {{ (first .).Release.Name | quote }}
app.kubernetes.io/component: {{ last . }}
{{- end }}

{{- define "errata.labels" -}}
{{ include "errata.selector" . }}
app.kubernetes.io/version: {{ (first .).Chart.AppVersion | quote }}
app.kubernetes.io/managed-by: {{ (first .).Release.Service }}
{{- end }}

{{- define "errata.metadata" -}}
name: {{ include "errata.fullname" (first .) }}-{{ last . }}
namespace: {{ (first .).Release.Namespace | quote }}
labels:
  {{- include "errata.labels" . | nindent 2 }}
{{- end }}

{{- define "errata.namespaceHash" -}}
{{- .Release.Namespace | sha256sum | trunc 8 -}}
{{- end }}

{{/* Takes a list: the root context, a name, and values that may have a namespace and labels. */}}
{{- define "errata.monitoringMetadata" -}}
{{- $root := first . -}}
{{- $values := last . -}}
{{- $namespace := $values.namespace | default $root.Release.Namespace -}}
{{- $name := printf "%s-%s" (include "errata.fullname" $root) (index . 1) -}}
{{- /* Releases of the same name may share that namespace. */ -}}
{{- if ne $namespace $root.Release.Namespace -}}
{{- $name = printf "%s-%s" $name (include "errata.namespaceHash" $root) -}}
{{- end -}}
name: {{ $name }}
namespace: {{ quote $namespace }}
labels:
  {{- merge (include "errata.labels" (list $root "monitoring") | fromYaml) ($values.labels | default dict) | toYaml | nindent 2 }}
{{- end }}
