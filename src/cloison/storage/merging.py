"""Carry a change over to a file that has been edited since, as an undo or a proposal needs."""

from collections.abc import Sequence
from difflib import SequenceMatcher
from itertools import pairwise, takewhile

from cloison.errors import ConflictError
from cloison.language.outline import Outline
from cloison.storage.change import Change
from cloison.storage.decoding import decode

_Hunk = tuple[int, int, tuple[str, ...]]


def same_edit(one: Change, other: Change) -> bool:
    if (one.old, one.new) == (other.old, other.new):
        return True
    return any(one.lines()) and one.lines() == other.lines()


def was_made(change: Change, data: bytes | None) -> bool | None:
    """Whether a file, which may have been edited since, shows the change. None if in doubt."""
    if data in (change.old, change.new):
        return data == change.new
    removed, added = change.lines()
    gone, come = map(set, change.between(change.old, data).lines())
    shown = {line in gone for line in removed} | {line in come for line in added}
    return shown.pop() if len(shown) == 1 else None


def rebased(change: Change, data: bytes | None) -> Change:
    """The same change, made to the file as it is now."""
    if data == change.old:
        return change
    old, current, new = (decode(v or b"", change.file) for v in (change.old, data, change.new))
    base = _shared_head(current.text, new.text) if change.old is None else old.text
    wanted = _title_of_a_list(old.text) if change.new is None else new.text
    merged = None if data is None or base is None else merge(base, current.text, wanted)
    if merged is None or _strands(current.text, merged, old.text):
        raise ConflictError(
            f"The same lines of {change.file} have changed again since, so it was left as it is. "
            "Undo the later change first, or edit the file.",
            current=current.text,
            draft=new.text,
        )
    return change.between(data, current.encode(merged))


def _strands(current: str, merged: str, old: str) -> bool:
    """Whether a heading goes, and leaves a fact that was added since under the one above."""
    before, after = Outline(current), Outline(merged)
    if len(after.headings) >= len(before.headings):
        return False
    since = {fact.text for fact in before.facts} - {fact.text for fact in Outline(old).facts}
    placed = {(fact.section, fact.text) for fact in before.facts}
    return any(f.text in since and (f.section, f.text) not in placed for f in after.facts)


def _shared_head(current: str, new: str) -> str | None:
    """Two writes that each make a file can be joined if they differ by the items of a list."""
    lines = new.split("\n")
    pairs = zip(current.split("\n"), lines, strict=False)
    head = [line for line, _ in takewhile(lambda pair: pair[0] == pair[1], pairs)]
    return "\n".join([*head, ""]) if _is_list(lines[len(head) :]) or not current else None


def _title_of_a_list(text: str) -> str:
    """Undoing the write that began a list leaves its title to the items that were added since."""
    title, _, items = text.partition("\n\n")
    return f"{title}\n\n" if title.startswith("# ") and _is_list(items.split("\n")) else ""


def _is_list(lines: list[str]) -> bool:
    return all(line.startswith(("- ", "  ")) for line in lines if line)


def merge(base: str, ours: str, theirs: str) -> str | None:
    """`base` with both edits applied, or None if they touch the same lines."""
    lines = base.split("\n")
    both = dict.fromkeys([*_hunks(lines, ours), *_hunks(lines, theirs)])
    hunks = sorted(both, key=lambda hunk: hunk[:2])
    if any(second[0] < first[1] for first, second in pairwise(hunks)):
        return None
    for start, end, replacement in reversed(hunks):
        lines[start:end] = replacement
    return "\n".join(lines)


def _hunks(base: Sequence[str], text: str) -> list[_Hunk]:
    lines = text.split("\n")
    return [
        (start, end, tuple(lines[first:last]))
        for kind, start, end, first, last in SequenceMatcher(None, base, lines).get_opcodes()
        if kind != "equal"
    ]
