"""Claude Code's memory: one memory folder, a project with its CLAUDE.md, or all of `.claude`."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from textwrap import dedent
from urllib.parse import unquote

from cloison.admin.migration.entries import PlanEntry
from cloison.admin.migration.sources import blocks
from cloison.admin.migration.sources.reader import SourceReader, take_skills
from cloison.language import frontmatter
from cloison.language.patterns import LazyPattern
from cloison.ops.promote import states_a_fact
from cloison.placement.level import is_rule
from cloison.search.terms import content_terms, fold, terms

_INSTRUCTIONS = ("CLAUDE.md", "CLAUDE.local.md")
_INDEX = "MEMORY.md"
_SIGNS = (*_INSTRUCTIONS, _INDEX, f"memory/{_INDEX}", ".claude/CLAUDE.md", "projects/*/memory")
_POINTER = re.compile(r"\[(?P<title>[^\[\]]*)\]\(<?(?P<file>[^)>]+\.md)>?\)")
_IMPORT = re.compile(r"@\S+")
_ABOUT_THE_USER = ("user", "feedback")


_FEWEST_TERMS_OF_A_CLAUSE = 3
_DATUM = re.compile(r"\w+(?:[.:@/-]\w+)*")
_DESCRIBES = LazyPattern(r"""(?: (?:the|les?|la|mes|my)\ )?
    (?: how | what | where | who | why | which | about | notes? | details? | overview | list
    | everything | summary | comment | ou | qui | quels? | quelles? | pourquoi | ce\ qu\w* | tout
    | info\w* | liste | resume | apercu | a\ propos ) \b""")


def recognises(folder: Path) -> bool:
    return any(any(folder.glob(sign)) for sign in _SIGNS)


def read(source_reader: SourceReader) -> None:
    root = source_reader.root
    for folder in (root, root / ".claude"):
        rules = source_reader.markdown(folder / "rules")
        for path in (*(folder / name for name in _INSTRUCTIONS), *rules):
            source_reader.take(path, lambda file: _instructions(source_reader, file))
        take_skills(source_reader, folder / "skills")
    projects = (project / "memory" for project in source_reader.children(root / "projects"))
    for folder in (*([root] if (root / _INDEX).exists() else []), root / "memory", *projects):
        for path in source_reader.children(folder, ".md"):
            if path.name == _INDEX:
                source_reader.take(path, lambda file: _index(source_reader, file))
            elif path.name not in _INSTRUCTIONS:
                source_reader.take(path, lambda file: _topic(source_reader, file))


def _instructions(source_reader: SourceReader, path: Path) -> list[PlanEntry]:
    why = "It imports another file. Migrate that file by itself."
    return [
        replace(e, skip=why) if _IMPORT.fullmatch(e.text) else e for e in source_reader.facts(path)
    ]


def _index(source_reader: SourceReader, path: Path) -> list[PlanEntry]:
    topics: dict[str, str] = {}
    for topic in source_reader.children(path.parent, ".md"):
        if topic != path:
            with source_reader.reporting(topic):
                topics[topic.name] = source_reader.text(topic)
    pointers: list[int] = []
    facts = [
        fact for e in source_reader.facts(path) for fact in _beyond_pointers(e, topics, pointers)
    ]
    if pointers:
        lines = ", ".join(map(str, pointers))
        source_reader.leave(path, f"Line(s) {lines} only describe files that are read themselves.")
    return facts


def _beyond_pointers(
    whole: PlanEntry, topics: Mapping[str, str], pointers: list[int]
) -> Iterator[PlanEntry]:
    """A line that points to a missing file is all that is left of that memory."""
    for entry in blocks.opened(whole):
        link = _POINTER.match(entry.text)
        if not link or (topic := topics.get(Path(unquote(link["file"])).name)) is None:
            yield entry
            continue
        summary, _, below = entry.text[link.end() :].partition("\n")
        summary, title = summary.lstrip(" \u00a0:,—–-"), " ".join(link["title"].split())
        if adds_to(_POINTER.sub("", summary), f"{title}\n{topic}"):
            yield replace(entry, text=summary, heading=blocks.nested(entry.heading, title))
        else:
            pointers.append(entry.line)
        for block in blocks.split_blocks(f"# {title or link['file']}\n{dedent(below)}", entry.line):
            heading = blocks.nested(entry.heading, block.heading)
            child = replace(entry, text=block.text, line=block.line, heading=heading)
            yield from _beyond_pointers(child, topics, pointers)


def _topic(source_reader: SourceReader, path: Path) -> list[PlanEntry]:
    document = frontmatter.parse(source_reader.text(path))
    metadata = document.fields.get("metadata")
    kind = document.text("type") or (metadata.get("type") if isinstance(metadata, dict) else "")
    name = document.text("name", "title") or path.stem
    title = (
        name if " " in name else re.sub(rf"\A{re.escape(str(kind))}[-_]|[-_]", " ", name).strip()
    )
    entries = source_reader.facts(path, heading=title)
    description = document.text("description")
    if description and (not entries or has_other_data(description, f"{name}\n{document.body}")):
        entries = [
            PlanEntry(description, path, heading=title, day=source_reader.day_of(path)),
            *entries,
        ]
    return [replace(entry, about_user=kind in _ABOUT_THE_USER) for entry in entries]


def adds_to(summary: str, text: str) -> bool:
    """It has a figure or an address of its own, or states something mostly in other words."""
    if has_other_data(summary, text):
        return True
    said = content_terms(summary)
    if _DESCRIBES.match(fold(summary)) or 2 * len(set(said) - set(terms(text))) <= len(said):
        return False
    is_a_clause = len(said) >= _FEWEST_TERMS_OF_A_CLAUSE and "," not in summary
    return is_a_clause or states_a_fact(summary) or is_rule(summary)


def has_other_data(summary: str, text: str) -> bool:
    return bool(_data(summary) - _data(text))


def _data(text: str) -> set[str]:
    return {word for word in _DATUM.findall(fold(text)) if re.search(r"[\d@]|\.\w\w", word)}
