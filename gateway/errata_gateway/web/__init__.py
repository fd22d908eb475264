"""HTTP plumbing that every handler shares: bodies, limits, keys and errors."""
