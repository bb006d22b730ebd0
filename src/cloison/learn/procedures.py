"""Finds the steps of a procedure in a message, and words them as a SKILL.md without their data."""

import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from textwrap import dedent, indent

from cloison.conversations.progress import digest
from cloison.language import frontmatter
from cloison.language.detectors import DETECTORS
from cloison.language.patterns import LazyPattern, unaccented, word_set
from cloison.language.tokens import shorten
from cloison.language.validation import refuse_new_secrets, require_text
from cloison.search.terms import content_terms
from cloison.skills.skill import slug

LONGEST_MESSAGE = 6000
"""Beyond this it is a pasted document, whose steps are someone else's."""
LONGEST_TASK = 120
FEWEST_STEPS = 2
SAME_STEPS_FROM = 0.7
"""The share of their words that two tellings of one procedure have in common."""

_NUMBER = LazyPattern(r"(?i) (?<!\S) (?:(?:step|étape)\ )? (\d\d?) (?:[.)] | (?<=[pe]\ \d)\ ?:) \s")
_BULLET = LazyPattern(r"(?m) ^[-*•]\ +")
_FIRST = LazyPattern(r"""(?i) (?: ^ | (?<=[,:.;]\s) | (?<=\n) ) (?: (?:i|we|you|je|on|tu)\s )?
    (?: (?:[\w'’]+\s){0,3}? d['’]abord | first | start\ by | commence[sz]?\ par ) \b""")
_NEXT = LazyPattern(r"""(?i) (?: [,;] | (?<=\.) | \n | (?=\ (?:puis|et\ ensuite|and\ then)\b) )
    \s* (?:(?:and|et)\ )?
    (?: then | next(?=,) | after\ that | finally | lastly | puis | ensuite | après\ ça | enfin ) \b
    ,? \s*""")
_OPENING_WORD = LazyPattern(r"(?i) ^ (?: first | (?:tout\s)? d['’]abord ) ,? \s*")
_TEACHING = LazyPattern(r"""(?i) (?: ^ | (?<=[.!?:,]\s) | (?<=\n) ) (?:
      (?: here(?:['’]s|\ is) | this\ is | remember ) \ how \ (?:i|we|to|you) \ (.+)
    | (?: voi(?:ci|là) | retiens ) \ comment \ (?: je\ | j['’] | on\ | nous\ | tu\ )? (.+)
    | (?: here(?:['’]s|\ is|\ are)\ | voici\ )? (?: (?:my|our|the|ma|notre|la|les)\ )?
      (?: proc[eé]dure | process | routine | checklist | steps | marche\ à\ suivre | étapes )
      \ (?: for\ | to\ | pour\ | de\ | d['’] ) (.+)
    | ( (?: whenever | (?:every|each|any)\ time | when
          | (?:à\ )?chaque\ fois | quand | lorsqu\w* | dès\ qu\w* ) \b .+ )
    | (?: in\ order\ to | how\ to | to ) \ (.+)
    | pour \ ( (?:(?:me|se|bien)\ )? (?!votre|notre) \w+(?:er|ir|re) \b .* )
)""")
_ASIDE = LazyPattern(r"""(?i) \s* (?: , | :(?!\d) | \.(?!\w) | \ (?:is|are|est|sont)\W*$ ) .* $""")
_NARRATION = LazyPattern(r"""(?i) \b (?:
      (?:i|we)\ (?:first\ )? (?: \w+[^e\W]ed | was | were | had | got | did | went | ran | came )
    | j['’](?:ai|avais|étais) | nous\ avons | yesterday | hier ) \b""")
_ABOUT_THE_TALK = LazyPattern(r"""(?i) (?: sum\ up | summari[sz]e | recap | clarify | answer\ your
    | be\ (?:clear|honest|fair) | résumer | récapituler | être\ \w+ | répondre\ à\ (?:ta|votre) )
    (?: \W*$ | \ question )""")
_HANDED_OVER = LazyPattern(r"""(?i) \A\W* (?: (?:please|can\ you|peux-tu)\ )?
    (?: summari[sz]e | translate | proofread | explain | r[ée]sume[rz]? | tradui\w+ | reli[sr]\w*
      | explique[rz]? ) \b | \b(?:this|cette?|ce)\ (?:page|article|e?-?mail|texte?|doc\w*)\b""")


