{{/* The gateway's variables for signing in through a provider. */}}
{{- define "errata.oidcEnv" -}}
{{- $oidc := .Values.console.oidc }}
{{- $host := "" }}
{{- if and .Values.console.published .Values.gateway.ingress.enabled }}
{{- $host = .Values.gateway.ingress.host }}
{{- else if and .Values.console.published .Values.gateway.httpRoute.enabled }}
{{- $host = first (.Values.gateway.httpRoute.hostnames | default list) | default "" }}
{{- end }}
{{- $url := .Values.console.url }}
{{- if and (not $url) $host (not (contains "*" $host)) }}
{{- $url = printf "https://%s" $host }}
{{- end }}
{{- if not (or $oidc.reviewers $oidc.admins) }}
{{- fail "OIDC needs console.oidc.reviewers or console.oidc.admins: nobody gets in without a role." }}
{{- end }}
{{- range $name, $value := dict
  "CONSOLE_URL" (required "OIDC needs console.url." $url)
  "OIDC_ISSUER" $oidc.issuer
  "OIDC_CLIENT_ID" (required "OIDC needs console.oidc.clientId." $oidc.clientId)
  "OIDC_SCOPES" (join " " $oidc.scopes)
  "OIDC_NAME_CLAIM" $oidc.nameClaim
  "OIDC_ROLES_CLAIM" $oidc.rolesClaim
  "OIDC_REVIEWERS" (toJson ($oidc.reviewers | default list))
  "OIDC_ADMINS" (toJson ($oidc.admins | default list))
}}
{{- /* Kubernetes would expand $(NAME). */}}
- {name: ERRATA_{{ $name }}, value: {{ replace "$" "$$" $value | quote }}}
{{- end }}
{{- with $oidc.existingSecret }}
- name: ERRATA_OIDC_CLIENT_SECRET
  valueFrom:
    secretKeyRef: {name: {{ quote . }}, key: client-secret}
{{- end }}
{{- end }}
