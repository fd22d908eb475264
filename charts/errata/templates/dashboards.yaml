{{- $values := .Values.monitoring.dashboards }}
{{- if $values.enabled }}
{{- range $name := list "serving" "repairs" "review" }}
{{- if not (has $name $values.exclude) }}
{{- $dashboard := include "errata.dashboard" (list $ $name) | fromYaml }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "errata.monitoringMetadata" (list $ $name $values) | nindent 2 }}
  {{- with $values.annotations }}
  annotations: {{ toJson . }}
  {{- end }}
data:
  {{- /* The sidecar writes every ConfigMap's files into one directory. */}}
  {{ $dashboard.uid }}.json: {{ toRawJson $dashboard | quote }}
{{- end }}
{{- end }}
{{- end }}
