{{- if and (include "errata.historyClaim" .) (not .Values.history.sqlite.existingClaim) }}
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  {{- include "errata.metadata" (list . "history") | nindent 2 }}
  annotations:
    helm.sh/resource-policy: keep
spec:
  accessModes: [ReadWriteOnce]
  {{- with .Values.history.sqlite.storageClass | default .Values.store.storageClass }}
  storageClassName: {{ quote . }}
  {{- end }}
  resources:
    requests: {storage: {{ quote .Values.history.sqlite.size }}}
{{- end }}
