{{- $name := include "errata.keysSecret" . }}
{{- if not (or .Values.keys.existingSecret (lookup "v1" "Secret" .Release.Namespace $name)) }}
apiVersion: v1
kind: Secret
metadata:
  {{- include "errata.metadata" (list . "keys") | nindent 2 }}
  annotations:
    # A hook is no part of the release. So a rollback cannot revive a revoked key, and an uninstall
    # leaves the key that the engines, which outlive the release, ask of the next gateway.
    helm.sh/hook: pre-install,pre-upgrade
    # The default would delete an existing one, under tools that render without `lookup`.
    helm.sh/hook-delete-policy: hook-failed
data:
  {{- range list "admin-key" "reviewer-key" "client-key" "engine-key" "tuning-key" }}
  {{ . }}: {{ randAlphaNum 40 | b64enc | quote }}
  {{- end }}
{{- end }}
