"""Pairs a credential's label with each word near it, and tells how closely the two are tied."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from enum import IntEnum

from cloison.text.patterns import LazyPattern
from cloison.text.secrets import labels
from cloison.text.secrets.rule import text_before
from cloison.text.secrets.values import (
    VALUE,
)

_REACH = 120
"""Characters between a label and its value, at most."""


class Tie(IntEnum):
    NONE = 0
    SENTENCE = 1  # "I won't store X, since it is a password"
    VERB = 2  # "the password I use everywhere is X", "use X as the password"
    DIRECT = 3  # "the password for the NAS is X", "password X"


# Not from within a run of closing marks, which would be read again from each of them.
_START = r"(?! [(:=|,;→] | (?<=[.)\]}'*]) [.)\]}'*] )"
WORD = LazyPattern(rf"{_START} {VALUE}")
WORD_AFTER_NAME = LazyPattern(rf"{_START} (?: [\w.@+-]{{1,60}}+ [/\\:|,;] | key= )? {VALUE}")
NUMBER = LazyPattern(r"""(?<![\w$€£\#+/.-]) (?P<quote> ["'`“«]\ ? | \*\* )?
    (?P<value> \d\d? (?P<gap>[ -]) \d\d? (?:(?P=gap)\d\d?){1,6}+ | \d{3,4}\ \d{3,4}\b | \d\d\ \d\d\b
      | [*\#]? (?=[A-Ca-c]{0,2}\d) [\dA-Ca-c]{3,10}+ [*\#]?(?<!\*(?=\*)) )
    (?! \w | [-/.,:]\d | \ ?[%€$£]
      | \ (?i: ms | sec\w* | min\w* | days | jours | times | fois | lin?g?nes | euros? | dollars
             | digits | chiffres | char\w* | bytes | users | points | [mc]m )\b )""")

# Whose secret it is: "for the NAS", « du compte admin », « Proxmox ». It never starts with just any
# word, because a "password manager" or a "token limit" is something else.
OWNER = r"""
    (?: \ (?: for | of | on | to | d[eu]s? | pour | sur | d(?=['’]) | wi-?fi | admin\w* | root
            | chez | at(?=\ (?:the|home|work)\b) | bleue | bancaire | sim
            | actuel | provisoire | temporaire | ma[iî]tre | invités? | (?-i:[A-Z][\w-]*+) )
        (?: ['’\ ] (?! (?:is|est|was|c|in|dans|and|et|see|voir)\b ) [\w@-]++ (?:\.\w++)*+ ){0,7}?
      | \ \( [^()\n]{1,30} \) )??
"""
IS = r"""
    (?: \*{0,2} \ ? (?P<sign> [:=→|] | -> ) (?:\*\*(?=\s))? \ {0,3}+
      | (?: ,? \ (?: is | was | est | [ée]tait | sera | devient | c(?:['’\ ]?(?:est|[ée]tait))?
                   | it['’]?s | (?:will|should)\ be | chang[ée]\ (?:en|pour) ) | ['’]s )
        (?: \ (?: now | still | désormais | maintenant | toujours | le(?=\ $) ) )? \ ?:? \  )
"""
DIRECT = LazyPattern(rf"(?i) (?P<verb> {OWNER} {IS} ) | ,?\ \(?")
_BELOW = LazyPattern(r"[^\n:]{0,30}+ : \ *+ \r?\n \ *+")
_TO = LazyPattern(rf"""(?i) {OWNER}
    (?: \ (?: is | was | has\ been ) )? (?: \ (?: changed | set | reset ) )?
    \ (?: to | en | par | [aà] )\ """)
_CHANGED = LazyPattern(
    r"(?i) \b(?: chang\w+ | (?:re)?set | updated? | (?:re)?mis | modifi\w+ | remplac\w+ ) \b"
)
GIVES = LazyPattern(r"""(?i)
    (?: \b (?: is | was | be | est | [ée]tait | sera | c | cest | it['’]?s | now | maintenant
             | try | tried | typed? | enter(?:ed)? | used? | put | replace | chose
             | picked | like | gave\ me
             | essa[yi]\w+ | tap[eé][rz]? | mis | mets | choisi | utilis[eé]z? | fai[st] | compose
             | (?P<weak> with | using | avec | to | en | par ) ) (?:\ le)? \ \(?
      | (?: [:=→] | -> | \ [-–—] ) \ ? ) \Z""")
AS = LazyPattern(r"""(?i) ["'`”»*\ ]*+ ,?
    \ ? (?: (?P<as> (?:in\ )?as | comme | en (?:\ tant\ que|\ guise\ de)? )
          | (?P<for> for | pour | with | par )
          | is | was | will\ be | est | sera | c(?:['’\ ]?est)? | (?:that|it)['’]?s
          | (?:that|which)\ is | <- | [(=←] | (?=an?\ |un\ ) ) (?: \b | (?<=\W) )
    \ ? (?: (?! (?:in|of|with|when|and|for|to|dans|sur|et|de)\b ) [\w-]++ [ '’] ){0,4}""")
# A full stop ends it, unless the next sentence goes on with "It is".
_SENTENCE_END = LazyPattern(r"""(?i) \n
    | (?<!e\.g) [.!?] \ (?! it\b | its\b | c['’] | (?:the\ )?new\ one | le\ nouveau | \Z )""")
_NAMES_SOMETHING_ELSE = LazyPattern(r"""(?i)
    \b (?: u?u?id | commit | hash\w* | salt | sha | build | version | ticket | ref
         | model | mod[eè]le | error | erreur | request | trace | session | order | commande | port
         | promo | coupon | zip | postal | postcode | status | year | ann[ée]e | named?
         | file | fichier | branch\w? | host | function | fonction | video | limit
         | serial | s[ée]rie | called | nom | plafond | balance
         | solde | price | prix | number | num[ée]ro | user(?:name)? | ssid )
    (?: \ (?:code|is|est|was) )* ["']? \ ?[:=]? \ ? \Z""")
_CLAUSE_END = LazyPattern(r"""(?i) [*]{0,2} \ {0,3}
    (?: \.? \ {0,3} (?: [\r\n] | $ ) | (?P<goes_on> [.,]\  | (?:merci|thanks|thx|btw)\b ) )""")
_SOMEONES = LazyPattern(r"(?i) \b(?: wi-?fi | my | our | mon | mes | notre ) \b")
_TERSE = LazyPattern(r"""(?i) (?: [ '’] [^\W\d]++ ){0,3}
    [ '’] (?! (?: in | on | of | for | at | to | from | by | with | since | after | and | the | my
                | [aà] | en | d[eu] | sur | pour | par | dans | depuis | avec | et
                | l[ae] | mon | ma | \w+(?:s|ed|ing)(?<!nas)(?<!ss) )\b )
    [^\W\d]++ \ """)
_ORDINARY = LazyPattern(r".{,2} | [^\W\d_] [a-zà-ÿ'’]*+ [:?!*]*+")


@dataclass(frozen=True)
class Mention:
    """A label, a word near it that may be its value, and the text between them."""

    label: re.Match[str]
    word: re.Match[str]
    between: str

    @property
    def value(self) -> str:
        return self.word["value"]

    @property
    def value_first(self) -> bool:
        return self.word.start() < self.label.start()

    @property
    def is_quoted(self) -> bool:
        """Not by backticks, which more often hold code."""
        return self.word["quote"] not in (None, "`")

    @property
    def is_someones(self) -> bool:
        return bool(_SOMEONES.search(text_before(self.label) + self.label[0] + self.between))

    @property
    def is_topic(self) -> bool:
        return bool(labels.TOPIC.match(self.label.string, self.label.end()))

    @property
    def clause_end(self) -> re.Match[str] | None:
        return _CLAUSE_END.match(self.word.string, self.word.end())

    @property
    def is_terse(self) -> bool:
        """Like « code alarme maison 8264 »: a few words, and the value last."""
        is_last = not self.value_first and self.clause_end
        return bool(is_last and not self.is_topic and _TERSE.fullmatch(self.between))

    def tie(self) -> Tie:
        if not self.value_first and self._is_direct():
            return Tie.DIRECT
        before = text_before(self.word)
        if _SENTENCE_END.search(self.between) or _NAMES_SOMETHING_ELSE.search(before):
            return Tie.NONE
        if self.is_topic:
            return Tie.SENTENCE
        gives = GIVES.search(before)
        if self.value_first:
            role = AS.fullmatch(self.between)
            is_given = role and (gives or not role["for"])
        else:
            is_given = gives if gives and (not gives["weak"] or self._tells_change()) else None
        return Tie.VERB if is_given else Tie.SENTENCE

    def _is_direct(self) -> bool:
        if _BELOW.fullmatch(self.between):
            return bool(self.clause_end) and not {*self.value} & {*":= "} and not self.is_topic
        is_new = _TO.fullmatch(self.between) and self._tells_change()
        return bool(is_new or DIRECT.fullmatch(self.between))

    def _tells_change(self) -> bool:
        return bool(_CHANGED.search(text_before(self.label) + self.between))


def mentions(found: list[re.Match[str]], words: LazyPattern) -> Iterator[Mention]:
    """Each label with the words of its line, up to the second next: none is read many times."""
    text, read_to = found[0].string, 0
    for n, label in enumerate(found):
        if read_to > label.end() + _REACH:
            continue  # It is inside one long word.
        first = max(label.start() - _REACH, found[n - 1].end() if n else 0)
        first = max(first, text.rfind("\n", first, label.start()) + 1)
        for word in words.compiled.finditer(text, first, label.start()):
            between = text[word.end() : label.start()]
            if _may_be_value(word) or between.startswith((" as ", " comme ")):
                yield Mention(label, word, between)
        last = min(label.end() + _REACH, found[n + 2].start() if n + 2 < len(found) else len(text))
        # A word has no length limit, but a number that is not there must not be looked for far.
        end = last + _REACH if words is NUMBER else len(text)
        for word in words.compiled.finditer(text, label.end(), end):
            read_to = word.end()
            between = text[label.end() : word.start("quote" if word["quote"] else "value")]
            if word.start() > last or ("\n" in between and not _BELOW.fullmatch(between)):
                break
            if _may_be_value(word) or _CLAUSE_END.match(text, word.end()):
                yield Mention(label, word, between.removesuffix("**"))


def _may_be_value(word: re.Match[str]) -> bool:
    """Spares the work for ordinary words, which count only in a few places."""
    return bool(word["quote"]) or not _ORDINARY.fullmatch(word["value"])
