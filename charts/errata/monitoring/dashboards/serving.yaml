title: Serving
about: Chat as clients get it, and where the gateway sends it.
rows:
  - title: Now
    type: stat
    panels:
      - title: Requests
        about: Chat requests, through OpenAI's API and Ollama's.
        unit: reqps
        queries:
          requests: sum(rate(errata_chat_requests_total{$models}[$__rate_interval]))
      - title: Failed
        about: The share that got a 5xx or a broken stream, over the time range.
        unit: percentunit
        redFrom: 0.01
        queries:
          failed: sum(increase(errata_chat_requests_total{$models, outcome="failed"}[$__range])) / sum(increase(errata_chat_requests_total{$models}[$__range]))
      - title: Repaired answers
        about: Answers that came from an adapter, over the time range.
        queries:
          repaired: round(sum(increase(errata_routes_total{$models, reason=~"exact|reworded|judged|quoted"}[$__range])))
      - title: Fewest engines
        about: The ready replicas of the model that has fewest, as the gateway sees them.
        greenFrom: 1
        queries:
          engines: min(errata_gateway_engines{$models})
      - title: Gateways
        about: Replicas that Prometheus can scrape.
        greenFrom: 1
        queries:
          gateways: count(errata_gateway_stale_seconds{$release})
      - title: Routes stale for
        about: How long a gateway has been unable to follow the API server. It serves the routes that it has.
        unit: s
        redFrom: 60
        queries:
          stale: max(errata_gateway_stale_seconds{$release})
  - title: Traffic
    panels:
      - title: Requests by outcome
        about: Refused is a 4xx, failed a 5xx or a broken stream, and abandoned a client that left.
        unit: reqps
        stacked: true
        queries:
          "{{outcome}}": sum by (outcome) (rate(errata_chat_requests_total{$models}[$__rate_interval]))
      - title: Tokens per second
        about: Of the prompts and replies of answered requests, as the engine counts them.
        queries:
          "{{model}} {{type}}": sum by (model, type) (rate(errata_chat_tokens_total{$models}[$__rate_interval]))
      - title: Responses by route and status
        about: All of the API and the console, for every model. It includes wrong keys and rate limits.
        unit: reqps
        queries:
          "{{code}} {{route}}": sum by (route, code) (rate(errata_http_requests_total{$release}[$__rate_interval]))
  - title: Latency
    panels:
      - title: Time to first token
        about: Streams only. A repaired answer is checked whole before its first token, as is every answer of a model with holds.
        unit: s
        queries:
          "{{model}} p50": histogram_quantile(0.5, sum by (model, le) (rate(errata_chat_first_token_seconds_bucket{$models}[$__rate_interval])))
          "{{model}} p95": histogram_quantile(0.95, sum by (model, le) (rate(errata_chat_first_token_seconds_bucket{$models}[$__rate_interval])))
      - title: Time to the whole answer
        about: Successful requests that were not held for review.
        unit: s
        queries:
          "{{model}} p50": histogram_quantile(0.5, sum by (model, le) (rate(errata_chat_duration_seconds_bucket{$models}[$__rate_interval])))
          "{{model}} p95": histogram_quantile(0.95, sum by (model, le) (rate(errata_chat_duration_seconds_bucket{$models}[$__rate_interval])))
      - title: Base and adapter, p95
        about: The time to the whole answer, by the weights that gave it.
        unit: s
        queries:
          "{{weights}}": histogram_quantile(0.95, sum by (weights, le) (rate(errata_chat_duration_seconds_bucket{$models}[$__rate_interval])))
  - title: Routing
    panels:
      - title: Routes by reason
        about: The X-Errata-Reason of each answer. Exact, reworded, judged and quoted go to an adapter, and the rest to the base.
        unit: reqps
        stacked: true
        queries:
          "{{reason}}": sum by (reason) (rate(errata_routes_total{$models}[$__rate_interval]))
      - title: Repairs that were missed
        about: Requests that went to the base because an adapter or the router failed. It should be 0.
        unit: reqps
        stacked: true
        queries:
          "{{reason}}": sum by (reason) (rate(errata_routes_total{$models, reason=~"wrong-reply|adapter-not-loaded|router-error|no-router-model|check-.*"}[$__rate_interval]))
  - title: Capacity
    panels:
      - title: Engines and their requests
        about: Requests beyond the replicas' slots wait in the engine.
        queries:
          "{{model}} replicas": max by (model) (errata_gateway_engines{$models})
          "{{model}} requests": sum by (model) (errata_gateway_engine_requests{$models})
      - title: History
        about: Entries wait in memory while the database is away, and are dropped when that is full.
        queries:
          gateways without the database: sum(1 - errata_history_up{$release})
          entries dropped: sum(increase(errata_history_dropped_total{$release}[$__rate_interval]))
      - title: Gateway CPU
        about: In cores, for each replica. Add a replica before one nears 1.
        queries:
          "{{instance}}": rate(process_cpu_seconds_total{$release}[$__rate_interval]) and on (job, instance) errata_gateway_stale_seconds{$release}
      - title: Gateway memory
        about: Resident, for each replica.
        unit: bytes
        queries:
          "{{instance}}": process_resident_memory_bytes{$release} and on (job, instance) errata_gateway_stale_seconds{$release}
