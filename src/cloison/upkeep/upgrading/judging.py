"""A judge for work that can wait until the embedder answers."""

import sys
from typing import NoReturn

from cloison.errors import ModelError
from cloison.handles import Handles
from cloison.learn.judge import Judge


def strict_judge(handles: Handles) -> Judge:
    """It raises rather than go by words alone, which misses more of what is off the record."""

    def stop(_warning: str) -> NoReturn:
        # The judge warns while it handles the embedder's error, which names cause and remedy.
        raise ModelError(f"The upgrade has stopped, and can go on later. {sys.exception()}")

    return Judge(handles.embedder, stop)
