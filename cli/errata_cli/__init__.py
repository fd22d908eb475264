"""The `errata` command and local mode."""
