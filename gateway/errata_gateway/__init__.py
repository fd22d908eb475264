"""The gateway, which serves chat and the API around it. Start with `chat/service.py`.

A handler in `api` has a codec from `protocols` decode a chat to a `ChatRequest`. `chat.service`
routes that, asks an engine, and has the reply reviewed and recorded. The same codec then encodes
the reply's events.

`services.py` wires the parts together, `app.py` mounts the handlers and `server.py` serves them.
Each folder's `__init__.py` says where to start in it, and pyproject.toml lists which folder may
import which.
"""

import os

# ONNX Runtime would keep a device id and send events to its maker. It reads this as it is imported.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
