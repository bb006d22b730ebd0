"""Secrets that a sentence tells: a credential's label and a value, in either order.

The more loosely the words between them tie the two, the more the value must look like a secret.
"""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from cloison.language.patterns import LazyPattern
from cloison.language.secrets import labels
from cloison.language.secrets.labels import (
    AS,
    DIRECT,
    GIVES,
    IS,
    NUMBER,
    OWNER,
    WORD,
    WORD_AFTER_NAME,
    LabelledValue,
    Tie,
    mentions,
)
from cloison.language.secrets.rules import Finding, text_before
from cloison.language.secrets.values import (
    SHORTEST_GUESSED_PASSWORD,
    describes,
    is_literal,
    is_plain_word,
    looks_chosen,
    looks_like_key,
    looks_like_password,
    looks_random,
)

_SHORTEST_LOOSE_KEY = 16
_FEWEST_DIGITS = 3
_TERSE_SPACES = 2
# A name, then what parts it from its password.
_PAIR = LazyPattern(rf"""(?i)
    (?: (?: \ ?[/+&]\ ? | \ (?:and|et)\  ) (?: pass\w* | pwd? | mdp | mot\ de\ passe ) )?
    (?: (?:\ [\w-]++)?? {OWNER} {IS} | (?:\ [\w'’-]++){{0,4}}? \  )
    ["'`«*\ ]*+ (?:[\w-]++\ )?? (?P<name> [\w.@+-]++ ) ["'`»*]*+ (?:\ »)?
    (?: \ *+ (?P<mark> // | [/|\\:,;] | (?<=\ )(?:->|[-–—+→])(?=\ ) ) \ *+
      | ,? \ (?: and | et | with | avec ) \  | (?P<space>\ ++) )
    (?P<key> (?:(?:the|l[ae])\ )? (?: key | cl[ée]f? | pass | code ) (?:\ is|\ est|\ ?[:=])? \ ? )?
""")
_AFTER_NAME = LazyPattern(r"\ ?/\ ? | :")
_ADDRESS = LazyPattern(r"(?i) \d\.\d+\.\d | :// | login | identifiant")
_POSSESSIVES = ("my ", "your ", "mon ", "ton ", "votre ")
_NO_NAME = LazyPattern(r"""(?i) is | are | est | sont | c | as | for | of | on | in | to | at | with
    | d[eu] | sur | pour | avec | l[ae] | the | my | called | \w+(?:ed|ing) | e-?mail | user\w*
    | google | github | apple | sso | phone | fails | works | ok | slow | down | broken""")
_TYPED = LazyPattern(r"""(?i) \b (?: with | using | enter | type | press | code | avec | tape[rz]?
    | fai[st] | c['’]?est | it['’]?s ) (?:\ le)? \ \Z""")
_SLASH_OR_DIGIT = LazyPattern(r"[/\d]")
_OTHER_CODE = LazyPattern(
    r"(?i) \b (?: promo | discount | coupon | error | zip | status | gift ) \ \Z"
)
_DIGIT = LazyPattern(r"\d")
_TIME_OR_YEAR = LazyPattern(r"[0-2]\d [ -]? [0-5]\d | (?:19|20)\d\d | \d+00")
_DATED_NAME = LazyPattern(r"\D+ 20\d\d")
_YEAR = LazyPattern(r"(?:19|20)\d\d")


def _is_password(mention: LabelledValue) -> bool:
    value, tie = mention.value, mention.tie()
    if tie is Tie.DIRECT:
        return _is_stated_password(mention)
    if tie is Tie.VERB and mention.value_first and _is_used_as_password(mention):
        return True
    if (tie is Tie.VERB or (tie is Tie.SENTENCE and mention.is_terse)) and looks_chosen(value):
        return True
    return tie > Tie.NONE and looks_random(value)


def _is_stated_password(mention: LabelledValue) -> bool:
    value, direct = mention.value, DIRECT.fullmatch(mention.between)
    if direct and not direct["verb"]:
        is_echo = mention.is_quoted and text_before(mention.label).lower().endswith(_POSSESSIVES)
        if is_echo:
            return _is_quoted_password(value)
        is_one_word = " " not in value and bool(_DIGIT.search(value))
        is_aside = mention.between != " " and not (looks_chosen(value) or looks_random(value))
        return is_one_word and not is_aside and looks_like_password(value)
    if mention.is_quoted:
        return _is_quoted_password(value)
    if looks_like_password(value):
        return not (mention.between.endswith(" en ") and _YEAR.fullmatch(value))
    # An ordinary word must end its clause, after a colon or "my password is".
    end = mention.clause_end
    if not (end and is_plain_word(value)) or "\n" in mention.between:
        return False
    return mention.is_someones or bool(direct and direct["sign"] == ":" and not end["goes_on"])


def _is_quoted_password(value: str) -> bool:
    return is_literal(value) and not describes(value) and not value.endswith((":", "."))


def _is_used_as_password(mention: LabelledValue) -> bool:
    """Between "use" and "as the password", any value is one."""
    role, value = AS.fullmatch(mention.between), mention.value
    if not (role and role["as"] and GIVES.search(text_before(mention.word))):
        return False
    if mention.is_quoted:
        return _is_quoted_password(value)
    is_general = mention.between.startswith(" as a")  # "Never use birthdays as a password."
    return (is_plain_word(value) and not is_general) or looks_like_password(value)


