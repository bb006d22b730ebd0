"""cloison's own interpreter, as a child of Hermes, whose packages would conflict with it."""

import json
import logging
import queue
import subprocess
import threading
from contextlib import suppress
from functools import cache
from typing import IO, Any

_log = logging.getLogger("plugins.memory.cloison")
_RECONNECT = "Run `cloison connect hermes` again."
STUCK_SECONDS = 600
"""Long enough for the first download of the embedder."""


class UnavailableError(Exception):
    """Its message names the cause and the remedy."""


class Child:
    """It starts when first asked, again if it dies, and ends by itself when Hermes does."""

    def __init__(self, python: str, home: str) -> None:
        # Neither Hermes's PYTHONPATH nor its working folder may lend it a module.
        self._command = [python, "-E", "-P", "-m", "cloison.guests.hermes", home]
        self._turn = threading.Lock()
        self._process: subprocess.Popen[bytes] | None = None
        self._last_words = ""

    def ask(self, call: dict[str, Any], seconds: float) -> dict[str, Any]:
        """A call that is late is still seen through, so that no turn is lost to a slow start."""
        outcomes: queue.SimpleQueue[dict[str, Any]] = queue.SimpleQueue()
        threading.Thread(target=lambda: outcomes.put(self._outcome(call)), daemon=True).start()
        try:
            answer = outcomes.get(timeout=seconds)
        except queue.Empty:
            raise UnavailableError(
                f"There was no answer within {seconds:g} seconds. A model may still be loading; "
                "with `cloison serve` running, it stays loaded."
            ) from None
        if answer["error"]:
            raise UnavailableError(answer["error"])
        return answer

    def _outcome(self, call: dict[str, Any]) -> dict[str, Any]:
        with self._turn:
            try:
                answer: dict[str, Any] = json.loads(self._exchange(json.dumps(call).encode()))
            except (OSError, ValueError) as error:
                self._stop()
                cause = self._last_words or error
                return {"error": f"{self._command[0]} did not answer ({cause}). {_RECONNECT}"}
            return answer

    def _exchange(self, line: bytes) -> bytes:
        if self._process is None or self._process.poll() is not None:
            self._stop()
            self._process = self._start()
        process = self._process
        assert process.stdin
        assert process.stdout
        watchdog = threading.Timer(STUCK_SECONDS, process.kill)
        watchdog.daemon = True
        watchdog.start()
        try:
            process.stdin.write(line + b"\n")
            process.stdin.flush()
            return process.stdout.readline()
        finally:
            watchdog.cancel()

    def _start(self) -> "subprocess.Popen[bytes]":
        pipe, self._last_words = subprocess.PIPE, ""
        # In a session of its own, or the Ctrl+C that stops a reply would stop it too.
        process = subprocess.Popen(
            self._command, stdin=pipe, stdout=pipe, stderr=pipe, start_new_session=True
        )
        self._listener = threading.Thread(target=self._listen, args=[process.stderr], daemon=True)
        self._listener.start()
        return process

    def _listen(self, stderr: IO[bytes]) -> None:
        with stderr:
            for line in stderr:
                self._last_words = line.decode(errors="replace").strip()
                _log.warning("cloison: %s", self._last_words)

    def _stop(self) -> None:
        if process := self._process:
            self._process = None
            process.kill()
            process.wait()
            self._listener.join(1)
            for pipe in filter(None, (process.stdin, process.stdout)):
                with suppress(OSError):  # What it never read has been reported already.
                    pipe.close()


@cache
def child_for(python: str, home: str) -> Child:
    """One for all of a gateway's chats, since each would load its own embedder."""
    return Child(python, home)
