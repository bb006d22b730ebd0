"""Reads the public surface, to compare it with what surface.txt promises.

Each line there is `subject: promise promise …`. A promise that ends in `?` is an input that may be
left out. One that ends in `@N` may be given as the Nth positional argument. The file holds what the
user docs show: the library, commands, MCP tools, routes, and stored formats.
"""

import inspect
import re
from dataclasses import fields, is_dataclass
from hashlib import sha256
from importlib import import_module
from pathlib import Path
from typing import get_type_hints

import click

import cloison
from cloison.cli import cloison as command_line
from tests.support.mcp_client import over_http
from tests.support.web import ok

SNAPSHOT = Path(__file__).with_name("surface.txt")
PACKAGE = Path(cloison.__file__).parent


def current(served):
    """All that a program can reach of this home and its server, promised or not."""
    subjects = [
        *_library(served.home.profile("work")),
        *_commands(command_line, "cloison"),
        *_routes(ok(served.owner.get("/api/openapi.json"))),
        *_tools(served),
        *_migrations(),
    ]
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


def _library(profile):
    yield "python cloison has", cloison.__all__
    kinds = {name: getattr(cloison, name) for name in cloison.__all__}
    # These have no public name of their own.
    kinds["Knowledge"] = type(profile.knowledge)
    kinds["Indexed"] = type(profile.index())
    kinds["Usage"] = get_type_hints(cloison.Reply)["usage"]
    for title, kind in kinds.items():
        held = fields(kind) if is_dataclass(kind) else ()
        yield f"python {title} has", [*dir(kind), *(field.name for field in held)]
        for name, member in inspect.getmembers(kind):
            is_method = inspect.isfunction(member) or inspect.ismethod(member)
            listed = inspect.signature(member).parameters if is_method else {}
            given = enumerate(p for p in listed.values() if p.name != "self")
            yield f"python {title}.{name} takes", [_parameter(*pair) for pair in given]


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


def _routes(openapi):
    shapes = openapi["components"]["schemas"]
    for path, operations in openapi["paths"].items():
        for method, operation in operations.items():
            route, parameters = f"route {method.upper()} {path}", operation.get("parameters", ())
            takes = [(p["name"], p["required"]) for p in parameters if p["in"] != "path"]
            takes += _body(operation.get("requestBody", {}), shapes)
            yield f"{route} takes", [_input(*pair) for pair in takes]
            for status, answer in operation["responses"].items():
                if status.startswith("2"):
                    yield f"{route} gives", [status, *(name for name, _ in _body(answer, shapes))]


def _body(message, shapes):
    for content in message.get("content", {}).values():
        yield from _fields(content.get("schema", {}), shapes)


def _fields(shape, shapes, prefix="", seen=()):
    """Each field's dotted name, and whether it is required along with all that holds it."""
    if (reference := shape.get("$ref")) and reference not in seen:
        yield from _fields(shapes[reference.rpartition("/")[2]], shapes, prefix, (*seen, reference))
    for inner in filter(None, [shape.get("items"), *shape.get("anyOf", ())]):
        yield from _fields(inner, shapes, prefix, seen)
    for name, inner in shape.get("properties", {}).items():
        yield prefix + name, (needed := name in shape.get("required", ()))
        yield from ((n, r and needed) for n, r in _fields(inner, shapes, f"{prefix}{name}.", seen))


def _tools(served):
    with over_http(served, served.secret()) as client:
        tools = client.tools()
    for name, tool in tools.items():
        required = tool.input_schema.get("required", ())
        takes = [_input(p, p in required) for p in tool.input_schema["properties"]]
        yield f"tool {name} takes", takes


def _migrations():
    """A digest of each step of each database, which is named by the tables of its first step.

    A step that has run on someone's home can only be followed by another.
    """
    for schema in _schemas():
        steps = [s.__name__ if callable(s) else " ".join(s.split()) for s in schema.migrations]
        digests = (sha256(step.encode()).hexdigest()[:12] for step in steps)
        tables = "+".join(sorted(re.findall(r"CREATE TABLE (\w+)", steps[0])))
        yield f"migrations of {tables}", [f"{digest}@{n}" for n, digest in enumerate(digests)]


def _schemas():
    for file in PACKAGE.rglob("*.py"):
        for name in re.findall(r"(?m)^(\w+) = Schema\(", file.read_text("utf-8")):
            parts = file.relative_to(PACKAGE.parent).with_suffix("").parts
            yield getattr(import_module(".".join(parts).removesuffix(".__init__")), name)
