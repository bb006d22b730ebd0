"""Runs a program within limits, and leaves nothing of it running."""

import os
import selectors
import signal
import threading
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from subprocess import DEVNULL, PIPE, STDOUT, Popen

from cloison.agent.tools.sandbox.confine import SandboxPaths
from cloison.storage.disk import explaining

MAX_OUTPUT_BYTES = 8 * 2**20
GRACE_SECONDS = 1.0
"""Between being asked to end and being killed."""
_POLL_SECONDS = 0.02
_CHUNK_BYTES = 2**16


@dataclass(frozen=True)
class Ended:
    exit_code: int | None
    output: str
    interruption: str
    """Why it did not end by itself."""


def run(
    program: list[str],
    view: SandboxPaths,
    secrets: Mapping[str, str],
    seconds: int,
    stop: threading.Event,
) -> Ended:
    output, deadline = bytearray(), time.monotonic() + seconds

    def interruption() -> str:
        if stop.is_set():
            return "It was stopped."
        if len(output) > MAX_OUTPUT_BYTES:
            return f"It was ended for printing more than {MAX_OUTPUT_BYTES // 2**20} MB."
        return f"It timed out after {seconds} s." if time.monotonic() > deadline else ""

    if why := interruption():
        return Ended(None, "", why)
    with _start(program, view, secrets) as child:
        try:
            _read(child, output, until=lambda: child.poll() is not None or bool(interruption()))
            while child.poll() is None and not interruption():  # It closed its output.
                stop.wait(_POLL_SECONDS / 10)
            why = interruption() if child.returncode is None else ""
        finally:
            _end(child, output)
    return Ended(None if why else child.returncode, _scrubbed(output, secrets), why)


def _start(program: list[str], view: SandboxPaths, secrets: Mapping[str, str]) -> Popen[bytes]:
    with explaining("start", "the command"):
        return Popen(
            program,
            cwd=view.workspace,
            env={**view.environment, **secrets},
            stdin=DEVNULL,
            stdout=PIPE,
            stderr=STDOUT,
            start_new_session=True,  # It has no terminal, and its group can be signalled.
        )


def _read(child: Popen[bytes], output: bytearray, until: Callable[[], bool]) -> None:
    """Returns early once no process holds the pipe."""
    assert child.stdout
    with selectors.DefaultSelector() as selector:
        selector.register(child.stdout, selectors.EVENT_READ)
        while not until():
            if selector.select(_POLL_SECONDS):
                if not (chunk := os.read(child.stdout.fileno(), _CHUNK_BYTES)):
                    return
                if len(output) <= MAX_OUTPUT_BYTES:
                    output += chunk


def _end(child: Popen[bytes], output: bytearray) -> None:
    deadline = time.monotonic() + GRACE_SECONDS
    _signal_group(child, signal.SIGTERM)
    _read(child, output, until=lambda: time.monotonic() > deadline)
    _signal_group(child, signal.SIGKILL)


def _signal_group(child: Popen[bytes], number: int) -> None:
    with suppress(ProcessLookupError, PermissionError):  # How Linux and macOS say "none is left".
        os.killpg(child.pid, number)


def _scrubbed(output: bytearray, secrets: Mapping[str, str]) -> str:
    text = output.decode(errors="replace").replace("\0", "\ufffd")
    # The longest first, since one value may hold another.
    for name in sorted(secrets, key=lambda name: -len(secrets[name])):
        text = text.replace(secrets[name], f"[${name}]")
    if secrets and len(output) > MAX_OUTPUT_BYTES:  # Reading may have stopped inside a secret.
        return text[: -max(map(len, secrets.values()))]
    return text