def _is_login(mention: LabelledValue) -> bool:
    """The password that goes with a user's or a network's name. That name is no secret."""
    label, value = mention.label, mention.value
    if mention.value_first or not _SLASH_OR_DIGIT.search(mention.between + value):
        return False
    if (tie := mention.tie()) is Tie.NONE:
        return False
    if label["name"] and _AFTER_NAME.fullmatch(mention.between):
        is_at_address = _ADDRESS.search(text_before(label)) and not value.islower()
        return looks_random(value) or bool(is_at_address and looks_chosen(value))
    if label[0].lower() == "pass":
        return tie is Tie.DIRECT and (looks_random(value) or looks_chosen(value))
    is_vague = bool(label["vague"] or label["name"] or label[0].lower() in ("user", "utilisateur"))
    if not mention.is_topic and (pair := _PAIR.fullmatch(mention.between)):
        return _ends_vague_pair(mention, pair) if is_vague else _ends_pair(mention, pair)
    names_one = label[0].lower() in ("ssid", "identifiant", "username")
    return tie >= Tie.VERB and not (is_vague or names_one) and looks_random(value)


def _ends_pair(mention: LabelledValue, pair: re.Match[str]) -> bool:
    value = mention.value
    if looks_random(value) or (pair["key"] and (looks_like_key(value) or _is_long_number(value))):
        return True
    if not looks_chosen(value):
        return (
            pair["mark"] == "/" and not mention.label["network"] and _is_plain_pair(mention, pair)
        )
    if pair["key"] or pair["mark"] in ("/", "|") or "@" in pair["name"]:
        return True
    is_terse = mention.clause_end and mention.between.count(" ") <= _TERSE_SPACES
    return _is_name(pair["name"]) and bool(is_terse or not pair["space"])


def _ends_vague_pair(mention: LabelledValue, pair: re.Match[str]) -> bool:
    """After "account" or "network", a folder or a product may come too."""
    value = mention.value
    if looks_random(value):
        return bool(pair["key"] or not pair["space"] or "@" in pair["name"])
    is_parted = (pair["mark"] == "/" and not mention.label["name"]) or "@" in pair["name"]
    is_given = pair["key"] or (is_parted and not _DATED_NAME.fullmatch(value))
    return bool(is_given) and looks_chosen(value)


def _is_long_number(value: str) -> bool:
    return value.isdigit() and len(value) >= SHORTEST_GUESSED_PASSWORD


def _is_name(word: str) -> bool:
    return not _NO_NAME.fullmatch(word)


def _is_plain_pair(mention: LabelledValue, pair: re.Match[str]) -> bool:
    """`login: ines / tournesol`, with nothing after it."""
    value, end = mention.value, mention.clause_end
    is_stated = pair["sign"] or mention.is_someones
    is_password = (value.islower() and is_plain_word(value)) or _is_long_number(value)
    return bool(is_stated and is_password and end and not end["goes_on"] and _is_name(pair["name"]))


def _is_key(mention: LabelledValue) -> bool:
    value = mention.value
    if not looks_like_key(value):
        return False
    if (tie := mention.tie()) is Tie.DIRECT:
        return mention.between not in (", ", " (", ", (")
    return tie is Tie.VERB and len(value) >= _SHORTEST_LOOSE_KEY and looks_random(value)


def _is_pin(mention: LabelledValue) -> bool:
    value, tie = mention.value, mention.tie()
    if tie is Tie.NONE or mention.is_topic or len(_DIGIT.findall(value)) < _FEWEST_DIGITS:
        return False
    if _OTHER_CODE.search(text_before(mention.label)):
        return False
    # Three digits are more often a count or a status.
    is_short = len(value) == _FEWEST_DIGITS
    if is_short and not (mention.clause_end or mention.label[0].lower().startswith("cv")):
        return False
    if mention.label["action"]:
        is_typed = _TYPED.search(text_before(mention.word))
        is_subject = mention.value_first and mention.between == " "
        return bool(is_subject or (is_typed and (mention.clause_end or _is_long_number(value))))
    if mention.label["thing"]:
        is_stated = tie is Tie.DIRECT and mention.clause_end
        return bool(is_stated and not is_short and not _TIME_OR_YEAR.fullmatch(value))
    if _YEAR.fullmatch(value) and not mention.value_first:
        return tie is Tie.DIRECT and not mention.between.endswith(" en ")
    return tie >= Tie.VERB or mention.is_terse


@dataclass(frozen=True)
class Credential:
    """`word` proposes the values around each label, and `confirms` has the last word."""

    kind: str
    label: labels.Label
    word: LazyPattern
    confirms: Callable[[LabelledValue], bool]


_CREDENTIALS = (
    Credential("a password", labels.PASSWORD, WORD, _is_password),
    Credential("an API key", labels.KEY, WORD, _is_key),
    Credential("a token", labels.TOKEN, WORD, _is_key),
    Credential("a PIN code", labels.PIN, NUMBER, _is_pin),
    Credential("a password", labels.LOGIN, WORD_AFTER_NAME, _is_login),
)
_CLUES = {clue for credential in _CREDENTIALS for clue in credential.label.clues}


def scan(text: str) -> Iterator[Finding]:
    letters = labels.letters_of(text)
    clues = _CLUES.intersection(letters.split())
    for credential in _CREDENTIALS if clues else ():
        if found := credential.label.find(text, letters, clues):
            for mention in mentions(found, credential.word):
                if credential.confirms(mention):
                    yield credential.kind, mention.word
