{{- $component := list . "gateway" }}
{{- $service := printf "%s-gateway" (include "errata.fullname" .) }}
{{- $paths := compact (list "/v1" "/api" (ternary "/console" "" .Values.console.published)) }}
{{- with .Values.gateway.ingress }}
{{- if .enabled }}
{{- $host := required "An Ingress needs gateway.ingress.host." .host | quote }}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  {{- include "errata.metadata" $component | nindent 2 }}
  {{- with .annotations }}
  annotations: {{ toJson . }}
  {{- end }}
spec:
  {{- with .className }}
  ingressClassName: {{ quote . }}
  {{- end }}
  {{- with .tlsSecret }}
  tls:
    - {hosts: [{{ $host }}], secretName: {{ quote . }}}
  {{- end }}
  rules:
    - host: {{ $host }}
      http:
        paths:
          {{- range $paths }}
          - path: {{ . }}
            pathType: Prefix
            backend:
              service: {name: {{ $service }}, port: {name: http}}
          {{- end }}
{{- end }}
{{- end }}
{{- with .Values.gateway.httpRoute }}
{{- if .enabled }}
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata:
  {{- include "errata.metadata" $component | nindent 2 }}
  {{- with .annotations }}
  annotations: {{ toJson . }}
  {{- end }}
spec:
  parentRefs: {{ .parentRefs | default nil | required "An HTTPRoute needs gateway.httpRoute.parentRefs." | toJson }}
  {{- with .hostnames }}
  hostnames: {{ toJson . }}
  {{- end }}
  rules:
    - matches:
        {{- range $paths }}
        - path: {type: PathPrefix, value: {{ . }}}
        {{- end }}
      backendRefs:
        - {name: {{ $service }}, port: {{ $.Values.gateway.service.port }}}
      {{- if and .timeout (not .gke) }}
      timeouts: {request: {{ quote .timeout }}}
      {{- end }}
{{- if .gke }}
---
# Google's load balancer would end every reply after 30 s.
apiVersion: networking.gke.io/v1
kind: GCPBackendPolicy
metadata:
  {{- include "errata.metadata" $component | nindent 2 }}
spec:
  default:
    timeoutSec: 3600
    connectionDraining: {drainingTimeoutSec: {{ min 3600 $.Values.gateway.terminationGracePeriodSeconds }}}
  targetRef: {group: "", kind: Service, name: {{ $service }}}
---
apiVersion: networking.gke.io/v1
kind: HealthCheckPolicy
metadata:
  {{- include "errata.metadata" $component | nindent 2 }}
spec:
  default:
    config:
      type: HTTP
      httpHealthCheck: {portSpecification: USE_SERVING_PORT, requestPath: /readyz}
  targetRef: {group: "", kind: Service, name: {{ $service }}}
{{- end }}
{{- end }}
{{- end }}
