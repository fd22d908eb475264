"""The OpenAI-compatible gateway."""

import os

# ONNX Runtime would keep a device id and send events to its maker. It reads this as it is imported.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
