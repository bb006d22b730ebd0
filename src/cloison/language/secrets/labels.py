"""The French and English words that name a credential, and the values that stand near them."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from enum import IntEnum

from cloison.language.patterns import LazyPattern
from cloison.language.secrets.rules import text_before
from cloison.language.secrets.values import VALUE

_LONGEST_OPENING = 18
"""Characters of a label that come before its clue, at most."""
_WORD_START = LazyPattern(r"(?<![^\W_]) [^\W_]")


_LETTERS = bytes(ord(c.lower() if c.isalpha() else " ") for c in map(chr, range(256)))

_LOCKED = r"""(?: card | visa | mastercard | amex | atm | sim | alarm | safe | door | gate | garage
    | (?:pad|un)?lock | locker | (?:lock|key)\ ?(?:box|pad) | building | entry | voicemail
    | i?phone | ipad | tablet | lock\ ?screen | banking | access | security | disarm
    | carte (?!\ (?:graphique|m[eè]re|grise|cadeau)) (?:\ bleue|\ bancaire|\ sim)?
    | cb | alarme | coffre(?:-fort)? | cadenas
    | porte | portail | portillon | immeuble | entr[ée]e | interphone | antivol | casier | serrure
    | bo[iî]te\ [aà]\ cl[ée]f?s? | d[ée]v[ée]r+ouillage | t[ée]l(?:[ée]phone)? | portable
    | tablette | messagerie | valise | bancaire | acc[eè]s | s[ée]curit[ée] )"""
_WHOSE = r"(?: my | y?our | the | his | her | their | l[ae] | m(?:on|a) | t(?:on|a) | [nv]otre )"
_OPENS = r"(?: open | enter | get | in(?:to)? | (?:dis)?arm | ouvrir | r?entrer | dans )"

# After a label, these make it the subject of the talk: "password hashing", "login page".
TOPIC = LazyPattern(r"""(?i) \ (?: hash | manager | field | input | form\b | page | screen | reset
    | polic | rule | length | strength | valid | check | column | file\b | bug | ticket | issue
    | error | flow | logic | prompt | dialog | button | link | endpoint | route | service | module
    | function | class | component | test | regex | count | limit | expir | stor | encrypt | handl
    | driver | card\b | adapter | chip | interface | type | format | id\b | name\b | budget )""")


_REACH = 120
"""Characters between a label and its value, at most."""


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
# A label reaches as far as a full stop, unless the next sentence goes on with "It is".
_END_OF_REACH = LazyPattern(r"""(?i) \n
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


def letters_of(text: str) -> bytes:
    """The text in lower case, with a space in the place of all but its Latin letters."""
    return f" {text} ".encode("latin-1", "replace").translate(_LETTERS)


class Label:
    """Whole words, not a part of a path or a call. One of them is among the `clues`."""

    def __init__(self, clues: str, names: str) -> None:
        self.clues = frozenset(clues.encode("latin-1").split())
        self._pattern = LazyPattern(rf"(?i) (?<![^\W_]) (?<!\W/) (?:{names}) (?! \w | [-.(]\w )")

    def find(self, text: str, letters: bytes, clues: set[bytes]) -> list[re.Match[str]]:
        """The pattern is slow, so it is only tried just before the clues that the text holds."""
        places = sorted(
            found.start()
            for clue in clues & self.clues
            for found in re.finditer(b" %b(?= )" % clue, letters)
        )
        labels: list[re.Match[str]] = []
        tried_to = 0
        for place in places:
            first = max(tried_to, place - _LONGEST_OPENING)
            for word in _WORD_START.compiled.finditer(text, first, place + 1):
                if word.start() >= tried_to and (label := self._pattern.match(text, word.start())):
                    labels.append(label)
                    tried_to = label.end()
            tried_to = max(tried_to, place + 1)
        return labels


PASSWORD = Label(
    """password passphrase passwd pass pw pwd w mdp psk passe phrase wifi wi wpa wep clé cle clef
    cléf key""",
    r"""pass(?:word|phrase|wd) | pass\ word | pwd? | p/w | mdp | psk
    | mot[ -]de[ -]passe? | phrase\ (?:de\ passe|secr[eè]te)
    | (?:cl[ée]f?|code|pass)\ (?:du\ |de\ (?:la\ |ma\ )?)? (?:wi-?fi|wpa\d?|wep)
    | cl[ée]f?\ de\ (?:[lm]a\ \w{0,4}box | s[ée]curit[ée]\ (?:wi-?fi|r[ée]seau))
    | (?:wi-?fi|wpa\d?|wep|network\ security)\ (?:key|code|pass) | (?:admin|root|ssh|db)\ pass""",
)

