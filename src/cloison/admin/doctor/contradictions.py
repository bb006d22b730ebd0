"""One key with two values.

"Rate: 520 €" in one client's note and "Rate: 580 €" in another's do not disagree. So a key that
names no subject takes that of its note and heading, and only a key that names one is compared
across notes.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from cloison.admin.doctor import memory_checks
from cloison.admin.doctor.finding import RawFinding
from cloison.language.detectors import DETECTORS
from cloison.language.patterns import LazyPattern
from cloison.language.secrets import find_secrets
from cloison.language.tokens import shorten
from cloison.placement.level import is_order
from cloison.search.terms import content_terms, fold
from cloison.wiki.note import Note


def _terms(words: str) -> frozenset[str]:
    return frozenset(term for word in words.split() for term in content_terms(word))


_ATTRIBUTES = _terms("""ip address adresse port host hôte hostname gateway passerelle vlan subnet
    rate tarif tjm taux price prix cost coût fee rent loyer salary salaire budget version deadline
    échéance notice préavis terms délai""")
_QUALIFIERS = _terms("""day daily hour hourly month monthly year yearly annual week weekly jour
    journalier heure horaire mois mensuel annuel total unit unitaire default défaut current actuel
    payment paiement period base net gross brut ht ttc vat tva public private privé local static
    fixe web ssh http https tcp udp mac management admin interface postal billing delivery livraison
    purchase achat sale vente list estimated estimé min max average moyen firmware os kernel
    server serveur client number numéro date time temps start end début fin""")
_ADDRESS = _terms("ip address adresse")
_OF_A_MACHINE = _terms("ip port vlan gateway passerelle")
_OF_A_CLIENT = _terms("tjm day daily hourly journalier")
_MACHINES = _terms("nas router routeur firewall printer imprimante switch")
_MANY_VALUED = _terms("phone tel téléphone mobile email mail dns contact alias source")
_REMARKS = _terms("note remark remarque idea idée todo question meeting réunion appel tip astuce")

_ARTICLES = ("the", "its", "it", "this", "le", "la", "son", "il", "ce")
_PAYS = ("pays", "paie")

_LEAD = LazyPattern(r"^\s* (?:[-*+•]\s+)?")
_MARKUP = LazyPattern(r"\*\* | __ | ` | \[\[ | \]\]")
_LABELLED = LazyPattern(
    r"(?P<key>[^\W\d][^:=|,;.!?]{0,60}?) \s? (?: ::? \s | \s?=\s? ) \s* (?P<value>.+)"
)
_STATED = LazyPattern(r"""(?P<key>[^\W\d][^:=|,;!?]{0,60}?) \s
    (?P<verb> is | est | costs | coûte | pays | paie | listens | écoute | has | runs | uses ) \s
    (?P<value>[^,;]+) .*""")
_NUMBER = LazyPattern(r"\d+ (?: [.,:/-]\d+ | \s\d{3}\b )*")
_PERIOD = LazyPattern(
    r"\b(?: (?P<d>day|jour|j) | (?P<h>hour|heure|h) | (?P<m>month|mois) | (?P<y>year|an) )\b"
)
_HISTORY = LazyPattern(r"""\b(?: was | were | previous\w* | former\w* | old | until | before
    | ancien\w* | avant | etait | jusqu | auparavant | example | exemple )\b""")
_FIGURE = LazyPattern(
    r"""(?i) \d[\d\ .,:/-]* (?: % | [kmgt][bo] | [hw] | min | days | jours | mois | months )?"""
)
# A line that says what the next ones are about, as a heading would.
_CAPTION = LazyPattern(r"""(?i) [^:=]{1,60}: | [^\s:=]+ (?:\ [^\s:=]+)? (?<![.!?])
    | (?: name | nom | client | machine | service ) \s?:\s .+""")
_DATED = LazyPattern(r"\b(?:19|20)\d\d\b")
_NAME = LazyPattern(r"(?<=\w\ ) [A-ZÀ-Ý][\w-]+ | (?<=\w['’]) [A-ZÀ-Ý][\w-]+ | \b[^\W\d]+-?\d+\b")
_MAY_STATE = LazyPattern(r"[:=|\#\d] | ^\W* \S+ (?:\ \S+)? \s*$")
_WORDS_OF_A_SETTING = 2
_SHOWN_CHARACTERS = 60


@dataclass(frozen=True)
class _Statement:
    note: Note
    line: int
    section: str
    key: str
    value: str
    verb: str = ""


def contradictions(notes: Iterable[Note]) -> Iterator[RawFinding]:
    """Find the keys to which the notes give two values.

    A note's path is from the profile's folder.
    """
    statements, names = list[_Statement](), set(_MACHINES)
    for note in notes:
        statements += _statements(note)
        names.update(content_terms(note.title) if " " not in note.title else ())
    groups = defaultdict[object, list[_Statement]](list)
    for statement in statements:
        if key := _key(statement, names):
            groups[key].append(statement)
    for first, *others in groups.values():
        if other := next((other for other in others if _differ(first.value, other.value)), None):
            yield _finding(first, other)


def _key(statement: _Statement, names: set[str]) -> object:
    terms, value = frozenset(content_terms(statement.key)), statement.value
    if not terms or terms & _MANY_VALUED or _HISTORY.search(fold(f"{statement.key} {value}")):
        return None
    kind = next((name for name, find in DETECTORS.items() if find(value)), "")
    has_attribute, subject = bool(terms & _ATTRIBUTES), terms - _ATTRIBUTES - _QUALIFIERS
    is_listed = kind == "money" and not (has_attribute or statement.verb)  # As expenses are.
    named = (subject & names) or subject & {*content_terms(" ".join(_NAME.findall(statement.key)))}
    is_comparable = kind or has_attribute or _is_figure(statement)
    if is_listed or not (is_comparable or (named and terms - named and _is_setting(statement))):
        return None
    note, unit = statement.note, _unit(statement, kind)
    if named or (subject and _leads_with_a_name(statement, terms, kind)):
        return _without_filler(terms, kind), kind, unit
    if has_attribute and not (subject or statement.section) and note.path.count("/") == 1:
        return _without_filler(terms.union(content_terms(note.title)), kind), kind, unit
    return (note.path, statement.section, terms), kind, unit


def _without_filler(terms: frozenset[str], kind: str) -> frozenset[str]:
    """The keys "NAS IP", "NAS address" and "The NAS is at" are one."""
    return terms - _ADDRESS if kind == "ip_address" else terms


def _is_figure(statement: _Statement) -> bool:
    return not statement.verb and bool(_FIGURE.fullmatch(statement.value))


def _is_setting(statement: _Statement) -> bool:
    """ "NAS filesystem: ZFS" is one, and "Call Orvanne: Monday" or a remark is not."""
    is_short = len(statement.value.split()) <= _WORDS_OF_A_SETTING
    is_remark = not _REMARKS.isdisjoint(content_terms(statement.key))
    return is_short and not (statement.verb or is_remark or is_order(statement.key))


def _leads_with_a_name(statement: _Statement, terms: frozenset[str], kind: str) -> bool:
    """A first capital proves nothing ("Hotel price"), but before a machine's or a client's data."""
    first = statement.key.split()[0]
    if fold(first) in _ARTICLES or (not terms & _ATTRIBUTES and not statement.verb):
        return False
    if kind in ("ip_address", "host_port") or terms & _OF_A_MACHINE:
        return True
    is_rate = terms & _terms("rate") and kind == "money"
    return first[0].isupper() and bool(is_rate or terms & _OF_A_CLIENT or statement.verb in _PAYS)


def _unit(statement: _Statement, kind: str) -> object:
    """A day's rate is not an hour's, and a sentence must say the same but for its figure."""
    if kind == "ip_address":
        return "." in (DETECTORS[kind](statement.value) or "")
    if statement.verb:
        return frozenset(content_terms(_NUMBER.sub(" ", statement.value)))
    period = _PERIOD.search(fold(statement.value)) if kind == "money" else None
    return period.lastgroup if period and period.lastgroup != "d" else None


def _differ(one: str, other: str) -> bool:
    ours, theirs = (_figures(value) or set(content_terms(value)) for value in (one, other))
    return not (ours <= theirs or theirs <= ours)


def _figures(value: str) -> set[str]:
    """1 200,00 is 1200, and an address is the same with its prefix length or its port."""
    if address := DETECTORS["ip_address"](value):
        return {address.partition("/")[0]}
    numbers = ("".join(number.split()).replace(",", ".") for number in _NUMBER.findall(value))
    return {number.removesuffix(".00").replace(".", "") for number in numbers}


def _statements(note: Note) -> Iterator[_Statement]:
    """A dated note, or a dated section, is history: it may well differ from the present."""
    if _DATED.search(f"{note.path} {note.title}"):
        return
    lines = memory_checks.outside_code(note.document.body.split("\n"))
    headers = {n: span for span in memory_checks.tables(lines) for n in span}
    section = ""
    for number, written, text in _telling(lines):
        at = (note, number + note.document.body_line, section)
        if text.startswith("#"):
            section = "" if text.lstrip("# ") == note.title else f"{number} {text}"
        elif _DATED.search(section.partition(" ")[2]) or _HISTORY.search(fold(section)):
            continue
        elif number in headers:
            yield from (_Statement(*at, *pair) for pair in _row(lines, headers[number], number))
        elif written.startswith(("  ", "\t")):
            continue  # It is about the item above it.
        elif _CAPTION.fullmatch(text):
            section = f"{number} {text}"
        elif match := _LABELLED.fullmatch(text):
            yield _Statement(*at, match["key"], match["value"])
        elif match := _STATED.fullmatch(text):
            yield _Statement(*at, match["key"], match["value"], match["verb"])


def _telling(lines: Sequence[str]) -> Iterator[tuple[int, str, str]]:
    """Each as written and as plain text. Most of a wiki is prose, which holds no key."""
    for number, written in enumerate(lines):
        if _MAY_STATE.search(written):
            yield number, written, _MARKUP.sub("", _LEAD.sub("", written)).strip()


def _row(lines: Sequence[str], table: range, number: int) -> Iterator[tuple[str, str]]:
    header, (name, *values) = (
        memory_checks.cells(lines[table.start]),
        memory_checks.cells(lines[number]),
    )
    is_log = _DATED.search(lines[number])
    if number >= table.start + 2 and name[:1].isalpha() and not is_log:
        for title, value in zip(header[1:], values, strict=False):
            if value and _ATTRIBUTES.intersection(content_terms(title)):
                yield f"{name} {title}", value


def _finding(first: _Statement, other: _Statement) -> RawFinding:
    said = [f"{s.key} {s.verb or ':'} {s.value}".replace(" :", ":") for s in (other, first)]
    ours, theirs = (
        "a secret" if find_secrets(text) else repr(shorten(text, _SHOWN_CHARACTERS))
        for text in said
    )
    return RawFinding(
        "contradiction",
        3,
        other.note.path,
        other.line,
        f"This says {ours}, and {first.note.path}:{first.line} says {theirs}.",
        "Keep the true value in one note, and link to it from the other.",
        " ".join(said),
    )
