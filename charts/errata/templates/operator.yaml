{{- $component := list . "operator" }}
{{- $claim := include "errata.storeClaim" . }}
{{- $values := include "errata.nearStore" (list . .Values.operator) | fromJson }}
{{- $pod := list $component $values (include "errata.oneNodeClaim" .) }}
apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "errata.metadata" $component | nindent 2 }}
spec:
  # A second would only wait for the Lease. Nothing that serves needs the operator to be up.
  replicas: 1
  strategy: {type: Recreate}
  selector:
    matchLabels:
      {{- include "errata.selector" $component | nindent 6 }}
  template:
    metadata:
      {{- include "errata.podMetadata" $pod | nindent 6 }}
    spec:
      serviceAccountName: {{ include "errata.fullname" . }}-operator
      {{- include "errata.pod" . | nindent 6 }}
      {{- /* On another node than the engines, a restarted operator would wait for the volume for ever. */}}
      {{- include "errata.placement" $pod | trim | nindent 6 }}
      containers:
        - name: operator
          image: {{ include "errata.image" $component | quote }}
          {{- include "errata.container" . | nindent 10 }}
          env:
            - name: ERRATA_NAMESPACE
              value: {{ quote .Release.Namespace }}
            - name: ERRATA_SETTINGS
              {{- /* Kubernetes would expand a $(NAME) here that is meant for a step or an engine. */}}
              value: {{ include "errata.settings" . | replace "$" `\u0024` | quote }}
            {{- include "errata.storeEnv" . | nindent 12 }}
          ports:
            - {name: health, containerPort: 8081}
          startupProbe:
            httpGet: {path: /healthz, port: health}
            periodSeconds: 1
            timeoutSeconds: 5
            failureThreshold: 120
          # Patient, because a train step on the same node takes every core that it finds.
          livenessProbe:
            httpGet: {path: /healthz, port: health}
            timeoutSeconds: 5
            failureThreshold: 6
          resources: {{ toJson .Values.operator.resources }}
          volumeMounts:
            - {name: store, mountPath: /store}
            - {name: tmp, mountPath: /tmp}
      volumes:
        - name: store
          {{- if $claim }}
          persistentVolumeClaim: {claimName: {{ quote $claim }}}
          {{- else }}
          emptyDir: {}
          {{- end }}
        - name: tmp
          emptyDir: {}
