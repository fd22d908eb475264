{{- $values := .Values.monitoring.alerts }}
{{- if $values.enabled }}
{{- $namespace := .Release.Namespace }}
{{- $text := .Files.Get "monitoring/alerts.yaml" | replace "$namespace" $namespace | replace "$auditErrorRatio" (toString $values.auditErrorRatio) }}
{{- range concat $values.exclude (keys $values.severities) }}
{{- if not (contains (printf "alert: %s\n" .) $text) }}
{{- fail (printf "monitoring.alerts: there is no alert %s. docs/troubleshooting.md#alerts lists them." .) }}
{{- end }}
{{- end }}
{{- $groups := list }}
{{- range $group, $all := fromYaml $text }}
{{- $rules := list }}
{{- range $rule := $all }}
{{- if not (has $rule.alert $values.exclude) }}
{{- $severity := get $values.severities $rule.alert | default $rule.labels.severity }}
{{- $_ := set $rule "labels" (merge (dict "namespace" $namespace "severity" $severity) $values.alertLabels) }}
{{- $_ = set $rule.annotations "runbook_url" (printf "%s#%s" $values.runbookUrl (lower $rule.alert)) }}
{{- $rules = append $rules $rule }}
{{- end }}
{{- end }}
{{- if $rules }}
{{- $groups = append $groups (dict "name" (printf "errata-%s" $group) "rules" $rules) }}
{{- end }}
{{- end }}
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  {{- include "errata.monitoringMetadata" (list . "alerts" $values) | nindent 2 }}
spec:
  groups:
    {{- toYaml $groups | nindent 4 }}
{{- end }}
