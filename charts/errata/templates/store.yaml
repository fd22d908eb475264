{{- $s3 := .Values.store.s3 }}
{{- if and $s3.url .Values.store.existingClaim }}
{{- fail "Set store.s3.url or store.existingClaim, not both." }}
{{- end }}
{{- if and (not $s3.url) (or $s3.endpoint $s3.region $s3.existingSecret) }}
{{- fail "The other store.s3 values need store.s3.url." }}
{{- end }}
{{- if not (or $s3.url .Values.store.existingClaim) }}
{{- /* Many storage classes cannot grow a claim, and none can shrink one. */}}
{{- $claim := lookup "v1" "PersistentVolumeClaim" .Release.Namespace (include "errata.storeClaim" .) }}
{{- $size := dig "spec" "resources" "requests" "storage" (ternary "100Gi" "20Gi" .Values.images.cudaTrainer) $claim }}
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
    requests: {storage: {{ .Values.store.size | default $size | quote }}}
{{- end }}
