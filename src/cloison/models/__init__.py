"""Chat models. This is the only code that imports the model library, on the first request."""

from cloison.models.chat import ChatModel
from cloison.models.messages import Completion, NoImagesError, NoToolsError, ToolSpec, WindowError
from cloison.models.window import WindowSize

__all__ = [
    "ChatModel",
    "Completion",
    "NoImagesError",
    "NoToolsError",
    "ToolSpec",
    "WindowError",
    "WindowSize",
]
