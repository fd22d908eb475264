"""The gateway, which serves chat and the API around it.

A handler in `api` has a codec from `protocols` decode a chat to a `ChatRequest`. `chat.service`
routes that, asks an engine, and has the reply reviewed and recorded. The same codec then encodes
the reply's events. `services` wires the parts together, and pyproject.toml lists which folder may
import which.
"""

import os

# ONNX Runtime would keep a device id and send events to its maker. It reads this as it is imported.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
