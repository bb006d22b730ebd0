"""Running transformer encoders on ONNX Runtime. Imported only when a model is needed."""

import os

# Both libraries report usage unless told otherwise, and read the switch as they are imported.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
