"""Levels 0 and 1, which every prompt pays for."""

from collections.abc import Iterator, Sequence
from functools import partial
from itertools import groupby, pairwise

from cloison.admin.doctor import autofix
from cloison.admin.doctor.finding import RawFinding, line_at
from cloison.errors import ErrorText
from cloison.language.detectors import DETECTORS
from cloison.language.markdown import wikilinks
from cloison.language.outline import Fact, Outline
from cloison.language.patterns import LazyPattern
from cloison.language.secrets import find_secrets
from cloison.language.sentences import sentence_spans
from cloison.memory.identity import IDENTITY_FILE
from cloison.placement import domain_fact
from cloison.placement.level import is_safeguard, of_one_domain, relation_in
from cloison.profile import Profile
from cloison.search.terms import fold
from cloison.search.themes import NO_DOMAIN

NEARLY_FULL = 0.9

_ITEM = LazyPattern(r"\s* (?: [-*+•]\s | [^:]{1,30}:\s )")
_SHORTEST_WRAPPED_LINE = 60

_OUT_OF_IDENTITY = "Move it to the wiki. The identity holds tone, values and refusals."
_REWORD = "It is a rule, which only binds from here. Keep it, and move its details to the wiki."


DOCUMENT_CHARACTERS = 500
_PARAGRAPH_CHARACTERS = 110
_LINES_OF_A_LISTING = 5
_ROWS_OF_A_LIST = 4
_ROWS_OF_BARE_FIGURES = 6

_RULER = LazyPattern(r"\s*+ \|? \s*+ :?-+:? \s*+ (?: \| \s*+ :?-+:? \s*+ )+ \|? \s*")
_FENCE = LazyPattern(r"\s* (?: ``` | ~~~ )")
_BULLET = LazyPattern(r"\s* [-*+•] \s")
_MAIL_HEADER = LazyPattern(r"(?im) ^(?: from | to | subject | de | à | objet | date ) \s? :")
_SECOND_SENTENCE = LazyPattern(r"(?:[a-zà-ÿ]{3}|\d) [.!?] \s+ [A-ZÀ-Ý]")
_FIGURE = LazyPattern(r"[\s.,%/-]*+ \d [\d\s.,%/-]*+ \w{0,5}")
_DATA_COLUMN = LazyPattern(r"""\b(?: rates? | prices? | costs? | fees? | amounts? | tarifs? | prix
    | tjm | taux | montants? | couts? | ports? | vlans? | stock | salary | salaire | grades? )\b""")
_ENTRY = LazyPattern(r"\s* [-*+•] \s+ [^:=→]{1,40} (?: [:=→] | \s[-–—]\s ) .{1,70}")


def identity(profile: Profile) -> Iterator[RawFinding]:
    level = profile.handles().identity
    lines = (text := level.read()).split("\n")
    if len(text) > level.budget:
        message = f"It holds {len(text):,} characters, and only {level.budget:,} are sent."
        line = line_at(text, level.budget)
        yield RawFinding("identity-full", 0, IDENTITY_FILE, line, message, "Shorten it.", "size")
    for fact in Outline(text, prose=True).facts:
        block = "\n".join(lines[n] for n in fact.lines).removeprefix(fact.marker)
        for sentence in _sentences(block):
            if why := _out_of_character(" ".join(sentence.split())):
                line = fact.lines.start + line_at(block, block.index(sentence))
                apply_fix = partial(autofix.move_out_of_identity, profile, sentence)
                yield RawFinding(
                    "identity-fact",
                    0,
                    IDENTITY_FILE,
                    line,
                    f"The identity file states a fact. {why}",
                    _REWORD if is_safeguard(sentence) else _OUT_OF_IDENTITY,
                    sentence,
                    apply_fix if _may_move(sentence) else None,
                )
    yield from dead_links(profile, IDENTITY_FILE, 0, text)


def _may_move(text: str) -> bool:
    return not find_secrets(text) and not is_safeguard(text)


def _out_of_character(sentence: str) -> str | None:
    name = relation_in(sentence)
    return domain_fact(sentence) or (name and f'It names someone ("{name}"), and names change.')


def memory(profile: Profile) -> Iterator[RawFinding]:
    return _resident(profile, user=False)


