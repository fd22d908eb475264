# templates/alerts.yaml fills in $namespace and $auditErrorRatio, and links each to docs/troubleshooting.md#alerts.
# Every gateway replica reports the same figures from the database, so those are never summed.
serving:
  - alert: ErrataGatewayDown
    expr: absent(errata_gateway_stale_seconds{namespace="$namespace"})
    for: 5m
    labels: {severity: critical}
    annotations:
      summary: No gateway answers Prometheus
      description: Chat is down, or the gateway cannot be scraped.

  - alert: ErrataChatFailing
    expr: |
      sum by (model) (rate(errata_chat_requests_total{namespace="$namespace", outcome="failed"}[5m]))
        / sum by (model) (rate(errata_chat_requests_total{namespace="$namespace"}[5m])) > 0.05
    for: 10m
    labels: {severity: critical}
    annotations:
      summary: Chat requests fail
      description: '{{ $value | humanizePercentage }} of the requests to {{ $labels.model }} get a 5xx or a broken stream.'

  - alert: ErrataEnginesLost
    expr: |
      max by (model) (errata_gateway_engines{namespace="$namespace"}) == 0
        and max by (model) (max_over_time(errata_gateway_engines{namespace="$namespace"}[1d])) > 0
        unless max by (model) (errata_engines_wanted{namespace="$namespace"}) == 0
    for: 10m
    labels: {severity: critical}
    annotations:
      summary: A model that was serving has no engine
      description: The gateway has no ready replica of {{ $labels.model }}.

  - alert: ErrataRepairsNotServed
    expr: |
      sum by (model) (rate(errata_routes_total{namespace="$namespace", reason=~"wrong-reply|adapter-not-loaded"}[15m]))
        / sum by (model) (rate(errata_routes_total{namespace="$namespace", reason=~"wrong-reply|adapter-not-loaded|exact|reworded|judged|quoted"}[15m]))
        > 0.1
    for: 15m
    labels: {severity: warning}
    annotations:
      summary: Repaired questions get the base's answer
      description: '{{ $value | humanizePercentage }} of the repaired questions to {{ $labels.model }} fall back to the base.'

  - alert: ErrataRouterFailing
    expr: |
      sum by (model, reason) (rate(errata_routes_total{namespace="$namespace", reason=~"router-error|no-router-model|check-.*"}[5m])) > 0
    for: 15m
    labels: {severity: warning}
    annotations:
      summary: Rewordings of repaired questions are not routed
      description: Requests to {{ $labels.model }} go to the base because of {{ $labels.reason }}.

  - alert: ErrataGatewayStale
    expr: max(errata_gateway_stale_seconds{namespace="$namespace"}) > 120
    for: 3m
    labels: {severity: warning}
    annotations:
      summary: The gateway cannot follow the API server
      description: It has seen no promotion, rollback or new engine for {{ $value | humanizeDuration }}.

  - alert: ErrataHistoryDown
    expr: min(errata_history_up{namespace="$namespace"}) == 0
    for: 5m
    labels: {severity: warning}
    annotations:
      summary: The history database does not answer
      description: Chat goes on. Feedback, review, holds and the console do not work.

  - alert: ErrataHistoryDropping
    expr: sum(increase(errata_history_dropped_total{namespace="$namespace"}[10m])) > 0
    labels: {severity: warning}
    annotations:
      summary: History entries are being lost
      description: About {{ $value | humanize }} entries found no room in the gateway's memory in 10 minutes.

