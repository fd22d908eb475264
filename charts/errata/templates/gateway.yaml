{{- $component := list . "gateway" }}
{{- $keys := include "errata.keysSecret" . | quote }}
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
      labels:
        {{- include "errata.labels" $component | nindent 8 }}
    spec:
      serviceAccountName: {{ include "errata.fullname" . }}-gateway
      {{- include "errata.pod" . | nindent 6 }}
      terminationGracePeriodSeconds: {{ int .Values.gateway.terminationGracePeriodSeconds }}
      containers:
        - name: gateway
          image: {{ quote .Values.images.gateway }}
          {{- include "errata.container" . | nindent 10 }}
          env:
            - name: ERRATA_NAMESPACE
              value: {{ quote .Release.Namespace }}
            - name: ERRATA_API_KEY
              valueFrom:
                secretKeyRef: {name: {{ $keys }}, key: admin-key}
            - name: ERRATA_CLIENT_KEY
              valueFrom:
                secretKeyRef: {name: {{ $keys }}, key: client-key}
            - name: ERRATA_ENGINE_KEY
              valueFrom:
                secretKeyRef: {name: {{ $keys }}, key: engine-key}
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
          lifecycle:
            # The Service goes on sending requests for a moment after the pod is told to stop.
            preStop:
              exec: {command: [sleep, "5"]}
          resources: {{ toJson .Values.gateway.resources }}
          volumeMounts:
            - {name: tmp, mountPath: /tmp}
      volumes:
        - name: tmp
          emptyDir: {}
---
apiVersion: v1
kind: Service
metadata:
  {{- include "errata.metadata" $component | nindent 2 }}
spec:
  type: {{ .Values.gateway.service.type }}
  selector:
    {{- include "errata.selector" $component | nindent 4 }}
  ports:
    - {name: http, port: {{ .Values.gateway.service.port }}, targetPort: http}
