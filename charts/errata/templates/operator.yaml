{{- $component := list . "operator" }}
{{- $claim := include "errata.storeClaim" . }}
{{- $sameNode := eq .Values.store.accessMode "ReadWriteOnce" }}
{{- $settings := dict
  "trainerImage" .Values.images.trainer
  "engineImage" .Values.images.engine
  "imagePullPolicy" .Values.imagePullPolicy
  "imagePullSecrets" .Values.imagePullSecrets
  "storeClaim" $claim
  "keysSecret" (include "errata.keysSecret" .)
  "podSecurityContext" .Values.podSecurityContext
  "stepEnv" .Values.stepEnv
  "sameNode" $sameNode
}}
apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "errata.metadata" $component | nindent 2 }}
spec:
  # There is no leader election, so two operators must never run at once.
  replicas: 1
  strategy: {type: Recreate}
  selector:
    matchLabels:
      {{- include "errata.selector" $component | nindent 6 }}
  template:
    metadata:
      labels:
        {{- include "errata.labels" $component | nindent 8 }}
        {{- if $sameNode }}
        errata.dev/store: {{ quote $claim }}
        {{- end }}
    spec:
      serviceAccountName: {{ include "errata.fullname" . }}-operator
      {{- include "errata.pod" . | nindent 6 }}
      {{- if $sameNode }}
      # On another node than the engines, a restarted operator would wait for the volume for ever.
      {{- include "errata.besideClaim" $claim | nindent 6 }}
      {{- end }}
      containers:
        - name: operator
          image: {{ quote .Values.images.operator }}
          {{- include "errata.container" . | nindent 10 }}
          env:
            - name: ERRATA_NAMESPACE
              value: {{ quote .Release.Namespace }}
            - name: ERRATA_SETTINGS
              value: {{ toJson $settings | quote }}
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
          persistentVolumeClaim: {claimName: {{ quote $claim }}}
        - name: tmp
          emptyDir: {}
