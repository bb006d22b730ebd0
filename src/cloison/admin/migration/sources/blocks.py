"""A memory file cut into entries: facts stay apart, and what only makes sense whole stays whole."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import takewhile
from textwrap import dedent

from cloison.admin.migration.entries import PlanEntry
from cloison.language.outline import Fact, Heading, Outline
from cloison.language.secrets import find_secrets
from cloison.ops.promote import states_a_fact
from cloison.placement.level import (
    RESIDENT,
    SIGNS_OF_AN_EPISODE,
    SKILL,
    choose_level,
    episode_signs,
    is_order,
    is_rule,
)
from cloison.search.terms import function_words, words
from cloison.search.themes import read

HEADING_SEPARATOR = " › "
_SHORTEST_WRAPPED_LINE = 55
_LONGEST_SENTENCE_LINES = 4
_LONGEST_LABEL_WORDS = 4
LONGEST_BARE_WORDS = 2
"""Of a value or an item, which says nothing without its label."""
_MOST_UNANNOUNCED_STEPS = 20
_MOST_BLOCKS_OF_A_STEP = 3
_SENTENCE_END = re.compile(r"[.!?…。][\s\"'»”)*_`]*\Z")
_UNDERLINED = re.compile(
    r"(?:\A|(?<=\n\n))([^\W_][^\n]{0,60}(?<![.!?]))\n(={3,}|-{3,})[ \t]*$", re.MULTILINE
)
_SEPARATOR = re.compile(r"^[ \t]*§[ \t]*$", re.MULTILINE)
_OPENS_A_LIST = re.compile(r"\s*(?:#{1,6}|[-*+•])\s")
_BOLD_LINE = re.compile(r"(?:\*\*[^*\n]+\*\*|__[^_\n]+__)\s?:?")
_NO_TITLE = re.compile(r"[\n\[|]|://|```|~~~")
_SAYS_HOW = re.compile(r" (?:since|in|to|at|on|with|from|depuis|en|à|aux?|avec|chez) ")
"""As "Married in 2015" does, which is a fact."""
_NAMED_STEP = re.compile(r"\W*(?:step|[ée]tape|phase|stage)\s*(\d{1,2})\b", re.IGNORECASE)
_LONGEST_NAMED_STEP = 12
_STEP_LABEL = re.compile(r"\A(?:\*\*[^*\n]+\*\*|[^\s:]+(?: [^\s:]+){,2} ?:)[\s:.–—-]*")
_EXPLANATION = re.compile(r"\*\*(?:why|how to apply|pourquoi)\b", re.IGNORECASE)


_DEEPEST_HEADING = 10


@dataclass(frozen=True)
class TextBlock:
    text: str
    line: int
    heading: str = ""
    """Every heading above it, from the top down."""


def nested(*headings: str) -> str:
    return HEADING_SEPARATOR.join(filter(None, headings))


def title_of(line: str) -> str:
    return line.strip("*_: \u00a0\u202f")


def is_title(line: str) -> bool:
    """A few words that name something, and neither state nor ask anything."""
    title = title_of(line)
    said = title.split()
    if not 0 < len(said) <= _LONGEST_LABEL_WORDS or _NO_TITLE.search(title):
        return False
    if _SENTENCE_END.search(title) or episode_signs(title) >= SIGNS_OF_AN_EPISODE:
        return False
    if not line.rstrip("*_").endswith(":") and _SAYS_HOW.search(title):
        return False
    instructs = is_rule(title) or (is_order(title) and said[-1].islower())
    return len(said) == 1 or not (instructs or states_a_fact(title.replace("*", "")))


def split_blocks(text: str, first_line: int = 1) -> Iterator[TextBlock]:
    """Between `§` lines, a text is one entry unless it is itself a list."""
    parts, above = _SEPARATOR.split(text), dict[int, str]()
    for part in parts:
        if len(parts) == 1 or _OPENS_A_LIST.match(part):
            yield from _Reader(part, first_line, above, len(parts) == 1).blocks()
        elif part.strip():
            blank = part[: len(part) - len(part.lstrip())].count("\n")
            yield TextBlock(part.strip(), first_line + blank, nested(*above.values()))
        first_line += part.count("\n")


@dataclass(frozen=True)
class _Label:
    """A line such as "Clients:" or "**Orvanne**", which is a heading in all but form."""

    title: str
    place: int
    is_bold: bool

    @classmethod
    def at(cls, facts: Sequence[Fact], place: int) -> "_Label":
        text = facts[place].text
        return cls(title_of(text), place, bool(_BOLD_LINE.fullmatch(text)))

    def heads(self, facts: Sequence[Fact], place: int) -> bool:
        """A blank line ends it, unless a list goes on or it is set apart as a heading is."""
        if place == len(facts) or _touch(facts[place - 1], facts[place]):
            return True
        is_set_apart = self.is_bold and not _touch(facts[self.place], facts[self.place + 1])
        return is_set_apart or bool(facts[place - 1].marker and facts[place].marker)

    def is_above(self, later: "_Label") -> bool:
        return later.place == self.place + 1 or (self.is_bold and not later.is_bold)


class _Reader:
    def __init__(self, text: str, first_line: int, above: dict[int, str], is_whole: bool) -> None:
        text = _UNDERLINED.sub(lambda m: f"{'#' if '=' in m[2] else '##'} {m[1]}\n", text)
        self._lines = text.split("\n")
        self._outline = Outline(text)
        self._first_line = first_line
        self._above = above
        self._is_whole = is_whole

    def blocks(self) -> Iterator[TextBlock]:
        sections: dict[int | None, list[Fact]] = {}
        for fact in self._outline.facts:
            sections.setdefault(fact.heading.line if fact.heading else None, []).append(fact)
        yield from self._section(sections.get(None, []))
        headings = self._outline.headings
        depths = [self._lines[heading.line].split()[0].count("#") for heading in headings]
        taken_until = 0
        for at, (heading, depth) in enumerate(zip(headings, depths, strict=True)):
            if heading.line < taken_until:
                continue
            for deeper in [d for d in self._above if d >= depth]:
                del self._above[deeper]
            if _step_number(heading.title) == 1:
                taken_until = self._end_of_step_sections(headings[at:], depths[at:])
                text = "\n".join(self._lines[heading.line : taken_until]).strip()
                yield TextBlock(
                    text, self._first_line + heading.line, nested(*self._above.values())
                )
                continue
            next_depth = depths[at + 1] if at + 1 < len(depths) else 0
            title, facts = heading.title.rstrip("# ") or heading.title, sections.get(heading.line)
            heads_nothing = not facts and next_depth <= depth and self._is_whole
            if heads_nothing and depth > 1 and len(title.split()) > _LONGEST_LABEL_WORDS:
                above = nested(*self._above.values())
                yield TextBlock(title, self._first_line + heading.line, above)
            self._above[depth] = title
            yield from self._section(facts or [])

    def _end_of_step_sections(self, headings: Sequence[Heading], depths: Sequence[int]) -> int:
        """Return the line where "Step 1" and the steps after it end."""
        for heading, depth in zip(headings[1:], depths[1:], strict=True):
            if depth < depths[0] or (depth == depths[0] and _step_number(heading.title) < 2):
                return heading.line
        return len(self._lines)

    def _section(self, facts: Sequence[Fact]) -> Iterator[TextBlock]:
        start, labels = 0, list[_Label]()
        while start < len(facts):
            first, stop = facts[start], start + 1
            if _is_label(*facts[start : start + 3]) and not _step_number(first.text):
                new = _Label.at(facts, start)
                labels = [*(label for label in labels if label.is_above(new)), new]
            else:
                heading = nested(*self._above.values(), *(label.title for label in labels))
                stop = self._end(facts, start, is_titled=bool(heading))
                line = self._first_line + first.lines.start
                yield TextBlock(self._text(facts[start:stop]), line, heading)
                labels = [label for label in labels if label.heads(facts, stop)]
            start = stop

    def _end(self, facts: Sequence[Fact], start: int, *, is_titled: bool) -> int:
        stop = start + 1
        if is_titled and _is_step(facts[start]) and self._is_a_procedure(facts, start):
            stop = _end_of_list(facts, start)
        elif _step_number(facts[start].text) == 1:
            stop = _end_of_named_steps(facts, start)
        while stop < len(facts):
            last, following = facts[stop - 1], facts[stop]
            if _opens_a_list(last, following):
                stop = _end_of_list(facts, stop)
            elif _opens_plain_lines(last, following):
                stop = _end_of_paragraph(facts, stop)
            elif _announces(last) and _step_number(following.text) == 1:
                stop = _end_of_named_steps(facts, stop)
            elif _continues(last, following) or _is_wrapped(facts, stop):
                stop += 1
            elif _is_a_field(*facts[stop - 1 : stop + 2]):
                return stop + 1
            else:
                break
        return stop

    def _is_a_procedure(self, facts: Sequence[Fact], start: int) -> bool:
        """People number plain facts too. Steps come under a title, and read as orders."""
        if int(facts[start].marker.strip(" \t\u00a0.)")) > 1:
            return False
        ahead = facts[start : start + _MOST_UNANNOUNCED_STEPS * _MOST_BLOCKS_OF_A_STEP]
        steps = [fact.text for fact in ahead[: _end_of_list(ahead, 0)] if fact.marker]
        orders = sum(is_order(step) or is_order(_STEP_LABEL.sub("", step)) for step in steps)
        are_labelled = len(steps) > 2 and all(_STEP_LABEL.match(step) for step in steps)
        are_steps = orders >= len(steps) / 2 or (are_labelled and orders > 0)
        return len(steps) <= _MOST_UNANNOUNCED_STEPS and are_steps

    def _text(self, facts: Sequence[Fact]) -> str:
        first, last = facts[0], facts[-1]
        if first is last and not _is_code(first):
            return first.text
        written = "\n".join(self._lines[first.lines.start : last.lines.stop])
        is_listed = _is_step(first) or _step_number(first.text)
        return (written if is_listed else written.removeprefix(first.marker)).strip()


def _is_step(fact: Fact) -> bool:
    return fact.marker.strip()[:1].isdigit()


def _step_number(text: str) -> int:
    """Return the number of "Step 2: …", or 0."""
    return int(found[1]) if (found := _NAMED_STEP.match(text)) else 0


def _end_of_named_steps(facts: Sequence[Fact], start: int) -> int:
    """What stands between two steps belongs to the first, and what touches the last to it."""
    last = start
    for place in range(start + 1, len(facts)):
        if (number := _step_number(facts[place].text)) == 1 or place - last > _LONGEST_NAMED_STEP:
            break
        last = place if number else last
    return last + 1 if facts[last].marker else _end_of_paragraph(facts, last)


def _end_of_paragraph(facts: Sequence[Fact], start: int) -> int:
    stop = start + 1
    while stop < len(facts) and _touch(facts[stop - 1], facts[stop]):
        if facts[stop].marker or _looks_like_a_label(facts[stop]):
            break
        stop += 1
    return stop


def _opens_plain_lines(fact: Fact, following: Fact) -> bool:
    """As "Never do any of these in production:" does, which is too long for a label."""
    is_plain = not (fact.marker or following.marker or _looks_like_a_label(following))
    is_sentence = _announces(fact) and not is_title(fact.text)
    return is_plain and is_sentence and _touch(fact, following) and not _is_row(following)


def _is_code(fact: Fact) -> bool:
    return not fact.marker and fact.text.startswith(("```", "~~~"))


def _is_row(fact: Fact) -> bool:
    return not fact.marker and fact.text.count("|") >= 2


def _touch(fact: Fact, following: Fact) -> bool:
    return fact.lines.stop == following.lines.start


def _announces(fact: Fact) -> bool:
    return fact.text.rstrip("*_").endswith(":")


def _opens_a_list(fact: Fact, following: Fact) -> bool:
    is_below = not fact.marker or (_is_step(following) and not _is_step(fact))
    return _announces(fact) and bool(following.marker) and is_below


def _looks_like_a_label(fact: Fact) -> bool:
    return not fact.marker and (_announces(fact) or bool(_BOLD_LINE.fullmatch(fact.text)))


def _is_label(fact: Fact, following: Fact | None = None, third: Fact | None = None) -> bool:
    if not following or not _looks_like_a_label(fact) or _EXPLANATION.match(fact.text):
        return False
    if following.marker:
        is_short = len(fact.text.rstrip(":").split()) <= _LONGEST_LABEL_WORDS
        return is_short and not (_is_step(following) and _announces(fact))
    if _looks_like_a_label(following) and (not third or _looks_like_a_label(third)):
        return False
    is_one_entry = _continues(fact, following) or _is_a_field(fact, following, third)
    return not is_one_entry and is_title(fact.text)


def _is_a_field(key: Fact, value: Fact, third: Fact | None = None) -> bool:
    """ "Time zone:", then "Europe/Paris" and no more."""
    if key.marker or value.marker or not _announces(key) or _looks_like_a_label(value):
        return False
    is_alone = not third or not _touch(value, third) or _looks_like_a_label(third)
    return is_alone and _touch(key, value) and len(value.text.split()) <= LONGEST_BARE_WORDS


def _end_of_list(facts: Sequence[Fact], start: int) -> int:
    numbered, stop = _is_step(facts[start]), start + 1
    while stop < len(facts):
        fact = facts[stop]
        restarts = fact.marker.strip() in ("1.", "1)") and facts[stop - 1].marker != fact.marker
        if not (_is_code(fact) or (fact.marker and _is_step(fact) == numbered and not restarts)):
            break
        stop += 1
    return stop


def _continues(last: Fact, following: Fact) -> bool:
    if _is_row(last) and _is_row(following):
        return _touch(last, following)
    is_announced = _announces(last) and (_is_code(following) or _is_row(following))
    return is_announced or bool(_EXPLANATION.match(following.text))


def _is_wrapped(facts: Sequence[Fact], place: int) -> bool:
    """Whether this line goes on with a sentence that an editor broke, and that ends further on."""
    last, following = facts[place - 1], facts[place]
    if following.marker or not _touch(last, following) or _is_code(following):
        return False
    broken = last.text.rpartition("\n")[2]
    if _SENTENCE_END.search(broken) or _is_row(last) or _is_code(last):
        return False
    said, is_lower = words(broken), not following.text[0].isupper()
    hangs = broken.endswith(",") or (bool(said) and said[-1] in function_words(said))
    ahead = takewhile(lambda fact: not fact.marker, facts[place : place + _LONGEST_SENTENCE_LINES])
    ends = any(_SENTENCE_END.search(fact.text) or _announces(fact) for fact in ahead)
    if len(broken) >= _SHORTEST_WRAPPED_LINE:
        return (ends and (hangs or is_lower)) or (hangs and is_lower)
    # A short line may be a fact with no full stop, so it takes more signs.
    is_begun = len(said) > LONGEST_BARE_WORDS and following.text[0].islower()
    return is_begun and (hangs or (ends and broken.lstrip("*_")[0].isupper()))


def opened(entry: PlanEntry) -> Iterator[PlanEntry]:
    label, _, below = entry.text.partition("\n")
    heading = nested(entry.heading, title_of(label))
    children = _children(below) if below and is_title(label) else []
    if not children or is_rule(title_of(label)) or _stays_whole(entry, heading, children):
        yield entry
        return
    for child in children:
        line = entry.line + 1 + child.lines.start
        yield from opened(replace(entry, text=child.text, line=line, heading=heading))


def _children(below: str) -> list[Fact]:
    """None if some are steps or prose, or if all are bare items, which say nothing alone."""
    outline = Outline(dedent(below))
    facts = outline.facts
    are_bullets = all(fact.marker and not fact.marker.strip()[0].isdigit() for fact in facts)
    says_more = any(len(fact.text.split()) > LONGEST_BARE_WORDS for fact in facts)
    are_steps = len(facts) > 1 and all(is_order(fact.text) for fact in facts)
    return facts if are_bullets and says_more and not (are_steps or outline.headings) else []


def _stays_whole(entry: PlanEntry, heading: str, children: list[Fact]) -> bool:
    """As a procedure does, what stands beside a password, and habits, which keep no heading."""
    if entry.skip or entry.kind not in ("fact", "journal"):
        return True
    if heading.count(HEADING_SEPARATOR) >= _DEEPEST_HEADING or find_secrets(entry.text):
        return True
    whole, *parts = read([entry.text, *(child.text for child in children)])
    has_a_habit = any(choose_level(part, heading).level <= RESIDENT for part in parts)
    return has_a_habit or choose_level(whole, heading).level <= SKILL
