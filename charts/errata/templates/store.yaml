{{- if not .Values.store.existingClaim }}
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  {{- include "errata.metadata" (list . "store") | nindent 2 }}
  annotations:
    # It holds the only copy of every adapter.
    helm.sh/resource-policy: keep
spec:
  accessModes: [{{ .Values.store.accessMode }}]
  {{- with .Values.store.storageClass }}
  storageClassName: {{ quote . }}
  {{- end }}
  resources:
    requests: {storage: {{ quote .Values.store.size }}}
{{- end }}
