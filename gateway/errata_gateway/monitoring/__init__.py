"""What the gateway tells Prometheus, and the id and log line of each request.

Start with `exchange.py`, the middleware that logs and counts each request. `metrics.py` declares
the counters, and `figures.py` has the metrics that are read from the database.
"""
