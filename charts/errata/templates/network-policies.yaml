{{- if .Values.networkPolicy.enabled }}
{{- $steps := dict "app.kubernetes.io/managed-by" "errata-operator" "app.kubernetes.io/component" "step" }}
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  {{- include "errata.metadata" (list . "engine") | nindent 2 }}
  annotations:
    # Engines outlive the release.
    helm.sh/resource-policy: keep
spec:
  podSelector:
    matchLabels:
      app.kubernetes.io/managed-by: errata-operator
      app.kubernetes.io/component: engine
  policyTypes: [Ingress]
  ingress:
    - ports:
        - {protocol: TCP, port: 8080}
      from:
        - podSelector:
            matchLabels:
              {{- include "errata.selector" (list . "gateway") | nindent 14 }}
        - podSelector:
            matchLabels: {{ toJson $steps }}
        {{- $monitors := .Values.monitoring.serviceMonitors }}
        {{- $scrapers := and $monitors.enabled $monitors.engines | ternary .Values.networkPolicy.scrapers list }}
        {{- range concat .Values.networkPolicy.enginePeers $scrapers }}
        - {{ toJson . }}
        {{- end }}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  {{- include "errata.metadata" (list . "step") | nindent 2 }}
spec:
  podSelector:
    matchLabels: {{ toJson $steps }}
  policyTypes: [Ingress]
---
# Probes still arrive: no policy shuts out a pod's own node.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  {{- include "errata.metadata" (list . "operator") | nindent 2 }}
spec:
  podSelector:
    matchLabels:
      {{- include "errata.selector" (list . "operator") | nindent 6 }}
  policyTypes: [Ingress]
  {{- with .Values.networkPolicy.scrapers }}
  ingress:
    - ports:
        - {protocol: TCP, port: 8081}
      from: {{ toJson . }}
  {{- end }}
{{- end }}
