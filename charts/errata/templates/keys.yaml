{{- if not .Values.keys.existingSecret }}
{{- $existing := (lookup "v1" "Secret" .Release.Namespace (include "errata.keysSecret" .)).data | default dict }}
apiVersion: v1
kind: Secret
metadata:
  {{- include "errata.metadata" (list . "keys") | nindent 2 }}
  annotations:
    # Engines outlive the release, and would refuse a reinstalled gateway that had a new key.
    helm.sh/resource-policy: keep
data:
  {{- range list "admin-key" "reviewer-key" "client-key" "engine-key" "tuning-key" }}
  {{ . }}: {{ ternary (get $existing .) (randAlphaNum 40 | b64enc) (hasKey $existing .) | quote }}
  {{- end }}
{{- end }}