repairs:
  - alert: ErrataOperatorDown
    expr: absent(errata_operator_leader{namespace="$namespace"} == 1)
    for: 10m
    labels: {severity: warning}
    annotations:
      summary: No operator is at work
      description: Chat goes on. No repair is trained, and no change to a ModelSource takes effect.

  - alert: ErrataReconcileErrors
    expr: sum by (model) (rate(errata_reconcile_errors_total{namespace="$namespace"}[5m])) > 0
    for: 10m
    labels: {severity: warning}
    annotations:
      summary: The operator keeps failing
      description: Passes over {{ or $labels.model "a model that it has not read yet" }} end in an error.

  - alert: ErrataModelNotReady
    expr: |
      max by (model) (errata_model_ready{namespace="$namespace"}) == 0
        and max by (model) (errata_engines_wanted{namespace="$namespace"}) > 0
    for: 30m
    labels: {severity: warning}
    annotations:
      summary: A ModelSource is not Ready
      description: '{{ $labels.model }} has not been Ready for 30 minutes.'

  - alert: ErrataModelStalled
    expr: max by (model) (errata_model_stalled{namespace="$namespace"}) == 1
    for: 10m
    labels: {severity: warning}
    annotations:
      summary: A ModelSource needs a person
      description: '{{ $labels.model }} is Stalled. Its status says why.'

  - alert: ErrataRepairsFailing
    expr: sum by (model) (increase(errata_repair_outcomes_total{namespace="$namespace", outcome="Failed"}[1h])) > 0
    labels: {severity: warning}
    annotations:
      summary: Repairs have Failed
      description: A step for {{ $labels.model }} could not finish. Failed repairs are not tried again unaided.

  - alert: ErrataRepairsStuck
    expr: |
      sum by (model) (errata_repairs{namespace="$namespace", phase=~"Pending|Grounding|Training|Validating"}) > 0
        unless sum by (model) (increase(errata_repair_outcomes_total{namespace="$namespace"}[30m])) > 0
        unless max by (model) (errata_model_suspended{namespace="$namespace"}) == 1
        unless max by (model) (errata_engines_wanted{namespace="$namespace"}) == 0
    for: 1h
    labels: {severity: warning}
    annotations:
      summary: Repairs wait, and none finishes
      description: No repair of {{ $labels.model }} has finished for over an hour.

review:
  - alert: ErrataFeedbackWaiting
    expr: max(errata_feedback_queued{namespace="$namespace"}) > 0
    for: 30m
    labels: {severity: warning}
    annotations:
      summary: Feedback does not become RepairRequests
      description: '{{ $value }} ratings are stored and wait.'

  - alert: ErrataHoldsNotStored
    expr: sum by (model) (increase(errata_holds_total{namespace="$namespace", outcome="unstored"}[10m])) > 0
    labels: {severity: critical}
    annotations:
      summary: Answers that need review cannot be held
      description: Answers of {{ $labels.model }} are refused, or released unreviewed, as holds.onTimeLimit says.

  - alert: ErrataHoldsTimingOut
    expr: time() - max by (model) (errata_hold_lapsed_timestamp_seconds{namespace="$namespace"}) < 900
    labels: {severity: warning}
    annotations:
      summary: Held answers run out of time
      description: No reviewer decided a held answer of {{ $labels.model }} within its time limit.

  - alert: ErrataReviewQueueOld
    expr: |
      max by (model) (errata_review_oldest_seconds{namespace="$namespace"})
        > clamp_min(max by (model) (errata_review_time_limit_seconds{namespace="$namespace"}), 86400)
    for: 15m
    labels: {severity: warning}
    annotations:
      summary: Reviewers are behind
      description: An answer of {{ $labels.model }} has waited {{ $value | humanizeDuration }} for review.

  - alert: ErrataReviewQueueFull
    expr: |
      sum(max by (model) (errata_review_tasks{namespace="$namespace"}))
        / max(errata_review_tasks_limit{namespace="$namespace"}) > 0.9
    for: 15m
    labels: {severity: warning}
    annotations:
      summary: The review queue is nearly full
      description: It is at {{ $value | humanizePercentage }} of its limit. Past that, released answers are not queued.

  - alert: ErrataAuditErrorHigh
    expr: max by (model) (errata_audit_error_ratio{namespace="$namespace", bound="low"}) > $auditErrorRatio
    for: 1h
    labels: {severity: warning}
    annotations:
      summary: Too many released answers are wrong
      description: By reviewers' decisions, at least {{ $value | humanizePercentage }} of the answers of {{ $labels.model }} are wrong.
