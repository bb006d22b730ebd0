"""Secrets whose place in a setting, a command, a header or a URL announces them."""

import re

from cloison.text.patterns import LazyPattern
from cloison.text.secrets.rule import Rule, by_value, text_before
from cloison.text.secrets.values import (
    VALUE,
    is_literal,
    looks_like_key,
    looks_like_password,
    looks_random,
)

_SHORTEST_CONSTANT = 12
_SHORTEST_BASIC_CREDENTIAL = 8


def _setting(name: str) -> LazyPattern:
    """`NAME=value`, `"name": "value"` or `name: value`. Not `max_tokens`: the name ends there."""
    return LazyPattern(rf"""(?i)
        (?P<name> {name} ) ["']? \]? (?P<sign> = | \ {{0,8}}+ (?:=>|:=|[:=]) \ {{0,8}}+ )
        (?![=:>]) {VALUE}""")


_PASSWORD = _setting(r"""pass(?:word|wd|phrase) | mot_?de_?passe | _pass | _pw
    | (?<![a-z]) (?: mdp | psk | pwd | (?<![a-z]\ )pass )""")
_KEY = _setting(r"""(?-i:_KEY)
    | (?: api | access | secret | private | auth | license | master | encryption | signing
        | account | shared ) [-_]? key (?:_base)?""")
_TOKEN = _setting("token | secret | jeton")
_NOT_A_CREDENTIAL = LazyPattern(r"""(?i) (?<![a-z])
    (?: public | pub | publishable | gpg | cache | sort | primary | partition | idempotency | site
      | max | eos | bos | pad | unk | page | next | cancel ) [-_]? $""")

_URL = LazyPattern(r":// [^\s:/@]{0,100}+ : (?P<value> [^\s/…]{1,200} ) @ (?=[\w\[])")
_HEADER = LazyPattern(r"""(?i)
    (?: authorization ["']? \ ?[:=]\ ? ["']? (?:bearer|basic|token|bot) | \bbearer )
    \ (?P<value> [\w+/=~-]++ (?:\.[\w+/=~-]++)*+ ) (?! [(\[] | \.\. )""")
_ELEMENT = LazyPattern(r"(?i) <(?:password|passphrase)> (?P<value> [^\s<…]{1,200}+ ) </")
_COMMAND = LazyPattern(rf"""
    (?: sshpass\ -p\ ?
      | \b(?:mysql|mariadb) [^\n]{{0,80}}? \ -p(?=\S)
      | \bcurl\b [^\n]{{0,120}}? \ (?:-u|--user) \ ["']? [\w.@-]{{1,60}} : ) {VALUE}""")

# With no word for a credential: `jellyfin: paul / …`, `u: paul p: …`.
_BARE_PAIR = LazyPattern(
    rf"(?: [:→]\ [\w.@-]{{2,60}}+ \ /\  | \bu:\ ?[\w.@-]{{2,60}}+ ,? \ p:\ ? ) {VALUE}"
)


def _is_variable(match: re.Match[str]) -> bool:
    """`API_TOKEN=…` in an environment is a secret whatever its value looks like."""
    value = match["value"]
    if not match["name"].isupper() or " " in value or not is_literal(value):
        return False
    # With spaces or a colon it may be a constant in code: `EXPIRED_TOKEN = "expired_token"`.
    names_itself = match["name"].lower() in value.lower() or value.isupper()
    return match["sign"] == "=" or (len(value) >= _SHORTEST_CONSTANT and not names_itself)


def _sets_password(match: re.Match[str]) -> bool:
    value = match["value"]
    if not match["quote"]:
        return _is_variable(match) or looks_like_password(value)
    is_message = value.endswith((":", ".")) or (" " in value and not match["name"].isupper())
    return is_literal(value) and not is_message


def _sets_key(match: re.Match[str]) -> bool:
    if _NOT_A_CREDENTIAL.search(text_before(match)):
        return False
    # Too many things are called a key for that name alone to be enough.
    return (_is_variable(match) and match["name"] != "_KEY") or looks_like_key(match["value"])


def _is_credential(value: str) -> bool:
    """A short one in base 64 may have no digit, but it mixes cases as no word does."""
    mixes_cases = not value[1:].islower() and not value.isupper()
    is_base64 = len(value) >= _SHORTEST_BASIC_CREDENTIAL and mixes_cases and is_literal(value)
    return is_base64 or looks_like_key(value)


RULES = (
    Rule("a password", _URL, by_value(is_literal), ("://",)),
    Rule("a token", _HEADER, by_value(_is_credential), ("bearer", "authorization")),
    Rule("a password", _COMMAND, by_value(is_literal), ("sshpass", "mysql", "mariadb", "curl")),
    Rule("a password", _ELEMENT, by_value(is_literal), ("</pass",)),
    Rule("a password", _BARE_PAIR, by_value(looks_random), (" / ", " p:")),
    Rule("a password", _PASSWORD, _sets_password, ("pass", "mdp", "psk", "pw")),
    Rule("an API key", _KEY, _sets_key, ("key",)),
    Rule("a token", _TOKEN, _sets_key, ("token", "secret", "jeton")),
)
