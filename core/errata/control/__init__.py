"""The loop that runs the lifecycle, and what it needs around it. Start with `reconciler.py`."""
