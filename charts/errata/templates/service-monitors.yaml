{{- $values := .Values.monitoring.serviceMonitors }}
{{- if $values.enabled }}
{{- $operator := list . "operator" }}
apiVersion: v1
kind: Service
metadata:
  {{- include "errata.metadata" $operator | nindent 2 }}
spec:
  clusterIP: None
  selector:
    {{- include "errata.selector" $operator | nindent 4 }}
  ports:
    - {name: http, port: 8081, targetPort: 8081}
{{- $targets := dict }}
{{- range list "gateway" "operator" }}
{{- $_ := set $targets . (include "errata.selector" (list $ .) | fromYaml) }}
{{- end }}
{{- if $values.engines }}
{{- $_ := set $targets "engine" (dict "app.kubernetes.io/managed-by" "errata-operator" "app.kubernetes.io/component" "engine") }}
{{- end }}
{{- range $name, $labels := $targets }}
---
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  {{- include "errata.monitoringMetadata" (list $ $name $values) | nindent 2 }}
spec:
  namespaceSelector:
    matchNames: [{{ quote $.Release.Namespace }}]
  selector:
    matchLabels: {{ toJson $labels }}
  endpoints:
    - port: http
      path: /metrics
      {{- with $values.interval }}
      interval: {{ . }}
      {{- end }}
      {{- if eq $name "engine" }}
      relabelings:
        - {action: replace, sourceLabels: [__meta_kubernetes_pod_label_errata_dev_model], targetLabel: model}
      {{- end }}
{{- end }}
{{- end }}