_WORDS_IN_A_NAME = 4
_LONGEST_DESCRIPTION = 300
_OF_NO_TASK = word_set("whenever time every chaque fois lorsque ask asks demande please always")
_PLACEHOLDER = LazyPattern(r"(?: \ (?:on|at|to|sur|à) )? \ ? \{[\w-]+\ [A-Z]+\}")
_STEPS = LazyPattern(r"(?m) (?: ^\d+[.)]\ .* (?:\n+[ \t]+\S.*)* (?:\n+(?=\d+[.)]\ ))? ){2,}")


_TABLE = LazyPattern(r"(?m) (?: ^[ \t]*\|.*\|[ \t]*(?:\n|\Z) ){2,}")
_NUMBERED_HOST = LazyPattern(r"""(?<![\w./-]) (?!(?:utf|sha|iso|top|covid|gpt|x86)-)
    [a-z]{2,}-\d{2,3} (?![\w/-]|\.\w)""")


@dataclass(frozen=True)
class Procedure:
    task: str
    """What the user said that it is for. Empty if they only gave the steps."""
    steps: tuple[str, ...]
    after: str
    """What follows the last step: a caution, a table."""
    taught: bool
    """Whether it is given as the way to do the task, and not as a request for this once."""

    def is_like(self, other: "Procedure") -> bool:
        mine, theirs = (set(content_terms(" ".join(p.steps))) for p in (self, other))
        return len(mine & theirs) >= SAME_STEPS_FROM * len(mine | theirs) > 0


def procedure_in(message: str) -> Procedure | None:
    text = unicodedata.normalize("NFC", message).replace("\r\n", "\n").strip()
    if len(text) > LONGEST_MESSAGE:
        return None
    parts = _numbered(text) or _BULLET.compiled.split(text)
    if len(parts) <= FEWEST_STEPS:
        parts = _in_sequence(text)
    if len(parts) <= FEWEST_STEPS:
        return None
    lead, *steps = (part.strip() for part in parts)
    steps[-1], after = _last_step(steps[-1])
    if not all(steps) or "?" in lead or any(said.endswith("?") for said in (*steps, after)):
        return None
    task, taught = _task(lead)
    if _HANDED_OVER.search(lead) or _NARRATION.search(task) or _NARRATION.match(steps[0]):
        return None
    return Procedure(task, tuple(step.rstrip(" ,;") for step in steps), after, taught)


def task_of(text: str) -> str:
    """What a procedure with no steps to tell apart is for, as far as its first line says."""
    first_line = text.strip().partition("\n")[0].strip("#*-> ")
    return _task(first_line)[0] or first_line


def _numbered(text: str) -> list[str]:
    """What leads in, then each step. A number that is out of turn belongs to its step."""
    parts, start = list[str](), 0
    for found in _NUMBER.finditer(text):
        if int(found[1]) == len(parts) + 1:
            parts.append(text[start : found.start()])
            start = found.end()
    return [*parts, text[start:]] if len(parts) >= FEWEST_STEPS else []


def _in_sequence(text: str) -> list[str]:
    opening, *later = _NEXT.compiled.split(text)
    if first := _FIRST.search(opening):
        start = first.start()
    else:
        mark = re.search(r":\s", opening) or (_TEACHING.match(opening) and re.search(", ", opening))
        start = mark.end() if mark else 0
    return [opening[:start], _OPENING_WORD.sub("", opening[start:].strip()), *later]


def _last_step(text: str) -> tuple[str, str]:
    """It ends with its line, unless the next is indented or opens a block of code."""
    end = re.search(r"\n(?![ \t]|\n[ \t])", re.sub(r"(?s)\n```.*?```", _blanked, text))
    return (text[: end.start()].strip(), text[end.end() :].strip()) if end else (text, "")


def _blanked(match: re.Match[str]) -> str:
    return " " * len(match[0])


