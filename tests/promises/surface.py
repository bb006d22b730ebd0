"""The public surface, as lines of `subject: promise promise …`. Run it to add what is new.

A promise that ends in `?` is an input that may be left out. One that ends in `@N` may be given as
the Nth positional argument.
"""

import inspect
from dataclasses import fields
from hashlib import sha256
from importlib import import_module
from pathlib import Path

import click

import cloison
from cloison.cli import cloison as command_line
from cloison.conversations.messages import Usage
from cloison.integrations.clients import tools
from cloison.knowledge import Knowledge
from cloison.profile import Indexed
from cloison.web.api import mcp
from cloison.web.server import described

SNAPSHOT = Path(__file__).with_name("surface.txt")

METHODS = {
    cloison.Home: "create open profile profiles path create_profile remove_profile close",
    cloison.Profile: "name knowledge context record retain recall forget index",
    cloison.Agent: "__init__ ask ask_async",
    cloison.Episode: "__init__",
    Knowledge: "add search lookup sync sources remove pause resume paused",
}
VALUES = {
    cloison.Episode: "text at speaker thread ref replaces tags",
    cloison.Receipt: "stored id reason",
    cloison.Hit: "id text bank at ref score speaker thread tags replaced_by signals",
    cloison.Context: "items omitted warnings tokens text",
    cloison.ContextItem: "level trigger source text tokens reason ref",
    cloison.Reply: "text conversation usage receipts sources warnings",
    cloison.Passage: "text source locator score store",
    Usage: "requests input_tokens output_tokens cost",
    Indexed: "embedded complete",
}
RECORDS = (
    "storage.change_log", "home.access", "episodes.store", "admin.migration.ledger",
    "conversations.tables", "jobs", "conversations.routes", "learn.ledger",
)  # fmt: skip


def current():
    subjects = [*_library(), *_commands(command_line, "cloison"), *_routes(), *_tools(), *_stored()]
    return {subject: set(promises) for subject, promises in subjects}


def promised():
    lines = (line.partition(":") for line in SNAPSHOT.read_text("utf-8").splitlines())
    return {subject: set(promises.split()) for subject, _, promises in lines}


def breaks(old, new):
    for subject, promises in old.items():
        if subject not in new:
            yield f"{subject}: gone"
            continue
        kept = new[subject] | {promise.rstrip("?") for promise in new[subject]}
        yield from (f"{subject}: {promise} is gone" for promise in sorted(promises - kept))
        if subject.endswith(" takes"):
            required = (p for p in sorted(new[subject] - promises) if not p.endswith("?"))
            yield from (f"{subject}: {promise} is now required" for promise in required)


def _input(name, is_required):
    return name if is_required else f"{name}?"


def _library():
    yield "python cloison has", cloison.__all__
    for kind, names in METHODS.items():
        for name in names.split():
            member = getattr(kind, name)
            listed = inspect.signature(member).parameters if callable(member) else {}
            given = enumerate(p for p in listed.values() if p.name != "self")
            yield f"python {kind.__name__}.{name} takes", [_parameter(*pair) for pair in given]
    for kind, names in VALUES.items():
        held = {*dir(kind), *(field.name for field in fields(kind))}
        yield f"python {kind.__name__} has", held & set(names.split())


def _parameter(place, parameter):
    name = parameter.name + (f"@{place}" if parameter.kind != parameter.KEYWORD_ONLY else "")
    return _input(name, parameter.default is parameter.empty)


def _commands(command, path):
    arguments = [p for p in command.params if isinstance(p, click.Argument)]
    takes = [_input(f"@{place}", given.required) for place, given in enumerate(arguments)]
    for given in command.params:
        flags = [] if given in arguments else [*given.opts, *given.secondary_opts]
        takes += [_input(flag, given.required) for flag in flags]
        takes += [f"{given.opts[0]}={choice}?" for choice in getattr(given.type, "choices", ())]
    yield f"command {path} takes", takes
    if isinstance(command, click.Group):
        context = click.Context(command)
        for name in command.list_commands(context):
            yield from _commands(command.get_command(context, name), f"{path} {name}")


def _routes():
    for path, operations in described()["paths"].items():
        for method, operation in operations.items():
            route, parameters = f"route {method.upper()} {path}", operation.get("parameters", ())
            takes = [(p["name"], p["required"]) for p in parameters if p["in"] != "path"]
            takes += _body(operation.get("requestBody", {}))
            yield f"{route} takes", [_input(*pair) for pair in takes]
            for status, answer in operation["responses"].items():
                if status.startswith("2"):
                    yield f"{route} gives", [status, *(name for name, _ in _body(answer))]
    yield from ((f"route {route.path}", route.methods) for route in mcp.router.routes)


def _body(message):
    for content in message.get("content", {}).values():
        yield from _fields(content.get("schema", {}))


def _fields(shape, prefix="", seen=()):
    """Each one's dotted name, and whether it is required, with all that holds it."""
    if (reference := shape.get("$ref")) and reference not in seen:
        named = described()["components"]["schemas"][reference.rpartition("/")[2]]
        yield from _fields(named, prefix, (*seen, reference))
    for inner in filter(None, [shape.get("items"), *shape.get("anyOf", ())]):
        yield from _fields(inner, prefix, seen)
    for name, inner in shape.get("properties", {}).items():
        yield prefix + name, (needed := name in shape.get("required", ()))
        yield from ((n, r and needed) for n, r in _fields(inner, f"{prefix}{name}.", seen))


def _tools():
    for name, lent in tools.LENT.items():
        shape = lent.parameters
        required = shape.get("required", ())
        yield f"tool {name} takes", [_input(p, p in required) for p in shape["properties"]]


def _stored():
    """A migration that has run on someone's home can only be followed by another."""
    for module in RECORDS:
        steps = import_module(f"cloison.{module}").SCHEMA.migrations
        texts = (step.__name__ if callable(step) else " ".join(step.split()) for step in steps)
        digests = (sha256(text.encode()).hexdigest()[:12] for text in texts)
        yield f"migrations of {module}", [f"{digest}@{n}" for n, digest in enumerate(digests)]


if __name__ == "__main__":
    if broken := list(breaks(promised(), surface := current())):
        raise SystemExit("\n".join(broken))
    lines = (" ".join([f"{subject}:", *sorted(surface[subject])]) for subject in sorted(surface))
    SNAPSHOT.write_text("".join(f"{line}\n" for line in lines), "utf-8")
