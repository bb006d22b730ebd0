"""Secrets that the words before them announce: in settings, commands, URLs and sentences."""

import re
from collections.abc import Callable, Iterator

from cloison.text.patterns import LazyPattern, word_set
from cloison.text.secrets.rule import Finding, Rule, apply
from cloison.text.secrets.values import is_literal, looks_like_key, looks_like_password

_SPACE = r"[^\S\r\n]"

# A quoted value runs to its closing quote. A bare one stops at a space or at the next setting,
# and leaves out the punctuation that closes its sentence.
_VALUE = rf"""
    (?: (?P<quote> ["'`“‘] | «{_SPACE}?+ ) | \*\*(?=\w) )?
    (?P<value> (?(quote)
        [^\s"'`“”‘’«»…] [^\r\n"'`“”‘’«»…]{{0,200}}? (?= {_SPACE}? ["'`”’»] )
      | (?: [^\s"`“”«»…;&,.)\]}}'*] | [;&,] (?! \w{{1,30}}= | [\s"'…] | $ )
          | [.)\]}}'*]++ (?= [^\s"`“”«»…;,] ) | \.{{3,}}+ )++ ) )
"""

_PASSWORD_NAME = r"pass(?:word|wd|phrase) | mot_?de_?passe | (?<![a-z])(?:mdp|psk) | _(?:pass|pwd?)"
_KEY_NAME = r"""(?:api|access|secret|private|auth|license|master|encryption|signing|account|shared)
                [-_]?key(?:_base)? | (?-i:_KEY)"""
_TOKEN_NAME = r"token | secret | jeton"

_PASSWORD_WORDS = rf"""pass(?:word|phrase|wd) | mot{_SPACE}de{_SPACE}passe | mdp
    | phrase{_SPACE}(?:de{_SPACE}passe|secr[eè]te)
    | (?:cl[ée]f?|code){_SPACE}(?:du{_SPACE})?(?:wi-?fi|wpa\d?) | wi-?fi{_SPACE}(?:key|code)"""
_KEY_WORDS = rf"""(?:api|access|secret|licen[cs]e|recovery|encryption){_SPACE}key
    | cl[ée]f?{_SPACE}(?:(?:d['’])?(?:api|acc[eè]s)|secr[eè]te|de{_SPACE}(?:licence|chiffrement))"""
_PIN_WORDS = rf"""(?:code{_SPACE})? (?: (?-i:PIN|PUK|NIP) | (?<=code.)pin | pin(?={_SPACE}(?:code|is)) )
    (?:{_SPACE}(?:code|number))? | passcode | cv[vc]2? | cryptogramme
    | code{_SPACE}(?:secret|confidentiel|(?:de{_SPACE}(?:la|ma){_SPACE})?(?:carte|cb))"""

# Whose secret it is: "for the NAS", « du compte admin », « Proxmox ». It never starts with just any
# word, because a "password manager" or a "token limit" is something else.
_OWNER = rf"""
    (?: {_SPACE} (?: for | of | on | to | d[eu]s? | pour | sur | d(?=['’]) | wi-?fi | admin\w* | root
                   | actuel | provisoire | temporaire | ma[iî]tre | invités? | (?-i:[A-Z][\w-]*+) )
        (?: ['’\ ] (?! (?:is|est|was|c|in|dans|and|et|see|voir)\b ) [\w@-]++ (?:\.\w++)*+ ){{0,4}}?
      | {_SPACE} \( [^()\n]{{1,30}} \) )??
"""
_IS = rf"""
    (?: \*{{0,2}} {_SPACE}? (?P<colon> [:=→] | -> ) (?:\*\*(?=\s))? {_SPACE}{{0,3}}+
      | ,? {_SPACE} (?: is | was | est | était | sera | devient | c['’]est | it['’]s | will\ be
                      | (?:is\ |was\ |has\ been\ )?(?:changed\ |set\ |reset\ )?to | changé\ (?:en|pour) )
        (?: {_SPACE} (?: now | still | désormais | maintenant | toujours ) )? {_SPACE}?:? {_SPACE} )
"""

_LAST_WORD = LazyPattern(rf"{_SPACE}{{0,3}} \.? {_SPACE}{{0,3}} (?: [\r\n] | $ )")
_SOMEONES = LazyPattern(r"(?i) \b(?: wi-?fi | my | our | mon | notre ) \b")
_SOMEONES_REACH = 20
_PLAIN_WORD = LazyPattern(r"[^\W\d_]{6,}")
_DESCRIBING_ENDING = LazyPattern(r"(?i) (?: ed | ing | ée?s? | [ai]ble | less | ly | ive | ent )$")
_DESCRIBING = word_set("""
    ailleurs aléatoire ancien aucune bitwarden broken coffre complex complexe confidential
    confidentiel correct dashlane différent dessous difficile difficult elsewhere enough enpass
    erroné facile facultatif faible forgotten hidden identical identique inchangé inconnu incorrect
    insecure invalid invalide keepass keepassxc keychain lastpass longer mandatory mauvais necessary
    nouveau obligatoire obsolete obsolète passbolt personal personnel private provisoire public
    random requis robuste secure shorter simple solide somewhere stolen strong stronger temporaire
    temporary trousseau unique unknown valide vaultwarden weaker written
""")


def scan(text: str) -> Iterator[Finding]:
    return apply(_RULES, text)


