"""The text of a SKILL.md, from a procedure."""

import re
from collections.abc import Sequence
from textwrap import dedent, indent

from cloison.levels.skills.skill import slug
from cloison.records.conversations.lines import digest
from cloison.search.analysis import content_terms
from cloison.text import frontmatter
from cloison.text.patterns import LazyPattern, unaccented, word_set
from cloison.text.tokens import shorten
from cloison.text.validation import refuse_new_secrets, require_text
from cloison.upkeep.teaching.procedure import LONGEST_TASK, Procedure, procedure_in, task_of

_WORDS_IN_A_NAME = 4
_LONGEST_DESCRIPTION = 300
_OF_NO_TASK = word_set("whenever time every chaque fois lorsque ask asks demande please always")
_PLACEHOLDER = LazyPattern(r"(?: \ (?:on|at|to|sur|à) )? \ ? \{[\w-]+\ [A-Z]+\}")
_STEPS = LazyPattern(r"(?m) (?: ^\d+[.)]\ .* (?:\n+[ \t]+\S.*)* (?:\n+(?=\d+[.)]\ ))? ){2,}")


def skill_text(procedure: str, *, notes: Sequence[str] = ()) -> tuple[str, str]:
    """A name, and a SKILL.md that holds the text whole. `notes` are those that it points to."""
    refuse_new_secrets("", require_text(procedure, "The procedure"))
    found = procedure_in(procedure)
    task = (found and found.task) or shorten(task_of(procedure), LONGEST_TASK)
    name = name_of(task)
    return name, _document(name, f"{_sentence(task)}.", procedure.strip(), notes)


def drafted(procedure: Procedure, notes: Sequence[str]) -> str:
    """A procedure that was given no task is described by its steps."""
    description = _sentence(procedure.task or ", ".join(procedure.steps))
    body = _paragraphs(_numbered(procedure), procedure.after, _pointer(notes))
    return _document(name_for(procedure), f"{description}.", body, notes)


def revised(current: str, procedure: Procedure, notes: Sequence[str]) -> str:
    """A skill with these steps in the place of its own. The rest of it stays."""
    steps, body = _numbered(procedure), frontmatter.parse(current).body
    head = current.removesuffix(body)
    body, found = _STEPS.compiled.subn(lambda _: steps, body, count=1)
    more = [part for part in (procedure.after, _pointer(notes)) if part not in body]
    if more or not found:
        body = _paragraphs(body.rstrip("\n"), "" if found else steps, *more) + "\n"
    return head + body


def name_for(procedure: Procedure) -> str:
    return name_of(procedure.task or procedure.steps[0])


def name_of(task: str) -> str:
    """The format allows only a to z, digits and hyphens."""
    spoken = re.findall(r"[^\W_]+", unaccented(_PLACEHOLDER.sub("", task)).lower())
    telling = set(content_terms(task))
    kept = [w for w in spoken if w not in _OF_NO_TASK and telling.intersection(content_terms(w))]
    name = slug(" ".join(kept[:_WORDS_IN_A_NAME]))
    return name if name and name.isascii() else f"procedure-{digest(task)[:6]}"


def _document(name: str, description: str, body: str, notes: Sequence[str]) -> str:
    metadata = {"cloison-origin": "learned"} | ({"cloison-wiki": ", ".join(notes)} if notes else {})
    head = frontmatter.render({"name": name, "description": description, "metadata": metadata})
    return f"{head}\n{body}\n"


def _sentence(text: str) -> str:
    line = shorten(" ".join(_PLACEHOLDER.sub("", text).split()), _LONGEST_DESCRIPTION).rstrip(".")
    return line[:1].upper() + line[1:]


def _numbered(procedure: Procedure) -> str:
    items = []
    for number, step in enumerate(procedure.steps, 1):
        first, _, rest = step.partition("\n")
        items.append(f"{number}. {first}\n{indent(dedent(rest), '   ')}".rstrip())
    return "\n".join(items)


def _pointer(notes: Sequence[str]) -> str:
    return "".join(f"Read the values in braces from the note [[{note}]]." for note in notes)


def _paragraphs(*parts: str) -> str:
    return "\n\n".join(filter(None, parts))
