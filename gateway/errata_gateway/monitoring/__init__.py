"""What the gateway tells Prometheus, and the id and log line of each request."""
