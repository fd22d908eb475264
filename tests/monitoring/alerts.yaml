# For each alert: series, a sample a minute, that make it fire at minute `at`; the labels that it
# then has; and sets of series under which it must not. A series is in the release's namespace.
ErrataGatewayDown:
  at: 6
  firing: {}
  quiet:
    - {errata_gateway_stale_seconds: 0x6}
ErrataChatFailing:
  at: 15
  labels: {model: chat}
  firing:
    errata_chat_requests_total{model="chat", outcome="failed"}: 0+1x15
    errata_chat_requests_total{model="chat", outcome="ok"}: 0+10x15
  quiet:
    - errata_chat_requests_total{model="chat", outcome="failed"}: 0+1x15
      errata_chat_requests_total{model="chat", outcome="refused"}: 0+100x15
    - errata_chat_requests_total{model="chat", outcome="failed"}: 0x9 1x5 # One, and no traffic.
ErrataEnginesLost:
  at: 15
  labels: {model: chat}
  firing:
    errata_gateway_engines{model="chat"}: 1 0x15
  quiet:
    - errata_gateway_engines{model="chat"}: 0x15 # Still being prepared.
    - errata_gateway_engines{model="chat"}: 1 0x15
      errata_engines_wanted{model="chat"}: 1 0x15
ErrataRepairsNotServed:
  at: 20
  labels: {model: chat}
  firing:
    errata_routes_total{model="chat", reason="adapter-not-loaded"}: 0+1x20
    errata_routes_total{model="chat", reason="exact"}: 0+4x20
    errata_routes_total{model="chat", reason="no-match"}: 0+1000x20
  quiet:
    - errata_routes_total{model="chat", reason="wrong-reply"}: 0+1x20
      errata_routes_total{model="chat", reason="judged"}: 0+5x20
      errata_routes_total{model="chat", reason="quoted"}: 0+5x20
ErrataRouterFailing:
  at: 20
  labels: {model: chat, reason: check-timeout}
  firing:
    errata_routes_total{model="chat", reason="check-timeout"}: 0+1x20
  quiet:
    - errata_routes_total{model="chat", reason="check-timeout"}: 0 9x20
      errata_routes_total{model="chat", reason="other-fact"}: 0+1x20
ErrataGatewayStale:
  at: 7
  firing:
    errata_gateway_stale_seconds{pod="a"}: 0+60x7
    errata_gateway_stale_seconds{pod="b"}: 0x7
  quiet:
    - {errata_gateway_stale_seconds: 0 60 0 0 0 60 120 180}
ErrataHistoryDown:
  at: 6
  firing:
    errata_history_up{pod="a"}: 0x6
    errata_history_up{pod="b"}: 1x6
  quiet:
    - {errata_history_up: 1x4 0 0}
ErrataHistoryDropping:
  at: 3
  firing: {errata_history_dropped_total: 0 0 1 1}
  quiet:
    - {errata_history_dropped_total: 7x3}
ErrataOperatorDown:
  at: 11
  firing: {errata_operator_leader: 0x11}
  quiet:
    - errata_operator_leader{pod="a"}: 0x11
      errata_operator_leader{pod="b"}: 1x11
ErrataReconcileErrors:
  at: 15
  firing: {errata_reconcile_errors_total: 0+4x15}
  quiet:
    - errata_reconcile_errors_total{model="chat"}: 0x9 4x5
ErrataModelNotReady:
  at: 31
  labels: {model: chat}
  firing:
    errata_model_ready{model="chat"}: 0x31
    errata_engines_wanted{model="chat"}: 1x31
  quiet:
    - errata_model_ready{model="chat"}: 0x31
      errata_engines_wanted{model="chat"}: 0x31
ErrataModelStalled:
  at: 11
  labels: {model: chat}
  firing:
    errata_model_stalled{model="chat"}: 1x11
  quiet:
    - errata_model_stalled{model="chat"}: 1x10 0
ErrataRepairsFailing:
  at: 3
  labels: {model: chat}
  firing:
    errata_repair_outcomes_total{model="chat", outcome="Failed"}: 0 0 1 1
  quiet:
    - errata_repair_outcomes_total{model="chat", outcome="Rejected"}: 0 0 1 1
ErrataRepairsStuck:
  at: 61
  labels: {model: chat}
  firing:
    errata_repairs{model="chat", phase="Training"}: 1x61
  quiet:
    - errata_repairs{model="chat", phase="AwaitingApproval"}: 1x61
    - errata_repairs{model="chat", phase="Training"}: 1x61
      errata_repair_outcomes_total{model="chat", outcome="Accepted"}: 0x20 1x40
    - errata_repairs{model="chat", phase="Training"}: 1x61
      errata_model_suspended{model="chat"}: 1x61
    - errata_repairs{model="chat", phase="Training"}: 1x61
      errata_engines_wanted{model="chat"}: 0x61
ErrataFeedbackWaiting:
  at: 31
  firing: {errata_feedback_queued: 2x31}
  quiet:
    - {errata_feedback_queued: 0x28 2 2 2}
ErrataHoldsNotStored:
  at: 3
  labels: {model: chat}
  firing:
    errata_holds_total{model="chat", outcome="unstored"}: 0 0 1 1
  quiet:
    - errata_holds_total{model="chat", outcome="rejected"}: 0 0 1 1
ErrataHoldsTimingOut:
  at: 20
  labels: {model: chat}
  firing:
    errata_hold_lapsed_timestamp_seconds{model="chat"}: 0x10 600x9
  quiet:
    - errata_hold_lapsed_timestamp_seconds{model="chat"}: 60x20
ErrataReviewQueueOld:
  at: 16
  labels: {model: chat}
  firing:
    errata_review_oldest_seconds{model="chat"}: 90000+60x16
    errata_review_time_limit_seconds{model="chat"}: 900x16
  quiet:
    - errata_review_oldest_seconds{model="chat"}: 90000+60x16 # Without spec.review.
    - errata_review_oldest_seconds{model="chat"}: 40000+60x16
      errata_review_time_limit_seconds{model="chat"}: 900x16
ErrataReviewQueueFull:
  at: 16
  firing:
    errata_review_tasks{model="chat"}: 50x16
    errata_review_tasks{model="code"}: 45x16
    errata_review_tasks_limit: 100x16
  quiet:
    - errata_review_tasks{model="chat", pod="a"}: 50x16
      errata_review_tasks{model="chat", pod="b"}: 50x16
      errata_review_tasks_limit: 100x16
ErrataAuditErrorHigh:
  at: 61
  labels: {model: chat}
  firing:
    errata_audit_error_ratio{model="chat", bound="low"}: 0.15x61
  quiet:
    - errata_audit_error_ratio{model="chat", bound="low"}: 0.05x61
      errata_audit_error_ratio{model="chat", bound="estimate"}: 0.5x61