def _setting(name: str) -> LazyPattern:
    """`NAME=value`, `"name": "value"`, `name: value` or `--name value`."""
    return LazyPattern(rf"""(?i)
        (?P<name> {name} ) ["']?\]? (?P<sign> = | {_SPACE}{{0,8}}+ (?:=>|:=|[:=]) {_SPACE}{{0,8}}+ )
        (?![=:>\s]) {_VALUE}""")


def _sentence(words: str) -> LazyPattern:
    return LazyPattern(rf"(?i) \b(?:{words})\b (?: {_OWNER} (?P<verb>{_IS}) | {_SPACE} ) {_VALUE}")


def _is_variable(match: re.Match[str]) -> bool:
    """`API_TOKEN=…` in an environment is a secret whatever its value looks like."""
    return match["name"].isupper() and match["sign"] == "=" and is_literal(match["value"])


def _sets_password(match: re.Match[str]) -> bool:
    value = match["value"]
    if match["quote"]:
        return is_literal(value) and not value.endswith((":", ".")) and " " not in value
    return _is_variable(match) or looks_like_password(value)


def _sets_key(match: re.Match[str]) -> bool:
    # `SORT_KEY=name` is not a credential.
    return (_is_variable(match) and match["name"] != "_KEY") or looks_like_key(match["value"])


def _tells_password(match: re.Match[str]) -> bool:
    value = match["value"]
    if not match["verb"]:
        return looks_like_password(value) and not value.replace("-", "").isalpha()
    if match["quote"] and match["quote"] != "`":
        return is_literal(value) and not _describes(value) and not value.endswith((":", "."))
    return looks_like_password(value) or _tells_plain_password(match)


def _tells_plain_password(match: re.Match[str]) -> bool:
    """An ordinary word counts only when it ends a line about one password in particular."""
    value, text = match["value"], match.string
    label = text[max(0, match.start() - _SOMEONES_REACH) : match.start("verb")]
    is_french_entry = match["colon"] and match[0].lower().startswith(("mot", "mdp"))
    return bool(
        (is_french_entry or _SOMEONES.search(label))
        and _PLAIN_WORD.fullmatch(value)
        and _LAST_WORD.match(text, match.end())
        and is_literal(value)
        and not _describes(value)
    )


def _describes(word: str) -> bool:
    return word.lower() in _DESCRIBING or bool(_DESCRIBING_ENDING.search(word))


def _value(judge: Callable[[str], bool]) -> Callable[[re.Match[str]], bool]:
    return lambda match: judge(match["value"])


_URL = LazyPattern(r":// [^\s:/@]{0,100}+ : (?P<value> [^\s/…]{1,200} ) @ (?=[\w\[])")
_HEADER = LazyPattern(r"""(?i)
    (?: authorization ["']? \ ?[:=]\ ? ["']? (?:bearer|basic|token|bot) | \bbearer )
    \ (?P<value> [\w+/=~-]++ (?:\.[\w+/=~-]++)*+ ) (?![(\[]|\.\.)""")
_PASSWORD_OPTION = LazyPattern(rf"""
    (?: sshpass\ -p\ ? | \b(?:mysql|mariadb)[^\n]{{0,80}}?\ -p(?=\S)
      | \bcurl\b[^\n]{{0,120}}?\ (?:-u|--user)\ ["']?[\w.@-]{{1,60}}: ) {_VALUE}""")
_PIN = LazyPattern(rf"""(?i) (?<![a-z]) (?:{_PIN_WORDS}) \b (?: {_OWNER} {_IS} | {_SPACE} )
    (?:le\ )? ["'«]?\ ? (?P<value> \d{{4,8}} | (?<=[:\ ])\d{{3}}(?=[.,]?(?:\n|$)) ) (?! \w | [-/.,:]\d )""")

_PASSWORD_CLUES = ("pass", "mdp", "psk", "_pw")
_TOKEN_CLUES = ("token", "secret", "jeton")


def _is_credential_header(value: str) -> bool:
    is_base64 = len(value) >= 8 and not value[1:].islower() and not value.isupper()
    return looks_like_key(value) or (is_base64 and is_literal(value))


_RULES = (
    Rule("a password", _URL, _value(is_literal), ("://",)),
    Rule("a token", _HEADER, _value(_is_credential_header), ("bearer", "authorization")),
    Rule(
        "a password", _PASSWORD_OPTION, _value(is_literal), ("sshpass", "mysql", "mariadb", "curl")
    ),
    Rule("a password", _setting(_PASSWORD_NAME), _sets_password, _PASSWORD_CLUES),
    Rule("an API key", _setting(_KEY_NAME), _sets_key, ("key",)),
    Rule("a token", _setting(_TOKEN_NAME), _sets_key, _TOKEN_CLUES),
    Rule(
        "a password",
        _sentence(_PASSWORD_WORDS),
        _tells_password,
        ("pass", "mdp", "phrase", "wifi", "wi-fi", "wpa"),
    ),
    Rule(
        "an API key",
        _sentence(rf"{_KEY_WORDS} | api-key"),
        _value(looks_like_key),
        ("key", "clé", "cle ", "clef"),
    ),
    Rule("a token", _sentence(_TOKEN_NAME), _value(looks_like_key), _TOKEN_CLUES),
    Rule("a PIN code", _PIN, _value(bool), ("pin", "puk", "nip", "code", "cv", "cryptog")),
)
