"""HTTP plumbing that every handler shares: bodies, limits, keys and errors.

Start with `operations.py`, which turns a typed handler into a route. It reads requests with
`bodies.py`, within the memory budget of `limits.py`. Any code may raise the `HttpError` of
`errors.py`, and the client gets it.
"""
