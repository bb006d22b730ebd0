"""The moves that `doctor --fix` makes, each within one operation of the change log."""

import json
import re
from dataclasses import replace
from itertools import count
from textwrap import dedent

from cloison.errors import BudgetError, ConflictError, InputError
from cloison.language import frontmatter
from cloison.language.markdown import WIKI, wikilinks
from cloison.language.outline import Fact
from cloison.memory.identity import IDENTITY_FILE
from cloison.ops import memory, notes, skills
from cloison.profile import Profile
from cloison.review_policy import Actor
from cloison.skills import Skill
from cloison.skills.skill import parse_skill
from cloison.storage.change import Change

AUTHOR = "doctor"
_ACTOR = Actor(AUTHOR, "owner")
_FACTS = "Facts"
_NO_SUBJECT = ("", "signposts", "memory", "user", "notes")
_POINTERS = re.compile(r"^([ \t]*cloison[-_]wiki[ \t]*:).*(?:\n[ \t]*- .*)*", re.MULTILINE)
_METADATA = re.compile(r"^metadata:[ \t]*\n(?=([ \t]+))", re.MULTILINE)


def demote_fact(profile: Profile, fact: Fact, *, user: bool) -> str:
    note = _subject(fact.section, _FACTS)
    path = memory.demote(profile.handles(), _ACTOR, fact.text, note, user=user).path
    return f"Moved the fact to {WIKI}{path}, and left a signpost."


def demote_document(profile: Profile, text: str, section: str, *, user: bool) -> str:
    file = profile.handles().memory.file(user=user)
    note = _new_note(profile, _subject(section, "Pasted document"), text)
    read = file.read()
    signposted = _replaced(read.text, text, f"- See [[{_link(note)}]].", file.name)
    memory.save(profile.handles(), _ACTOR, signposted, read.version, user=user)
    return f"Moved the document to {note.file}, and left a signpost."


def move_out_of_identity(profile: Profile, sentence: str) -> str:
    handles, bullet = profile.handles(), f"- {' '.join(sentence.split())}"
    if existing := handles.wiki.own(_FACTS):
        note = _applied(profile, notes.append(handles, _ACTOR, existing[0], bullet))
    else:
        note = _applied(profile, notes.create(handles, _ACTOR, _FACTS, bullet))
    read = handles.changes.read(IDENTITY_FILE)
    memory.save_identity(handles, _ACTOR, _without(read.text, sentence), read.version)
    file, moved = profile.handles().memory.memory, f"Moved the fact to {note.file}"
    if any(link.target == _link(note) for link in wikilinks(file.text())):
        return f"{moved}, which {file.name} points to."
    try:
        memory.add(handles, _ACTOR, f"See [[{_link(note)}]].", "Signposts")
    except BudgetError:
        return f"{moved}. {file.name} has no room for a signpost to it."
    return f"{moved}, with a signpost in {file.name}."


def move_table(profile: Profile, skill: Skill, file: str, table: str) -> str:
    note = _new_note(profile, f"{skill.name} data", dedent(table))
    link, indent = _link(note), table[: len(table) - len(table.lstrip())]
    handles = profile.handles()
    read = handles.changes.read(file)
    text = _replaced(read.text, table, f"{indent}See [[{link}]].", file)
    pointed = _with_pointer(text, skill, link) if file == skill.source else text
    skills.save(handles, _ACTOR, skill.source, pointed, read.version, file=file)
    return f"Moved the table to {note.file}, and left a pointer."


def _new_note(profile: Profile, title: str, text: str) -> Change:
    titles = (title if n == 1 else f"{title} {n}" for n in count(1))
    free = next(name for name in titles if not profile.handles().wiki.own(name))
    return _applied(profile, notes.create(profile.handles(), _ACTOR, free, text))


def _applied(profile: Profile, note: Change | None) -> Change:
    assert note
    if note.status == "proposed":
        profile.handles().changes.discard(note)
        raise InputError(f"{note.file} has another owner. Move the text by hand.")
    return note


def _replaced(text: str, old: str, new: str, file: str) -> str:
    if old not in text:
        raise ConflictError(f"{file} has changed since it was examined. Run `doctor` again.")
    return text.replace(old, new, 1)


def _without(text: str, sentence: str) -> str:
    """With its line, if nothing but a bullet is left on it."""
    before, _, after = _replaced(text, sentence, "\0", IDENTITY_FILE).partition("\0")
    head, newline, lead = before.rpartition("\n")
    rest, _, tail = after.partition("\n")
    if rest.strip():
        return before + after.lstrip(" ")
    if any(map(str.isalpha, lead)):
        return before.rstrip(" ") + after.lstrip(" ")
    return head + newline + tail


def _with_pointer(text: str, skill: Skill, note: str) -> str:
    """Frontmatter of a shape that this cannot extend is left alone: the link in the text serves."""
    head = text.removesuffix(body := frontmatter.parse(text).body)
    before = parse_skill(text.encode(), skill)
    value = json.dumps(", ".join([*before.wiki, note]), ensure_ascii=False)
    if _POINTERS.search(head):
        head = _POINTERS.sub(lambda m: f"{m[1]} {value}", head, 1)
    elif _METADATA.search(head):
        head = _METADATA.sub(lambda m: f"{m[0]}{m[1]}cloison-wiki: {value}\n", head, 1)
    elif "metadata" not in frontmatter.parse(text).fields:
        fields, _, closing = head.rstrip("\n").rpartition("\n")
        head = f"{fields}\nmetadata:\n  cloison-wiki: {value}\n{closing}\n"
    after = parse_skill((head + body).encode(), skill)
    return head + body if after == replace(before, wiki=(*before.wiki, note)) else text


def _subject(section: str, otherwise: str) -> str:
    return otherwise if section.casefold() in _NO_SUBJECT else section


def _link(note: Change) -> str:
    return note.file.removeprefix(WIKI).removesuffix(".md")
