"""With no server: answer here, learn at once, and leave what is slow to a process of its own."""

from dataclasses import replace

from cloison.errors import CloisonError, collected_warnings
from cloison.home import Home
from cloison.integrations.sessions import answer as answering
from cloison.integrations.sessions.ipc_client import Answer, Call
from cloison.tasks import detached


def answer(home: Home, call: Call) -> Answer:
    answered = answering.answer(home, call)
    if answered.error or not call.is_time_to_learn:
        return answered
    with collected_warnings() as warnings:
        try:
            profile = home.profile(call.profile)
            detached.run_due(home, profile, only_if_turns_wait=call.verb == "open")
        except CloisonError as error:
            warnings.append(f"What was said stays queued. {error}")
    return replace(answered, warnings=[*answered.warnings, *warnings])
