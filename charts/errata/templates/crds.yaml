{{- /* Not in crds/, which Helm installs and never upgrades. */}}
{{- if .Values.crds.install }}
{{- range $path, $_ := .Files.Glob "definitions/*.yaml" }}
{{- $crd := $.Files.Get $path | fromYaml }}
{{- $found := lookup $crd.apiVersion $crd.kind "" $crd.metadata.name }}
{{- $marks := dig "metadata" "annotations" dict $found }}
{{- $owner := printf "%s/%s" (get $marks "meta.helm.sh/release-namespace") (get $marks "meta.helm.sh/release-name") }}
{{- if or (not $found) $.Values.crds.takeOver (eq $owner (printf "%s/%s" $.Release.Namespace $.Release.Name)) }}
{{- $annotations := dict "helm.sh/resource-policy" "keep" "errata.dev/version" $.Chart.AppVersion }}
{{- $_ := set $crd.metadata "annotations" $annotations }}
---
{{ toYaml $crd }}
{{- else }}
{{- $same := eq (toJson (first $found.spec.versions).schema) (toJson (first $crd.spec.versions).schema) }}
{{- $newer := get $marks "errata.dev/version" | default "0.0.0" | semverCompare (printf ">%s" $.Chart.AppVersion) }}
{{- /* The API server would drop the fields that it lacks, from status too. */}}
{{- if not (or $same $newer) }}
{{- $who := eq $owner "/" | ternary "was not installed by Helm" (printf "belongs to the release %s" $owner) }}
{{- fail (printf "The CRD %s differs from this chart's, and %s. Upgrade it there first, or take it over with --set crds.takeOver=true --take-ownership --force-conflicts." $crd.metadata.name $who) }}
{{- end }}
{{- end }}
{{- end }}
{{- end }}
