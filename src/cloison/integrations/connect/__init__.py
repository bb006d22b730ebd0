"""Giving one profile to a client that people already use: plan the change, show it, apply it."""

import shlex
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from cloison.errors import CloisonError, InputError, NotFoundError, WallError, warn_of
from cloison.home import Home
from cloison.home.connections import Connected
from cloison.integrations.connect.clients import CLIENTS, ClientApp, Edits, Target, locate
from cloison.integrations.connect.edits import (
    Revision,
    Trace,
    Write,
    is_applied,
    is_intact,
    open_settings,
    remove_empty,
    revise,
    write_all,
)
from cloison.integrations.connect.launch import Binding
from cloison.integrations.connect.record import Connection, ConnectionsFile


@dataclass(frozen=True)
class ConnectionPlan:
    client: str
    profile: str
    scope: Path
    diff: str
    """Empty if the client's files stay as they are."""
    advice: str = ""
    own_memory: str = ""
    """What the client would go on remembering by itself."""
    can_switch_memory_off: bool = False
    writes: tuple[Write, ...] = field(default=(), repr=False)
    folders_left: tuple[Path, ...] = ()


@dataclass(frozen=True)
class Listed(Connected):
    memory_off: bool
    problem: str


def plan(
    home: Home,
    profile: str,
    target: Target,
    *,
    local: bool = False,
    read_only: bool = False,
    memory_off: bool | None = None,
) -> ConnectionPlan:
    """Plan a connection. `memory_off` is about the client's own memory: None keeps the choice."""
    home.profile_for_client(profile, local=local)
    (client, scope), record = locate(target), ConnectionsFile(home.path)
    client.check(scope)
    switches, earlier = client.memory_switches(scope), record.find(client.name, scope)
    if read_only and not client.can_be_read_only:
        raise InputError(f"{client.title} records each turn, so it cannot be --read-only.")
    if memory_off and not switches:
        raise InputError(f"Leave out --client-memory. {client.own_memory}")
    if memory_off is None:
        memory_off = bool(earlier and earlier.memory_off)
    wanted = Connection(client.name, scope, profile, local, read_only, memory_off)
    refuse_second_profile(home.path, client, wanted, record.connections)
    warn_of_code_tab(wanted, record.connections)
    edits = client.edits(home.path, wanted) + (switches if memory_off else [])
    planned = _planned(record, wanted, edits)
    undoing = f"`{undo_command(wanted)}` takes it back."
    planned = replace(planned, advice=f"{client.advice(scope)} {undoing}")
    is_off = switches and all(is_applied(open_settings(file), edit) for file, edit in switches)
    if memory_off or (is_off and not (earlier and earlier.memory_off)):
        return planned
    return replace(planned, own_memory=client.own_memory, can_switch_memory_off=bool(switches))


def plan_undo(home: Home, target: Target, profile: str | None = None) -> ConnectionPlan:
    """Plan to take a connection back, even if its profile or its project is gone."""
    (client, scope), record = locate(target), ConnectionsFile(home.path)
    if not (found := record.find(client.name, scope)):
        raise NotFoundError(
            f"This home has not connected {client.title} in {scope}. "
            "`cloison connect` lists what it has."
        )
    if profile not in (None, found.profile):
        raise InputError(
            f"{client.title} is connected to {found.profile!r} in {scope}, not to {profile!r}. "
            "Name that profile, or none."
        )
    changed = [
        str(trace.path) for trace in found.traces if trace.path.exists() and not is_intact(trace)
    ]
    left = f"What was changed by hand stays as it is, in {', '.join(changed)}. " if changed else ""
    advice = f"{left}A running {client.title} keeps the profile until it is started again."
    return replace(_planned(record, found, []), advice=advice)


def apply(planned: ConnectionPlan) -> None:
    """Write every file or none, and none if one has changed since the plan was made."""
    write_all(planned.writes)
    remove_empty(planned.folders_left)


def connections(home: Home) -> list[Listed]:
    return [
        Listed(c.client, c.scope, c.profile, c.local, c.read_only, c.memory_off, _problem(home, c))
        for c in ConnectionsFile(home.path).connections
    ]