# What comes with a name and then its password. The group `vague` has other meanings too.
LOGIN = Label(
    """login logins logon log logged creds credentials identifiant identifiants user username
    sign signed connecte connecter connectes connectez utilisateur wifi wi wlan ssid
    hotspot admin root account compte accès acces access connexion network réseau reseau
    pass""",
    r"""log-?ins? | logon | cred(?:ential)?s | identifiants? | user(?:\ ?name)?
    | (?:log(?:ged)?|sign(?:ed)?)\ in(?:to)? | connecte[rsz]?(?:-toi|-vous)? | utilisateur
    | (?P<network> wi-?fi | wlan | ssid | hotspot )
    | (?P<name> admin | root )
    | (?P<vague> account | compte(?!\ rendu) | acc[eè]s | access | connexion | pass
        | network | r[ée]seau )""",
)

KEY = Label(
    "key clé cle clef cléf",
    r"""(?:api|access|secret|licen[cs]e|recovery|encryption) [ -] key
    | cl[ée]f?\ (?: (?:d['’])?(?:api|acc[eè]s) | secr[eè]te | de\ (?:licence|chiffrement) )""",
)

TOKEN = Label("token secret jeton", "token | secret | jeton")

# A "code" is a secret only when it opens something, and "pin" only when it is not a verb.
PIN = Label(
    """pin nip puk code passcode digicode cvv cvc cryptogramme combination combo combinaison
    unlock unlocks disarm disarms déverrouille déverrouiller deverrouille deverrouiller
    désarme désarmer desarme desarmer alarme opens ouvre alarm safe coffre cadenas lock
    padlock""",
    rf"""(?-i:PIN|NIP) (?:\ code|\ number)? | pin\ (?:code|number) | puk
    | (?: {_WHOSE} | {_LOCKED} | bank | new | nouveau | as | comme | code )\ pin
    | pin (?= \ ?[:=] | ['’]s | \ (?:is|was|for|est|c|d[eu]|{_LOCKED})\b
            | \ \d{{4,8}} \ ? (?:[.,;)\n]|$) )
    | pass\ ?code | digicode | cv[vc]2? | cryptogramme | code\ (?:secret|confidentiel)
    | {_LOCKED} (?:['’]s|\ pro|\ perso)? \ (?: code | combination | combo )
    | (?: code | combination | combo | combinaison )
      (?: \ (?: for | to | of | on | d[eu] | pour )
          (?: \ (?: {_OPENS} | {_WHOSE} | d[eu] )){{0,4}} )?
      \ (?:[ld]['’])? (?: (?:front|back|credit|debit|bike|house|office|hotel|gym|work)\ )? {_LOCKED}
    | (?P<action> unlocks? | disarms? | d[ée]verrouiller? | d[ée]sarmer?
        | (?:d[ée]sactiver?|couper?)\ l['’]alarme
        | {_LOCKED}\ (?:opens|s['’]ouvre|se\ d[ée]sactive) )
    | (?P<thing> alarme? | safe | coffre(?:-fort)? | cadenas | (?:screen\ |bike\ |pad)lock )
      (?!\ (?:code|comb|pin))""",
)


class Tie(IntEnum):
    NONE = 0
    SENTENCE = 1  # "I won't store X, since it is a password"
    VERB = 2  # "the password I use everywhere is X", "use X as the password"
    DIRECT = 3  # "the password for the NAS is X", "password X"


@dataclass(frozen=True)
class LabelledValue:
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
        return bool(TOPIC.match(self.label.string, self.label.end()))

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
        if _END_OF_REACH.search(self.between) or _NAMES_SOMETHING_ELSE.search(before):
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


def mentions(found: list[re.Match[str]], words: LazyPattern) -> Iterator[LabelledValue]:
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
                yield LabelledValue(label, word, between)
        last = min(label.end() + _REACH, found[n + 2].start() if n + 2 < len(found) else len(text))
        # A word has no length limit, but a number that is not there must not be looked for far.
        end = last + _REACH if words is NUMBER else len(text)
        for word in words.compiled.finditer(text, label.end(), end):
            read_to = word.end()
            between = text[label.end() : word.start("quote" if word["quote"] else "value")]
            if word.start() > last or ("\n" in between and not _BELOW.fullmatch(between)):
                break
            if _may_be_value(word) or _CLAUSE_END.match(text, word.end()):
                yield LabelledValue(label, word, between.removesuffix("**"))


def _may_be_value(word: re.Match[str]) -> bool:
    """Spares the work for ordinary words, which count only in a few places."""
    return bool(word["quote"]) or not _ORDINARY.fullmatch(word["value"])
