# Every gateway replica reports the same figures from the database, so take their max.
title: Review
about: What waits for people, and how often released answers are wrong.
rows:
  - title: Now
    type: stat
    panels:
      - title: In the queue
        about: Answers that wait for their first review.
        queries:
          tasks: sum(max by (model) (errata_review_tasks{$models}))
      - title: Held
        about: Those that their client has not been given.
        queries:
          held: sum(max by (model) (errata_review_tasks_held{$models}))
      - title: Oldest
        about: How long the oldest has waited.
        unit: s
        redFrom: 86400
        queries:
          oldest: max(errata_review_oldest_seconds{$models})
      - title: Repairs to approve
        about: RepairRequests in AwaitingApproval, such as those from clients' feedback.
        queries:
          waiting: sum(max by (model) (errata_repairs{$models, phase="AwaitingApproval"}))
      - title: Feedback queued
        about: Ratings whose RepairRequest could not be made yet, for every model.
        redFrom: 1
        queries:
          queued: max(errata_feedback_queued{$release})
      - title: Queue used
        about: Of the chart's review.waiting, which all models share.
        unit: percentunit
        redFrom: 0.9
        queries:
          used: sum(max by (model) (errata_review_tasks{$release})) / max(errata_review_tasks_limit{$release})
  - title: Quality
    panels:
      - title: Wrong answers among those released
        about: Estimated from 30 days of audits and reviews, with a 95% interval. There is no estimate until audits have been decided.
        unit: percentunit
        queries:
          "{{model}}": max by (model) (errata_audit_error_ratio{$models, bound="estimate"})
          "{{model}} {{bound}} bound": max by (model, bound) (errata_audit_error_ratio{$models, bound=~"low|high"})
      - title: Decisions in 30 days
        about: By verdict, with second and seeded reviews; and how many the estimate rests on.
        queries:
          "{{verdict}}": sum by (verdict) (max by (model, verdict) (errata_review_decisions{$models}))
          in the estimate: sum(max by (model) (errata_audit_reviews{$models}))
  - title: Queue
    panels:
      - title: Depth
        about: Open ones are leased to a reviewer.
        queries:
          "{{model}} waiting": max by (model) (errata_review_tasks{$models})
          "{{model}} held": max by (model) (errata_review_tasks_held{$models})
          "{{model}} open": max by (model) (errata_review_tasks_leased{$models})
      - title: Age of the oldest
        about: Holds go first, so this is usually an answer that was released.
        unit: s
        queries:
          "{{model}}": max by (model) (errata_review_oldest_seconds{$models})
  - title: Holds
    panels:
      - title: What held requests ended with
        about: How many in each interval. Waiting got a ticket or left; released and expired ran out of time; unstored could not be queued.
        bars: true
        queries:
          "{{outcome}}": round(sum by (outcome) (increase(errata_holds_total{$models}[$__interval])))
      - title: How long their clients waited
        about: Over the hour before each point, for a decision or a ticket.
        unit: s
        queries:
          "{{model}} p50": histogram_quantile(0.5, sum by (model, le) (rate(errata_hold_wait_seconds_bucket{$models}[1h])))
          "{{model}} p95": histogram_quantile(0.95, sum by (model, le) (rate(errata_hold_wait_seconds_bucket{$models}[1h])))