def _planned(record: ConnectionsFile, wanted: Connection, edits: Edits) -> ConnectionPlan:
    earlier = record.find(wanted.client, wanted.scope)
    others = [each for each in record.connections if each is not earlier]
    traces = {file: Trace(file) for file, _ in edits}
    traces |= {trace.path: trace for trace in (earlier.traces if earlier else ())}
    theirs = [trace for each in others for trace in each.traces]
    revisions = [
        revise(trace, [edit for file, edit in edits if file == path], theirs)
        for path, trace in traces.items()
    ]
    kept = tuple(each.trace for each in revisions if each.trace.made)
    saved = record.write_of([*others, replace(wanted, traces=kept)] if edits else others)
    files = [Write(each.path, each.before, each.after) for each in revisions]
    # If the process is killed halfway, the record still covers all that is in the client's files.
    writes = [saved, *files] if edits else [*reversed(files), saved]
    return ConnectionPlan(
        wanted.client,
        wanted.profile,
        wanted.scope,
        "\n".join(_diff(revisions)),
        writes=tuple(write for write in writes if write.before != write.after),
        folders_left=tuple(f for r in revisions if not r.trace.made for f in r.trace.folders),
    )


def _diff(revisions: Sequence[Revision]) -> Iterator[str]:
    for each in revisions:
        if each.before != each.after:
            yield f"--- {'(no file)' if each.before is None else each.path}"
            yield f"+++ {'(no file)' if each.after is None else each.path}"
            yield from each.diff


def _problem(home: Home, connection: Connection) -> str:
    client = CLIENTS[connection.client]
    if connection.profile not in home.profiles():
        return f"Its profile was removed. Run `{undo_command(connection)}`."
    if not connection.scope.is_dir():
        return f"Its folder is gone. Run `{undo_command(connection)}`."
    try:
        home.profile_for_client(connection.profile, local=connection.local)
        edits = client.edits(home.path, connection)
        edits += client.memory_switches(connection.scope) if connection.memory_off else []
        if _planned(ConnectionsFile(home.path), connection, edits).diff:
            return "The client's settings, or cloison, have changed since. Connect it again."
    except CloisonError as error:
        return str(error)
    return ""


def refuse_second_profile(
    home: Path, client: ClientApp, wanted: Connection, recorded: Iterable[Connection]
) -> None:
    harm = f"and with {wanted.profile!r} too, conversations there would mix them."
    for other in recorded:
        theirs = CLIENTS[other.client]
        # Cursor can run Claude Code's hooks, so a project's clients count as one.
        meets = theirs is client or (theirs.has_projects and client.has_projects)
        if meets and other.profile != wanted.profile and client.overlap(other.scope, wanted.scope):
            raise WallError(
                f"{theirs.title} is connected to {other.profile!r} in {other.scope}, {harm} "
                f"Undo that first: `{undo_command(other)}`."
            )
    own = Binding(home, wanted.profile)
    before = {trace.path for c in recorded if _is_same(c, wanted) for trace in c.traces}
    for install in client.find_installs(wanted.scope):
        seen = install.binding
        has_moved = seen.profile == own.profile and seen.home and not seen.home.exists()
        if seen != own and not (has_moved and install.file in before):
            raise WallError(
                f"{install.file} connects {client.title} to {_described(seen, home)}, {harm} "
                "Remove that entry first: by hand, or with `connect --undo` from its own home."
            )


def warn_of_code_tab(wanted: Connection, recorded: Iterable[Connection]) -> None:
    """Warn of a mix inside Claude Desktop. Elsewhere Claude Code does not read its servers."""
    warn_of(
        f"{other.client} has {other.profile!r}. The Code tab of Claude Desktop loads the app's "
        f"servers beside a project's hooks, and would mix it with {wanted.profile!r}. Run Claude "
        "Code outside the app, or give both one profile."
        for other in recorded
        if {other.client, wanted.client} == {"claude-code", "claude-desktop"}
        and other.profile != wanted.profile
    )


def undo_command(connection: Connection) -> str:
    options = CLIENTS[connection.client].options(connection.scope)
    return shlex.join(["cloison", "connect", connection.client, *options, "--undo"])


def _is_same(one: Connection, other: Connection) -> bool:
    return (one.client, one.scope) == (other.client, other.scope)


def _described(binding: Binding, home: Path) -> str:
    profile = repr(binding.profile) if binding.profile else "a profile that it does not name"
    return profile if binding.home in (home, None) else f"{profile} of the home {binding.home}"