def user(profile: Profile) -> Iterator[RawFinding]:
    return _resident(profile, user=True)


def _resident(profile: Profile, *, user: bool) -> Iterator[RawFinding]:
    file = profile.handles().memory.file(user=user)
    text = file.text()
    outline, lines, pasted = Outline(text), text.split("\n"), list(documents(text))
    if text and len(text) >= NEARLY_FULL * file.budget:
        message = f"It holds {len(text):,} characters, of a budget of {file.budget:,}."
        fix = "Move what only some tasks need to the wiki, with `memory demote`."
        line = line_at(text, int(NEARLY_FULL * file.budget) - 1)
        yield RawFinding("resident-full", 1, file.name, line, message, fix, "size")
    for span in pasted:
        document = "\n".join(lines[n] for n in span)
        section = next((h.title for h in outline.headings[::-1] if h.line < span.start), "")
        apply_fix = partial(autofix.demote_document, profile, document, section, user=user)
        yield RawFinding(
            "resident-document",
            1,
            file.name,
            span.start + 1,
            f"A document of {len(document):,} characters is sent with every message.",
            "Move it to a note, and leave a signpost.",
            document,
            None if find_secrets(document) else apply_fix,
        )
    for fact in outline.facts:
        why = domain_fact(fact.text) or (profile.name == NO_DOMAIN and of_one_domain(fact.text))
        if why and not any(fact.lines.start in span for span in pasted):
            apply_fix = partial(autofix.demote_fact, profile, fact, user=user)
            yield RawFinding(
                "resident-domain-fact",
                1,
                file.name,
                fact.lines.start + 1,
                f"A domain fact is sent with every message. {why}",
                _REWORD if is_safeguard(fact.text) else ErrorText("", "domain_fact"),
                fact.text,
                apply_fix if _may_move(fact.text) else None,
            )
    yield from dead_links(profile, file.name, 1, text)


def dead_links(profile: Profile, file: str, level: int, text: str) -> Iterator[RawFinding]:
    for link in map(profile.handles().wiki.meant, wikilinks(text)):
        if link.target and not profile.handles().wiki.catalog().resolve(link.target):
            yield RawFinding(
                "dead-pointer",
                level,
                file,
                line_at(text, text.find(f"[[{link.target}")),
                f"The signpost {link} leads to no note here.",
                "Write the note, mount its wiki, or remove the signpost.",
                link.target,
            )


def _sentences(block: str) -> list[str]:
    """A sentence may be wrapped, but a short line with no full stop ends with its line."""
    unwrapped = ""
    for line, following in pairwise([*block.split("\n"), ""]):
        is_short = len(line) < _SHORTEST_WRAPPED_LINE
        ends = _ITEM.match(following) or (is_short and following.lstrip()[:1].isupper())
        unwrapped += line + ("\n" if ends else " ")
    spans = sentence_spans(unwrapped.replace("Prof.", "Prof "))  # A title that it does not know.
    return [block[start:end] for start, end in spans]


def documents(text: str) -> Iterator[range]:
    """The lines, from 0, of each stretch of a resident file that is no list of facts."""
    lines = text.split("\n")
    for run in _runs(Outline(text, prose=True).facts, lines):
        telling = [fact for fact in run if _is_prose(fact) or _is_listing(fact)]
        if not telling:
            continue
        is_mail = len(_MAIL_HEADER.findall(run[0].text)) > 1
        first, last = (run[0], run[-1]) if is_mail else (telling[0], telling[-1])
        span = range(first.lines.start, last.lines.stop)
        size = sum(len(lines[n]) for n in span)
        if size >= DOCUMENT_CHARACTERS or any(map(_is_listing, telling)):
            yield span


def tables(lines: Sequence[str]) -> Iterator[range]:
    """The Markdown tables outside code, each from its header to its last row."""
    for start, (header, ruler) in enumerate(pairwise(outside_code(lines))):
        if "|" in header and _RULER.fullmatch(ruler):
            rows = (n for n in range(start + 2, len(lines)) if "|" not in lines[n])
            yield range(start, next(rows, len(lines)))


