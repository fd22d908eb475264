"""The steps: prepare, ground, train (with export) and validate."""