def _task(lead: str) -> tuple[str, bool]:
    found = _TEACHING.search(lead)
    said = next(filter(None, found.groups())) if found else lead.rpartition("\n")[2]
    task = _ASIDE.sub("", said).strip("#*_ ")
    if len(task) > LONGEST_TASK or not content_terms(task) or _ABOUT_THE_TALK.match(task):
        return "", False
    return task, bool(found)


def skill_text(procedure: str, *, notes: Sequence[str] = (), name: str = "") -> tuple[str, str]:
    """A name, and a SKILL.md that holds the text whole. `notes` are those that it points to."""
    refuse_new_secrets("", require_text(procedure, "The procedure"))
    found = procedure_in(procedure)
    task = (found and found.task) or shorten(task_of(procedure), LONGEST_TASK)
    name = name or name_of(task)
    return name, _document(name, f"{_sentence(task)}.", procedure.strip(), notes)


def drafted(procedure: Procedure, notes: Sequence[str]) -> str:
    """A procedure that was given no task is described by its steps."""
    description = _sentence(procedure.task or ", ".join(procedure.steps))
    body = _paragraphs(_numbered_steps(procedure), procedure.after, _pointer(notes))
    return _document(name_for(procedure), f"{description}.", body, notes)


def revised(current: str, procedure: Procedure, notes: Sequence[str]) -> str:
    """A skill with these steps in the place of its own. The rest of it stays."""
    steps, body = _numbered_steps(procedure), frontmatter.parse(current).body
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


def _numbered_steps(procedure: Procedure) -> str:
    items = []
    for number, step in enumerate(procedure.steps, 1):
        first, _, rest = step.partition("\n")
        items.append(f"{number}. {first}\n{indent(dedent(rest), '   ')}".rstrip())
    return "\n".join(items)


def _pointer(notes: Sequence[str]) -> str:
    return "".join(f"Read the values in braces from the note [[{note}]]." for note in notes)


def _paragraphs(*parts: str) -> str:
    return "\n\n".join(filter(None, parts))


def _numbered_host(text: str) -> str | None:
    return next(iter(_NUMBERED_HOST.findall(text)), None)


# A host with its port before the bare address, so that no port is left behind.
_FINDERS: tuple[tuple[str, Callable[[str], str | None]], ...] = (
    ("e-mail", DETECTORS["email"]),
    ("host", DETECTORS["host_port"]),
    ("host", DETECTORS["ip_address"]),
    ("host", _numbered_host),
    ("MAC", DETECTORS["mac_address"]),
    ("IBAN", DETECTORS["iban"]),
    ("amount", DETECTORS["money"]),
    ("phone", DETECTORS["phone"]),
    ("address", DETECTORS["postal_address"]),
)


def separated(procedure: Procedure) -> tuple[Procedure, str]:
    """The procedure with `{host A}` for each value, and the text of the note that holds them."""
    values = _Values()
    steps = tuple(map(values.taken_from, procedure.steps))
    task, after = values.taken_from(procedure.task), values.taken_from(procedure.after)
    return replace(procedure, task=task, steps=steps, after=after), values.note()


class _Values:
    def __init__(self) -> None:
        self._labels: dict[str, str] = {}
        self._counts: Counter[str] = Counter()

    def taken_from(self, text: str) -> str:
        text = _TABLE.compiled.sub(lambda table: self._label("table", table[0]) + "\n", text)
        for kind, find in _FINDERS:
            while value := find(text):
                whole = re.compile(rf"(?<!\d){re.escape(value)}(?!\d)")
                text, count = whole.subn(self._label(kind, value), text)
                text = text if count else text.replace(value, self._label(kind, value))
        return text.strip()

    def note(self) -> str:
        lines = [f"- {label}: {v}" for v, label in self._labels.items() if "\n" not in v]
        tables = [f"{label}:\n\n{v.strip()}" for v, label in self._labels.items() if "\n" in v]
        return "\n\n".join(filter(None, ["\n".join(lines), *tables]))

    def _label(self, kind: str, value: str) -> str:
        """Lettered, since "host 1" and "host 2" would read as two values of one key."""
        if value not in self._labels:
            rounds, letter = divmod(self._counts[kind], 26)
            self._labels[value] = f"{{{kind} {chr(ord('A') + letter) * (rounds + 1)}}}"
            self._counts[kind] += 1
        return self._labels[value]
