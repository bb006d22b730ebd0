"""One thread that works through queues while nobody is waiting for an answer."""

import logging
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from cloison.errors import CloisonError

QUIET_SECONDS = 0.5
"""How long after a live call the background work stays out of the way."""
PATIENCE_SECONDS, SHARE_SECONDS = 1.0, 0.05
"""Work that has waited this long for a gap between live calls then runs for this long anyway."""
CONVERSATION_SECONDS = 30

Step = Callable[[], bool]
"""Does a little work, and says whether to be called again."""

_log = logging.getLogger("cloison")


class Background:
    """The thread exists only while there is work. What is left at `close` stays in its queue."""

    def __init__(self, *, enabled: bool = True) -> None:
        self._enabled = enabled
        self._closed = False
        self._steps: dict[Step, None] = {}
        self._thread: threading.Thread | None = None
        self._live_calls: list[int] = []  # the thread of each
        self._share_until = 0.0
        self._last_caller: int | None = None
        self._quiet_from = 0.0
        self._changed = threading.Condition()

    def start(self, step: Step) -> None:
        with self._changed:
            if self._closed or not self._enabled:
                return
            self._steps[step] = None
            if self._thread is None:
                self._thread = threading.Thread(target=self._run, name="cloison", daemon=True)
                self._thread.start()

    def is_running(self) -> bool:
        return self._thread is not None

    @contextmanager
    def held(self) -> Iterator[None]:
        """Start no background step during the block, nor just after it."""
        with self._changed:
            self._live_calls.append(threading.get_ident())
        try:
            yield
        finally:
            with self._changed:
                self._live_calls.remove(threading.get_ident())
                self._quiet_from = time.monotonic() + QUIET_SECONDS
                self._last_caller = threading.get_ident()

    def expects_calls(self) -> bool:
        """Whether another thread has made a live call lately, and so is likely to make more."""
        caller, lately = self._last_caller, time.monotonic() - CONVERSATION_SECONDS
        is_other = caller not in (None, threading.get_ident())
        return is_other and self._quiet_from > lately and not self._closed

    def give_way(self) -> None:
        """For long work to call often: wait, within reason, until no call is live."""
        if not self._live_calls or time.monotonic() < self._share_until:
            return
        deadline = time.monotonic() + PATIENCE_SECONDS
        with self._changed:
            if threading.get_ident() in self._live_calls:
                return  # Someone is waiting for this work too.
            while self._live_calls and not self._closed:
                if time.monotonic() > deadline:
                    self._share_until = time.monotonic() + SHARE_SECONDS
                    return
                self._changed.wait(SHARE_SECONDS)

    def close(self) -> None:
        with self._changed:
            self._closed = True
            self._steps.clear()
            thread = self._thread
            self._changed.notify_all()
        if thread:
            thread.join()

    def _run(self) -> None:
        while step := self._next():
            try:
                if step():
                    self.start(step)
            except Exception as error:  # noqa: BLE001 - the task keeps it, for the next live call
                unexpected = not isinstance(error, CloisonError)
                _log.warning("Background work stopped: %s", error, exc_info=unexpected)

    def _next(self) -> Step | None:
        with self._changed:
            while self._steps:
                wait = QUIET_SECONDS if self._live_calls else self._quiet_from - time.monotonic()
                if wait <= 0:
                    step = next(iter(self._steps))
                    del self._steps[step]
                    return step
                self._changed.wait(wait)
            self._thread = None
            return None
