"""Fitting an adapter to the frozen model, which `network` runs.

The recipes are `targeted`, `thinking_fit` (the same, for a shard that thinks) and `classic`.
"""