def cells(row: str) -> list[str]:
    return [cell.strip() for cell in row.strip().strip("|").split("|")]


def data_tables(lines: Sequence[str]) -> Iterator[range]:
    """Those that hold rates, hosts or contacts, and not a procedure's options or exit codes."""
    for span in tables(lines):
        if _holds_data(cells(lines[span.start]), [cells(lines[n]) for n in span[2:]]):
            yield span
    prose = outside_code(lines)
    for is_entry, group in groupby(range(len(lines)), key=lambda n: _is_datum(prose[n])):
        if is_entry and len(numbers := list(group)) >= _ROWS_OF_A_LIST:
            yield range(numbers[0], numbers[-1] + 1)
    fences = [n for n, line in enumerate(lines) if _FENCE.match(line)]
    for start, end in zip(fences[::2], fences[1::2], strict=False):
        if is_delimited_data(lines[start + 1 : end]):
            yield range(start, end + 1)


def is_delimited_data(lines: Sequence[str]) -> bool:
    for mark in ",;\t":
        rows = [line.split(mark) for line in lines if line.strip()]
        is_grid = len(rows) >= _ROWS_OF_A_LIST and len({len(row) for row in rows}) == 1
        if is_grid and len(rows[0]) > 1 and all(row[-1].strip() for row in rows):
            return _holds_data(rows[0], rows[1:])
    return False


def _holds_data(header: Sequence[str], rows: Sequence[Sequence[str]]) -> bool:
    if len(rows) < 2:
        return False
    if 2 * sum(any(map(_is_value, row)) for row in rows) > len(rows):
        return True
    figures = [
        fold(title)
        for place, title in enumerate(header)
        if place and all(_FIGURE.fullmatch("".join(row[place : place + 1])) for row in rows)
    ]
    many = len(figures) > 1 and len(rows) >= _ROWS_OF_BARE_FIGURES
    return many or any(map(_DATA_COLUMN.search, figures))


def _is_value(cell: str) -> bool:
    """It is a datum, and no sentence or command that mentions one."""
    return any(3 * len(find(cell) or "") > len(cell) for find in DETECTORS.values())


def _is_datum(line: str) -> bool:
    is_entry = bool(_ENTRY.fullmatch(line)) and "`" not in line
    return is_entry and any(find(line) for find in DETECTORS.values())


def outside_code(lines: Sequence[str]) -> list[str]:
    kept, inside = [], False
    for line in lines:
        inside ^= bool(_FENCE.match(line))
        kept.append("" if inside else line)
    return kept


def _runs(facts: Sequence[Fact], lines: Sequence[str]) -> Iterator[list[Fact]]:
    """A bullet stands alone. Paragraphs run on until a heading, a rule or a `§`."""
    run: list[Fact] = []
    for fact in facts:
        between = lines[run[-1].lines.stop : fact.lines.start] if run else []
        if run and (_is_item(fact) or _is_item(run[-1]) or any(map(str.strip, between))):
            yield run
            run = []
        run.append(fact)
    yield run


def _is_item(fact: Fact) -> bool:
    return bool(_BULLET.match(fact.marker))


def _is_prose(fact: Fact) -> bool:
    """Its lines are long, wrapped, or of several sentences. A fact to a line is none of these."""
    lines = [line.strip() for line in fact.text.split("\n") if line.strip()] or [""]
    wrapped = sum(a[-1] not in ".!?:" and b[0].islower() for a, b in pairwise(lines))
    is_wrapped = 3 * wrapped >= len(lines) and ". " in " ".join(lines)
    has_paragraphs = 2 * sum(bool(_SECOND_SENTENCE.search(line)) for line in lines) > len(lines)
    return is_wrapped or has_paragraphs or len(fact.text) / len(lines) >= _PARAGRAPH_CHARACTERS


def _is_listing(fact: Fact) -> bool:
    lines = fact.text.split("\n")
    if _FENCE.match(fact.text):
        return len(lines) >= _LINES_OF_A_LISTING + 2
    # A small table may stay, but one that must go cannot go a row at a time.
    is_table = any(map(_RULER.fullmatch, lines))
    return is_table and (len(lines) >= _LINES_OF_A_LISTING or bool(domain_fact(fact.text)))
