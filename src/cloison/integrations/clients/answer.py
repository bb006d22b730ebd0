"""Answering a client's call, whether in the server or in a process of the client's own."""

import asyncio
from dataclasses import asdict, replace

from cloison.agent.tools.remedies import for_a_model
from cloison.context.items import Context
from cloison.errors import CloisonError, InputError, StorageError, collected_warnings, warn_of
from cloison.home import Home
from cloison.integrations.clients.context import at_start, beside, within
from cloison.integrations.clients.ipc_client import Answer, Call
from cloison.integrations.clients.session import Guest, Session, safe
from cloison.profile import Profile


def answer(home: Home, call: Call) -> Answer:
    with collected_warnings() as warnings:
        try:
            answered = _answer(home, call)
        except CloisonError as error:
            answered = Answer(error=safe(for_a_model(error)))
    return replace(answered, warnings=[safe(warning) for warning in warnings])


def _answer(home: Home, call: Call) -> Answer:
    profile = home.profile_for_client(call.profile, local=call.local)
    profile = profile.for_strangers() if call.untrusted else profile
    session = Session(profile, call.channel, call.session, call.untrusted)
    match call.verb:
        case "open":
            _warn_if_stalled(profile)
            return _telling(at_start(profile), call)
        case "prompt" | "context":
            return _telling(_heard(session, call), call)
        case "stop":
            session.conclude(call.reply)
            _learn(session)
        case "record":
            session.record(call.message, call.reply)
            _learn(session)
        case "tools" | "use":
            return _with_tools(session, call)
        case unknown:
            raise InputError(f"There is no call {unknown!r}. Run `cloison connect` again.")
    return Answer()


def _learn(session: Session) -> None:
    """A client shows our warnings to its user, so the receipts go with them."""
    try:
        warn_of(session.learn())
    except CloisonError as error:
        warn_of([f"What was said stays queued. {error}"])


def _telling(found: Context, call: Call) -> Answer:
    warn_of(found.warnings)
    return Answer(within(found.items, call.characters))


def _heard(session: Session, call: Call) -> Context:
    """A full or read-only disk costs the record of a message, and not its context."""
    history = list[str]()
    try:
        history = session.history(call.message)
        if call.verb == "prompt":
            session.record(call.message)
        else:
            session.skip_reply()
    except StorageError as error:
        warn_of([f"This message is not kept. {error}"])
    if not call.message:
        return Context([], [], [])
    return beside(session.profile, call.message, history, "stranger" if call.untrusted else "user")


def _with_tools(session: Session, call: Call) -> Answer:
    from cloison.integrations.clients import tools

    said = [*session.said_by_user(), call.message]
    client = Guest(session.profile, call.channel, call.untrusted, has_hooks=True, said=said)
    if call.verb == "tools":
        return Answer(tools=[asdict(tools.described(client, n)) for n in tools.offered(client)])
    bench = tools.bench_for(client, call.tool)
    return Answer(asyncio.run(tools.use(client, bench, call.tool, call.arguments)))


def _warn_if_stalled(profile: Profile) -> None:
    """Learning fails where nobody is looking, so the next session says so."""
    try:
        reading = profile.handles().conversations.reading()
        if reading and (left := reading.backlog()).error:
            warn_of([f"{left.turns} turn(s) wait for `distill`. {left.error}"])
    except StorageError as error:
        warn_of([f"Nothing can be learnt. {error}"])
