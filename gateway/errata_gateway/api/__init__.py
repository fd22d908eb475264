"""The HTTP handlers. Each one parses its request, and calls a service.

Start with `chat.py`. Every module of handlers has a function `add(api, services)`, which `app.py`
calls. A handler needs the role of the router that it is added to (see `guards.py`). Its docstring
is published as its summary in /openapi.json (see `web/operations.py`).
"""
