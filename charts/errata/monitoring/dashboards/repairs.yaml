title: Repairs
about: What becomes of RepairRequests, how long that takes, and the operator's health.
rows:
  - title: Now
    type: stat
    panels:
      - title: Accepted
        about: Repairs that are being served.
        queries:
          accepted: sum(max by (model) (errata_repairs{$models, phase="Accepted"}))
      - title: Unused
        about: Served repairs that have answered nobody in 30 days. The console says which.
        queries:
          unused: sum(max by (model) (errata_repairs_unused{$models}))
      - title: Under way
        about: Pending, Grounding, Training or Validating.
        queries:
          under way: sum(max by (model, phase) (errata_repairs{$models, phase=~"Pending|Grounding|Training|Validating"}))
      - title: Failed
        about: A step could not finish. They stay so until they are retried. Rejected and Skipped are ordinary outcomes.
        redFrom: 1
        queries:
          failed: sum(max by (model) (errata_repairs{$models, phase="Failed"}))
      - title: Rollbacks
        about: Revisions that were withdrawn, over the time range.
        queries:
          rollbacks: round(sum(increase(errata_rollbacks_total{$models}[$__range])))
      - title: Without a model
        about: RepairRequests that name no ModelSource, as after a misspelling.
        redFrom: 1
        queries:
          waiting: max(errata_repairs_without_model{$release})
  - title: Outcomes
    panels:
      - title: Repairs by outcome
        about: How many finished in each interval.
        bars: true
        queries:
          "{{outcome}}": round(sum by (outcome) (increase(errata_repair_outcomes_total{$models}[$__interval])))
      - title: Repairs that have not finished
        about: By phase. AwaitingApproval waits for a person.
        stacked: true
        queries:
          "{{phase}}": sum by (phase) (max by (model, phase) (errata_repairs{$models, phase=~"Pending|AwaitingApproval|Grounding|Training|Validating"}))
      - title: Rollbacks and failed steps
        about: How many in each interval. A step gets three attempts.
        bars: true
        queries:
          rollbacks: round(sum(increase(errata_rollbacks_total{$models}[$__interval])))
          "{{stage}} failed": round(sum by (stage) (increase(errata_step_failures_total{$models}[$__interval])))
  - title: Time
    panels:
      - title: From request to Accepted
        about: Over the hour before each point. It includes the queue, and leaves out the wait for approval.
        unit: s
        queries:
          "{{model}} p50": histogram_quantile(0.5, sum by (model, le) (rate(errata_repair_duration_seconds_bucket{$models}[1h])))
          "{{model}} p95": histogram_quantile(0.95, sum by (model, le) (rate(errata_repair_duration_seconds_bucket{$models}[1h])))
      - title: Mean time per stage
        about: Over the hour before each point. A step's time includes scheduling its pod and pulling its image.
        unit: s
        queries:
          "{{stage}}": sum by (stage) (rate(errata_stage_duration_seconds_sum{$models}[1h])) / (sum by (stage) (rate(errata_stage_duration_seconds_count{$models}[1h])) > 0)
  - title: Models
    panels:
      - title: Conditions
        about: 1 while it holds.
        queries:
          "{{model}} Ready": max by (model) (errata_model_ready{$models})
          "{{model}} Stalled": max by (model) (errata_model_stalled{$models})
          "{{model}} suspended": max by (model) (errata_model_suspended{$models})
      - title: Engine replicas
        about: As the ModelSource asks, and as they take requests.
        queries:
          "{{model}} wanted": max by (model) (errata_engines_wanted{$models})
          "{{model}} ready": max by (model) (errata_engines_ready{$models})
      - title: Shards
        about: Every engine holds up to two adapters for each.
        queries:
          "{{model}}": max by (model) (errata_shards{$models})
  - title: Operator
    panels:
      - title: Leading operators
        about: It should be 1. Chat goes on without one.
        queries:
          leaders: sum(errata_operator_leader{$release}) or vector(0)
      - title: Passes and errors
        about: A pass runs on every change, and at least once a minute. One that fails is tried again.
        unit: ops
        queries:
          passes: sum(rate(errata_reconcile_duration_seconds_count{$models}[$__rate_interval]))
          "errors {{model}}": sum by (model) (rate(errata_reconcile_errors_total{$models}[$__rate_interval]))
      - title: Time per pass, p95
        about: It is long when the API server or the store is slow.
        unit: s
        queries:
          "{{model}}": histogram_quantile(0.95, sum by (model, le) (rate(errata_reconcile_duration_seconds_bucket{$models}[$__rate_interval])))
      - title: Operator memory
        about: Resident. It grows with the number of repairs.
        unit: bytes
        queries:
          "{{instance}}": process_resident_memory_bytes{$release} and on (job, instance) errata_operator_leader{$release}
