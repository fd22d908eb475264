{{/* Grafana's JSON, from a file in monitoring/dashboards. Takes a list: the root context and a name.

A row's panels share its width, and are time series unless it has `type: stat`. A panel has a
title, `about`, queries by legend, and perhaps `unit`, `stacked`, `bars`, `redFrom` or `greenFrom`.
In a query, $release and $models stand for the label matchers of the dashboard's variables. */}}
{{- define "errata.dashboard" -}}
{{- $root := first . -}}
{{- $namespace := $root.Release.Namespace -}}
{{- $source := $root.Files.Get (printf "monitoring/dashboards/%s.yaml" (last .)) | fromYaml -}}
{{- /* One Grafana may get these from several releases, and needs each UID and title to differ. */ -}}
uid: errata-{{ last . }}-{{ include "errata.namespaceHash" $root }}
title: {{ printf "Errata / %s (%s)" $source.title $namespace | quote }}
description: {{ quote $source.about }}
tags: [errata]
schemaVersion: 39
editable: false
graphTooltip: 1
refresh: 1m
time: {from: now-6h, to: now}
links:
  - {title: Errata, type: dashboards, tags: [errata], asDropdown: true, keepTime: true}
templating:
  list:
    - {name: datasource, label: Data source, type: datasource, query: prometheus}
    - name: namespace
      label: Namespace
      type: query
      datasource: {{ include "errata.datasource" . }}
      query: label_values(errata_gateway_stale_seconds, namespace)
      current: {text: {{ quote $namespace }}, value: {{ quote $namespace }}}
      refresh: 2
      sort: 1
    - name: model
      label: Model
      type: query
      datasource: {{ include "errata.datasource" . }}
      query: label_values(errata_gateway_engines{namespace="$namespace"}, model)
      multi: true
      includeAll: true
      allValue: .*
      current: {text: All, value: $__all}
      refresh: 2
      sort: 1
panels:
{{- $y := 0 }}
{{- range $r, $row := $source.rows }}
  {{- $type := $row.type | default "timeseries" }}
  {{- $height := eq $type "stat" | ternary 4 8 }}
  {{- $width := div 24 (len $row.panels) }}
  - id: {{ add1 $r | mul 10 }}
    type: row
    title: {{ quote $row.title }}
    collapsed: false
    gridPos: {"x": 0, "y": {{ $y }}, "w": 24, "h": 1}
  {{- range $p, $panel := $row.panels }}
  - id: {{ add1 $r | mul 10 | add 1 $p }}
    gridPos: {"x": {{ mul $p $width }}, "y": {{ add1 $y }}, "w": {{ $width }}, "h": {{ $height }}}
    {{- include "errata.panel" (list $type $panel) | nindent 4 }}
  {{- end }}
  {{- $y = add $y 1 $height }}
{{- end }}
{{- end }}

{{- define "errata.datasource" -}}
{type: prometheus, uid: "${datasource}"}
{{- end }}

{{/* Takes a list: a type and a panel. */}}
{{- define "errata.panel" -}}
{{- $stat := eq (first .) "stat" -}}
{{- $panel := last . -}}
type: {{ first . }}
title: {{ quote $panel.title }}
description: {{ quote $panel.about }}
datasource: {{ include "errata.datasource" . }}
{{- if $panel.bars }}
interval: 5m
{{- end }}
targets:
  {{- range $number, $legend := keys $panel.queries | sortAlpha }}
  - refId: {{ substr $number (add1 $number | int) "ABCDEF" }}
    legendFormat: {{ quote $legend }}
    expr: {{ get $panel.queries $legend | replace "$models" `$release, model=~"$model"` | replace "$release" `namespace="$namespace"` | quote }}
    instant: {{ $stat }}
    range: {{ not $stat }}
  {{- end }}
fieldConfig:
  overrides: []
  defaults:
    unit: {{ $panel.unit | default "short" }}
    min: 0
{{- if $stat }}
    color: {mode: thresholds}
    thresholds:
      mode: absolute
      steps:
        {{- if $panel.redFrom }}
        - {color: green, value: null}
        - {color: red, value: {{ $panel.redFrom }}}
        {{- else if $panel.greenFrom }}
        - {color: red, value: null}
        - {color: green, value: {{ $panel.greenFrom }}}
        {{- else }}
        - {color: text, value: null}
        {{- end }}
options:
  graphMode: none
  colorMode: value
  reduceOptions: {calcs: [lastNotNull]}
{{- else }}
    color: {mode: palette-classic}
    custom:
      drawStyle: {{ $panel.bars | empty | ternary "line" "bars" }}
      fillOpacity: {{ or $panel.bars $panel.stacked | empty | ternary 0 60 }}
      stacking: {mode: {{ or $panel.bars $panel.stacked | empty | ternary "none" "normal" }}}
      showPoints: auto
options:
  legend: {showLegend: true, displayMode: list, placement: bottom}
  tooltip: {mode: multi, sort: desc}
{{- end }}
{{- end }}
