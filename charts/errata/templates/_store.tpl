{{/* Empty with an S3 store. */}}
{{- define "errata.storeClaim" -}}
{{- if not .Values.store.s3.url -}}
{{- .Values.store.existingClaim | default (printf "%s-store" (include "errata.fullname" .)) -}}
{{- end -}}
{{- end }}

{{/* The store's claim, if it holds every pod that mounts it to one node. */}}
{{- define "errata.oneNodeClaim" -}}
{{- if eq .Values.store.accessMode "ReadWriteOnce" }}{{ include "errata.storeClaim" . }}{{ end -}}
{{- end }}

{{/* Takes a list: the root context and a pod's values. Gives those as JSON, with what the pod needs
to reach the store's node. */}}
{{- define "errata.nearStore" -}}
{{- $pod := deepCopy (last . | default dict) -}}
{{- if include "errata.oneNodeClaim" (first .) -}}
{{- with (first .).Values.store.nodeSelector -}}
{{- $_ := set $pod "nodeSelector" (merge dict ($pod.nodeSelector | default dict) .) -}}
{{- end -}}
{{- with (first .).Values.store.tolerations -}}
{{- $_ := set $pod "tolerations" (concat . ($pod.tolerations | default list)) -}}
{{- end -}}
{{- end -}}
{{- toJson $pod -}}
{{- end }}

{{/* The variables of the containers that use the store: the operator, the steps and the sidecars. */}}
{{- define "errata.storeEnv" -}}
{{- $s3 := .Values.store.s3 -}}
{{- if $s3.url -}}
- {name: ERRATA_STORE_URL, value: {{ quote $s3.url }}}
{{- with $s3.endpoint }}
- {name: AWS_ENDPOINT_URL, value: {{ quote . }}}
{{- end }}
{{- with $s3.region }}
- {name: AWS_DEFAULT_REGION, value: {{ quote . }}}
{{- end }}
{{- if $s3.existingSecret }}
{{- range list "AWS_ACCESS_KEY_ID" "AWS_SECRET_ACCESS_KEY" "AWS_SESSION_TOKEN" }}
- name: {{ . }}
  valueFrom:
    secretKeyRef:
      name: {{ quote $s3.existingSecret }}
      key: {{ . }}
      optional: {{ eq . "AWS_SESSION_TOKEN" }}
{{- end }}
{{- end }}
{{- end -}}
{{- include "errata.logEnv" . -}}
{{- end }}
