"""Knowing that a large folder has not changed, without looking at each of its files.

Linux queues an event before the write that caused it returns, so an empty queue is proof. Where
there is no inotify, or no room left in it, there is no watch and the caller looks every time.
"""

import sys
import time
import weakref
from pathlib import Path

TRUSTED_SECONDS = 10
"""Another machine's write to a network folder raises no event, so a watch is not trusted long."""


class Watch:
    def __init__(self) -> None:
        from inotify_simple import INotify, flags

        self._inotify = INotify(nonblocking=True)
        self.close = weakref.finalize(self, self._inotify.close)
        self._trusted_until = time.monotonic() + TRUSTED_SECONDS
        self._mask = (
            flags.MODIFY
            | flags.ATTRIB
            | flags.CREATE
            | flags.DELETE
            | flags.MOVED_FROM
            | flags.MOVED_TO
            | flags.DELETE_SELF
            | flags.MOVE_SELF
        )

    @classmethod
    def start(cls) -> "Watch | None":
        try:
            return cls() if sys.platform == "linux" else None
        except OSError:
            return None

    def add(self, folder: Path) -> None:
        try:
            self._inotify.add_watch(folder, self._mask)
        except OSError:
            self._trusted_until = 0

    def quiet(self) -> bool:
        return time.monotonic() < self._trusted_until and not self._inotify.read(timeout=0)
