"""With no server: answer here, learn at once, and leave what is slow to a process of its own."""

import subprocess
import sys
import threading
from dataclasses import replace

from cloison.errors import CloisonError, collected_warnings
from cloison.home import Home
from cloison.integrations.clients import answer as host
from cloison.integrations.clients.ipc_client import Answer, Call
from cloison.learn.turns import uses_model
from cloison.profile import Profile
from cloison.storage.disk import explaining


def answer(home: Home, call: Call) -> Answer:
    answered = host.answer(home, call)
    if answered.error or not call.is_time_to_learn:
        return answered
    with collected_warnings() as warnings:
        try:
            _learn(home, home.profile(call.profile), call)
        except CloisonError as error:
            warnings.append(f"What was said stays queued. {error}")
    return replace(answered, warnings=[*answered.warnings, *warnings])


def _learn(home: Home, profile: Profile, call: Call) -> None:
    handles = profile.handles()
    reading = handles.conversations.reading()
    waiting = handles.agent.distilling.automatic and reading and reading.backlog().turns
    if call.verb == "open" and not waiting:
        return
    from cloison.ops.upkeep import catch_up

    if not (needs_model := waiting and uses_model(handles)):
        catch_up(profile)
    if needs_model or _lacks_vectors(profile):
        _leave_behind(home, profile)


def _lacks_vectors(profile: Profile) -> bool:
    bank = profile.banks.writable
    return bool(bank and bank.indexer and bank.indexer.is_behind())


def _leave_behind(home: Home, profile: Profile) -> None:
    """It holds none of the guest's pipes, or the guest would wait. Its queue keeps any failure."""
    flags = "-EP" if sys.flags.ignore_environment else "-P"
    command = [
        sys.executable,
        flags,
        "-m",
        "cloison.integrations.clients.background",
        str(home.path),
        profile.name,
    ]
    nowhere = subprocess.DEVNULL
    with explaining("start", sys.executable):
        process = subprocess.Popen(
            command, stdin=nowhere, stdout=nowhere, stderr=nowhere, start_new_session=True
        )
    threading.Thread(target=process.wait, daemon=True).start()
