"""The HTTP handlers. Each one parses its request, and calls a service."""
