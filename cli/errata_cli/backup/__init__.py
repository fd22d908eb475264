"""`errata backup` and `errata restore`."""
