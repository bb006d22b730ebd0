"""A SKILL.md as people write it. Only a description is required."""

from collections.abc import Mapping
from dataclasses import replace

from cloison.errors import InputError
from cloison.files.decoding import decode
from cloison.levels.skills.skill import Skill, slug
from cloison.text import frontmatter
from cloison.text.frontmatter import Document, Value
from cloison.text.tokens import shorten
from cloison.text.validation import require_text

MAX_DESCRIPTION_CHARACTERS = 4096
"""Four times what the format allows."""

_NO_FRONTMATTER = (
    "There is no frontmatter. Start the file with a `---` line, `name:` and `description:` lines, "
    "and another `---` line."
)
_NO_DESCRIPTION = (
    "There is no description, so no message could load it. "
    "Add a `description:` line that says what the skill does and when to use it."
)


def read(data: bytes, placed: Skill) -> Skill:
    """`placed` holds what the file's place says of the skill. The file has the last word."""
    document = frontmatter.parse(decode(data, placed.source).text)
    description = _description(document, placed.source)
    metadata = _section(document.fields.get("metadata"))
    triggers = _declared("cloison-triggers", metadata, document) + document.texts("triggers")
    learned = placed.origin == "profile" and metadata.text("cloison-origin") == "learned"
    return replace(
        placed,
        name=slug(document.text("name")) or placed.name,
        category=_category(document, metadata) or placed.category,
        origin="learned" if learned else placed.origin,
        reason=" ".join(_notes(document, description)),
        description=shorten(description, MAX_DESCRIPTION_CHARACTERS),
        body=document.body.strip(),
        triggers=tuple(
            dict.fromkeys(t.strip() for t in ";".join(triggers).split(";") if t.strip())
        ),
        by_name_only=document.flag("disable-model-invocation"),
        wiki=tuple(note.strip("[]") for note in _declared("cloison-wiki", metadata, document)),
        banks=tuple(" ".join(_declared("cloison-banks", metadata, document)).split()),
        stores=_declared("cloison-stores", metadata, document),
    )


def _description(document: Document, source: str) -> str:
    if not document.fields:
        raise InputError(f"{source}:1: {document.problem or _NO_FRONTMATTER}")
    # To YAML, a description in square brackets or in bullets is a list.
    written = document.text("description") or ", ".join(document.texts("description"))
    if not written:
        raise InputError(f"{source}:1: {_NO_DESCRIPTION}")
    return require_text(" ".join(written.split()), f"{source}:1: The description")


def _section(value: Value | None) -> Document:
    fields = value if isinstance(value, Mapping) else {}
    return Document({key.lower().replace("_", "-"): item for key, item in fields.items()})


def _declared(key: str, metadata: Document, document: Document) -> tuple[str, ...]:
    """A key that lost its indentation still counts."""
    return metadata.texts(key) or document.texts(key)


def _category(document: Document, metadata: Document) -> str:
    places = (metadata, document, _section(metadata.fields.get("hermes")))
    return next(filter(None, (slug(p.text("cloison-category", "category")) for p in places)), "")


def _notes(document: Document, description: str) -> list[str]:
    notes = [document.problem] if document.problem else []
    if len(description) > MAX_DESCRIPTION_CHARACTERS:
        notes.append(
            f"The description is truncated from {len(description):,} to "
            f"{MAX_DESCRIPTION_CHARACTERS:,} characters. Move the rest to the instructions."
        )
    if document.text("metadata"):
        notes.append(
            "`metadata` is not a valid YAML mapping, so its triggers and pointers are not used. "
            "Write one indented `key: value` a line, with the values in quotes."
        )
    return notes
