{{- $component := list . "gateway" }}
{{- $keys := include "errata.keysSecret" . | quote }}
{{- $claim := include "errata.historyClaim" . }}
{{- $pod := list $component .Values.gateway $claim }}
{{- if and $claim (gt (int .Values.gateway.replicas) 1) }}
{{- fail "Several gateway replicas need history.postgresql.existingSecret, or history.enabled=false." }}
{{- end }}
apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "errata.metadata" $component | nindent 2 }}
spec:
  replicas: {{ .Values.gateway.replicas }}
  strategy:
    type: RollingUpdate
    rollingUpdate: {maxSurge: 1, maxUnavailable: 0}
  selector:
    matchLabels:
      {{- include "errata.selector" $component | nindent 6 }}
  template:
    metadata:
      {{- include "errata.podMetadata" $pod | nindent 6 }}
    spec:
      serviceAccountName: {{ include "errata.fullname" . }}-gateway
      {{- include "errata.pod" . | nindent 6 }}
      {{- /* During a rollout two pods have the database open, which SQLite allows on one node only. */}}
      {{- include "errata.placement" $pod | trim | nindent 6 }}
      terminationGracePeriodSeconds: {{ int .Values.gateway.terminationGracePeriodSeconds }}
      containers:
        - name: gateway
          image: {{ include "errata.image" $component | quote }}
          {{- include "errata.container" . | nindent 10 }}
          env:
            - name: ERRATA_NAMESPACE
              value: {{ quote .Release.Namespace }}
            - {name: ERRATA_KEYS, value: /keys}
            - name: ERRATA_HISTORY
              {{- if $claim }}
              value: sqlite:////history/history.db
              {{- else if .Values.history.enabled }}
              valueFrom:
                secretKeyRef: {name: {{ quote .Values.history.postgresql.existingSecret }}, key: uri}
              {{- else }}
              value: "off"
              {{- end }}
            {{- range $name, $value := dict
              "HISTORY_DAYS" .Values.history.days
              "HISTORY_ENTRIES" .Values.history.entries
              "REQUESTS_PER_MINUTE" .Values.gateway.limits.requestsPerMinute
              "FEEDBACK_PER_MINUTE" .Values.gateway.limits.feedbackPerMinute
              "WAITING_REPAIRS" .Values.gateway.limits.waitingRepairs
              "REVIEW_DAYS" .Values.review.days
              "REVIEW_WAITING" .Values.review.waiting
              "REVIEW_HOLDS" .Values.review.holds
              "REVIEW_LEASE_SECONDS" .Values.review.leaseSeconds
              "SESSION_HOURS" .Values.console.sessionHours
            }}
            - {name: ERRATA_{{ $name }}, value: "{{ int64 $value }}"}
            {{- end }}
            {{- with .Values.gateway.corsOrigins }}
            - {name: ERRATA_CORS_ORIGINS, value: {{ toJson . | quote }}}
            {{- end }}
            {{- if .Values.console.oidc.issuer }}
            {{- include "errata.oidcEnv" . | trim | nindent 12 }}
            {{- end }}
            {{- include "errata.logEnv" . | indent 12 }}
            - name: ERRATA_ENGINE_KEY
              valueFrom:
                secretKeyRef: {name: {{ $keys }}, key: engine-key}
            - name: ERRATA_TUNING_KEY
              valueFrom:
                secretKeyRef: {name: {{ $keys }}, key: tuning-key, optional: true}
          ports:
            - {name: http, containerPort: 8080}
          startupProbe:
            httpGet: {path: /healthz, port: http}
            periodSeconds: 1
            timeoutSeconds: 5
            failureThreshold: 120
          livenessProbe:
            httpGet: {path: /healthz, port: http}
            timeoutSeconds: 5
            failureThreshold: 6
          readinessProbe:
            httpGet: {path: /readyz, port: http}
            periodSeconds: 3
            timeoutSeconds: 5
          resources: {{ toJson .Values.gateway.resources }}
          volumeMounts:
            - {name: tmp, mountPath: /tmp}
            - {name: keys, mountPath: /keys, readOnly: true}
            {{- if $claim }}
            - {name: history, mountPath: /history}
            {{- end }}
      volumes:
        {{- with $claim }}
        - name: history
          persistentVolumeClaim: {claimName: {{ quote . }}}
        {{- end }}
        # A volume follows changes to its Secret, which variables do not.
        - name: keys
          secret: {secretName: {{ $keys }}}
        - name: tmp
          emptyDir: {}
---
apiVersion: v1
kind: Service
metadata:
  {{- include "errata.metadata" $component | nindent 2 }}
  {{- with .Values.gateway.service.annotations }}
  annotations: {{ toJson . }}
  {{- end }}
spec:
  type: {{ .Values.gateway.service.type }}
  selector:
    {{- include "errata.selector" $component | nindent 4 }}
  ports:
    - {name: http, port: {{ .Values.gateway.service.port }}, targetPort: http}
{{- if .Values.gateway.disruptionBudget }}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  {{- include "errata.metadata" $component | nindent 2 }}
spec:
  # minAvailable would hold a lone replica for ever, and the default policy a crashing one.
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      {{- include "errata.selector" $component | nindent 6 }}
{{- end }}
