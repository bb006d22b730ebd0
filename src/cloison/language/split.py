"""Cuts a message into sentences, and sets apart what its layout shows to be pasted."""

from bisect import bisect_right
from collections.abc import Iterator
from dataclasses import dataclass

from cloison.language.patterns import LazyPattern
from cloison.language.sentences import SENTENCE_END

PASSAGE_CHARACTERS = 320

_PASTED = LazyPattern(r"""(?msx)
    (?P<fence> `{3,} | ~{3,} | "{3} ) .*? (?: (?P=fence) | \Z )
  | ^ (?: [ \t]*+ (?: > | \| | \$\  ) | (?:\ {4}|\t) (?![ \t]*+[-*•]\s) ) [^\n]*
  | ^ [ \t]*+ (?: sudo\  | Traceback\ \( | File\ "[^\n"]*",\ line | [\w.]++(?<=rror|tion):\ [A-Z'"]
      | \[? (?: [A-Z][a-z]{2}\ +\d\d?\  | \d{4}[-/]\d\d[-/]\d\d[T\ ] ) \d\d:\d\d:\d\d
      | \[? (?: DEBUG | INFO | WARN(?:ING)? | ERROR | FATAL ) [\]:\ ] ) [^\n]*
  | ^ [ \t]*+ (?:-\ )? \[ \d{4}-\d\d-\d\d,\ [\w-]+ \] [^\n]*  # an episode, as recall shows it
  | (?: ^ | (?<=:) ) [ \t]*+ (?: «[^«»]{20,3000}+» | “[^“”]{20,3000}+” | "[^"]{20,3000}+" )
""")
_OPENING_TAG = LazyPattern(r"< ([A-Za-z][\w-]{0,40}) (?:\ [^<>\n]{0,200})? >")
_CLOSING_TAG = LazyPattern(r"</ ([A-Za-z][\w-]{0,40}) (?:\ [^<>\n]{0,200})? >")
_TIME = r"\d\d?[:h]\d\d (?::\d\d)? (?:\s?[APap][Mm])?"
_NAME = r"[A-ZÀ-Þ][\w'’.-]*+ (?:\ [\w'’.-]++){0,3}?"
# From any of these, all the rest is someone else's: a mail, or the lines of another chat.
_FORWARDED = LazyPattern(rf"""(?mx) ^ [ \t]*+ (?:
    (?i: from | de | subject | objet | sent | envoyé ) [ \u00a0]? : [^\n]++ \n | -{{3,}} | _{{5,}}
  | (?i: on | le ) \ [^\n]{{5,120}} \ (?: wrote | a\ écrit ) [ \u00a0]? : [ \t\r]*+ $
  | {_NAME} (?: [ \t\u00a0]{{2,}}+ \[? | \ [—–·-]\ [^\n]{{0,20}}? | ,?\ \[ | \r?\n[ \t]*+ )
    {_TIME} \]? [ \t\r]*+ $
  | [A-ZÀ-Þ][\w'’-]++ \ [A-ZÀ-Þ][\w'’-]++ \ \d\d?:\d\d \s?[AP]M \b
  | \[? (?: \d\d?/\d\d?/\d{{2,4}} ,?\ )? {_TIME} (?: \]\ | \ -\ ) {_NAME} \ ?: \ )""")
_GREETING = LazyPattern(r"(?m) ^ [ \t]*+ [^\W\d][\w'’.-]*+ (?:,?\ [\w'’.-]++){0,3} , [ \t\r]*+ \n")
_SIGNATURE = LazyPattern(r"\n [ \t]*+ [A-ZÀ-Þ][\w'’.-]*+ (?:,?\ [\w'’.&-]++){0,4} \s*+ \Z")

_LINE_END = LazyPattern(r"\n")
_PAUSE = LazyPattern(r"[,;:.]\s | \s[-–—]\s")


@dataclass(frozen=True)
class Span:
    start: int
    end: int
    pasted: bool = False


def sentences(text: str) -> list[Span]:
    """In order. None is longer than a passage, and pasted text is cut by lines where it can be."""
    found, at = list[Span](), 0
    for start, end in (*_pasted(text), (len(text), len(text))):
        found += _cut(text, Span(at, start), SENTENCE_END)
        for line in _between(text, Span(start, end, pasted=True), _LINE_END):
            is_long = line.end - line.start > PASSAGE_CHARACTERS
            found += _cut(text, line, SENTENCE_END) if is_long else [line]
        at = end
    return found


def clauses(sentence: str) -> list[Span]:
    """Between its commas, colons and dashes."""
    return list(_between(sentence, Span(0, len(sentence)), _PAUSE))


def _pasted(text: str) -> list[tuple[int, int]]:
    spans = list(_merged([*(found.span() for found in _PASTED.finditer(text)), *_tagged(text)]))
    # The user may greet us too, but then at the very start, and with no signature.
    is_signed = _SIGNATURE.search(text)
    letters = (found for found in _GREETING.finditer(text) if found.start() or is_signed)
    for opening in sorted(found.start() for found in (*letters, *_FORWARDED.finditer(text))):
        before = bisect_right(spans, (opening, len(text)))
        if not before or spans[before - 1][1] <= opening:  # Inside a paste, it opens nothing.
            return [*spans[:before], (opening, len(text))]
    return spans


def _merged(spans: list[tuple[int, int]]) -> Iterator[tuple[int, int]]:
    reached = 0
    for start, end in sorted(spans):
        if end > reached:
            yield max(start, reached), end
            reached = end


def _tagged(text: str) -> Iterator[tuple[int, int]]:
    """From a tag's first opening to its last closing, which its own content cannot forestall."""
    ends = {found[1]: found.end() for found in _CLOSING_TAG.finditer(text)}
    for found in _OPENING_TAG.finditer(text):
        if (end := ends.pop(found[1], 0)) > found.start():
            yield found.start(), end


def _cut(text: str, whole: Span, ends: LazyPattern) -> Iterator[Span]:
    for span in _between(text, whole, ends):
        start = span.start
        while span.end - start > PASSAGE_CHARACTERS:
            end = _best_cut(text, start, span.end)
            yield from _trimmed(text, start, end, whole.pasted)
            start = end
        yield from _trimmed(text, start, span.end, whole.pasted)


def _best_cut(text: str, start: int, end: int) -> int:
    """At a pause, or else between words, leaving no scrap at the end."""
    latest = min(start + PASSAGE_CHARACTERS, end - PASSAGE_CHARACTERS // 4)
    earliest = start + PASSAGE_CHARACTERS // 3
    pauses = [found.end() for found in _PAUSE.compiled.finditer(text, earliest, latest)]
    return pauses[-1] if pauses else text.rfind(" ", earliest, latest) + 1 or latest


def _between(text: str, whole: Span, ends: LazyPattern) -> Iterator[Span]:
    start = whole.start
    for found in ends.compiled.finditer(text, whole.start, whole.end):
        yield from _trimmed(text, start, found.start(), whole.pasted)
        start = found.end()
    yield from _trimmed(text, start, whole.end, whole.pasted)


def _trimmed(text: str, start: int, end: int, pasted: bool) -> Iterator[Span]:
    part = text[start:end]
    if part.strip():
        yield Span(end - len(part.lstrip()), start + len(part.rstrip()), pasted)
