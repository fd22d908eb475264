{{/* The JSON that operator/errata_operator/settings.py reads. */}}
{{- define "errata.settings" -}}
{{- $images := .Values.images -}}
{{- dict
  "trainerImage" (include "errata.image" (list . "trainer"))
  "sidecarImage" ($images.sidecar | default (include "errata.image" (list . "operator")))
  "sidecarPinned" (ne $images.sidecar "")
  "engineImages" (dict "llama.cpp" $images.llamaCpp "vllm" $images.vllm "ollama" $images.ollama)
  "imagePullPolicy" .Values.imagePullPolicy
  "imagePullSecrets" (.Values.imagePullSecrets | default list)
  "keysSecret" (include "errata.keysSecret" .)
  "gatewayUrl" (printf "http://%s-gateway:%d" (include "errata.fullname" .) (int .Values.gateway.service.port))
  "podSecurityContext" (.Values.podSecurityContext | default dict)
  "storeClaim" (include "errata.storeClaim" . | default nil)
  "storeEnv" (include "errata.storeEnv" . | fromYamlArray)
  "storeCache" (.Values.store.s3.cache | default dict)
  "sameNode" (ne (include "errata.oneNodeClaim" .) "")
  "engines" (include "errata.nearStore" (list . .Values.engines) | fromJson)
  "sidecarResources" ((.Values.sidecar).resources | default dict)
  "allSteps" (include "errata.nearStore" (list . .Values.allSteps) | fromJson)
  "steps" (.Values.steps | default dict)
  "gpu" (.Values.gpu | default dict)
  | toJson -}}
{{- end }}
