"""Named kinds of data that a bank's mission can forbid, each found by its written form."""

import ipaddress
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from types import MappingProxyType

from cloison.language.patterns import LazyPattern

_DIGIT = LazyPattern(r"\d")
_HIGHEST_PORT = 65_535
_IBAN_LENGTHS = range(15, 35)
_PHONE_DIGITS = range(9, 16)


@dataclass(frozen=True)
class _Form:
    """One way of writing a kind of data. `clue` is a quick test that rules most texts out."""

    pattern: LazyPattern
    confirms: Callable[[re.Match[str]], bool] = bool
    clue: LazyPattern = _DIGIT

    def find(self, text: str) -> str | None:
        if not self.clue.search(text):
            return None
        return next((m[0] for m in self.pattern.finditer(text) if self.confirms(m)), None)


def _any_of(*forms: _Form) -> Callable[[str], str | None]:
    return lambda text: next(filter(None, (form.find(text) for form in forms)), None)


_OCTET = r"(?: 25[0-5] | 2[0-4]\d | 1\d\d | [1-9]?\d )"
_RESOLVERS = ("0.0.0.0", "1.1.1.1", "8.8.", "9.9.9.9")
_IPV4 = _Form(
    LazyPattern(rf"""(?i) (?<![\w.]) (?<!version\ ) (?<!firmware\ ) (?<!release\ ) (?<!section\ )
        (?<!==) {_OCTET} (?:\.{_OCTET}){{3}} (?:/\d\d?)? (?!\w|\.\d)"""),
    # Four single digits are a version or a heading, but for a resolver such as 9.9.9.9.
    lambda match: len(match[0]) > len("1.2.3.4") or match[0].startswith(_RESOLVERS),
    LazyPattern(r"\.\d+\.\d"),
)


def _is_ipv6(match: re.Match[str]) -> bool:
    try:
        ipaddress.IPv6Interface(match[0])
    except ValueError:
        return False
    # `a::b` is code and `[1::2]` a slice. A real address has a full group somewhere.
    return bool(re.search(r"(?=[a-f]*\d)[\da-f]{4}", match[0], re.IGNORECASE))


_IPV6 = _Form(
    LazyPattern(r"(?i) (?<![\w:]) (?:[\da-f]{0,4}:){2,7} [\da-f]{0,4} (?:/\d{1,3})? (?![\w:])"),
    _is_ipv6,
    LazyPattern(r":\w{0,4}:"),
)

_MAC = _Form(
    LazyPattern(r"""(?i) (?<![\w.-]) (?<!\b[\da-f]{2}:)
        (?: [\da-f]{2} (?P<mark>[:-]) (?:[\da-f]{2}(?P=mark)){4} [\da-f]{2}
          | (?=[\d.]{0,13}[a-f]) [\da-f]{4} (?:\.[\da-f]{4}){2} ) (?! \w | [:.-]\w )"""),
    lambda match: match["mark"] == ":" or not match[0].replace("-", "").isdigit(),
    LazyPattern(r"[:.-]\w{2,4}[:.-]"),
)

_SOURCE_FILE = LazyPattern(r"""(?i) \.(?: py | [jt]sx? | md | rs | go | [ch] | cpp | java | rb | php
    | txt | json | ya?ml | toml | html | css | sh | log | csv | pdf | sql )$""")
_MACHINE_NAME = LazyPattern(r"\.[a-z]{2,}$ | ^localhost$ | ^[a-z][a-z-]*\d+$ | ^\d+(?:\.\d+){3}$")
_FAMILIAR_PORT = LazyPattern(r"80 | 443 | 3000 | 3306 | 5000 | 5432 | 6379 | 11434 | [89]\d{3}")
_NOT_A_HOST = LazyPattern(r"total | prix | price | tarif | r[ée]f | id | code | tel | iso\d*")


def _is_host_and_port(match: re.Match[str]) -> bool:
    host, port = match["host"], match["port"]
    if int(port) > _HIGHEST_PORT or _SOURCE_FILE.search(host) or _NOT_A_HOST.fullmatch(host):
        return False
    if _FAMILIAR_PORT.fullmatch(port):
        return bool(_MACHINE_NAME.search(host)) or (host.islower() and host.isalpha())
    # A short number after a name is more often a tag, a verse or a line: postgres:16, jn3:16.
    return bool(_MACHINE_NAME.search(host)) and (len(port) > 2 or port == "22")


_HOST_AND_PORT = _Form(
    LazyPattern(r"(?<![\w.-]) (?P<host>[\w.-]++) : (?P<port>[1-9]\d{1,4}) (?! \w | [.,:-]\d )"),
    _is_host_and_port,
    LazyPattern(r":\d"),
)
_PORT = _Form(
    LazyPattern(r"""(?i) (?<![\w-]) (?<!de\ ) (?<!usb\ ) ports? (?:\ (?:tcp|udp))? (?:\ ?[:=])? \ ?
        (?P<port>[1-9]\d{1,4}) (?! \w | [.,:]\d | \s?(?:[€$%]|euros?|min|km|h\b) )
      | \b (?P<numbered>[1-9]\d{1,4}) / (?:tcp|udp) \b"""),
    lambda match: int(match["port"] or match["numbered"]) <= _HIGHEST_PORT,
    LazyPattern(r"[Pp](?:ort|ORT) | /[tuTU]"),
)
_PRIVATE_SUFFIX = r"\.(?: lan | local(?:domain)? | internal | home\.arpa | ts\.net )"
_PRIVATE_NAME = _Form(
    LazyPattern(rf"""(?<![\w.@-]) (?!(?:env|threading|settings|config|self)\.)
        (?:[a-z\d][a-z\d-]{{0,62}}+\.){{0,4}}? [a-z\d][a-z\d-]{{0,62}}+ {_PRIVATE_SUFFIX}
        (?! [\w(-] | \.\w )"""),
    clue=LazyPattern(_PRIVATE_SUFFIX),
)

_AMOUNT = r"\d{1,12}+ (?:[\s,.']\d{3}(?!\d)){0,4}+ (?:[.,]\d\d?)?+ (?:\s?(?:k|K|M|Md|millions?)\b)?"
_CURRENCY_CODE = r"(?: EUR | USD | GBP | CHF | CAD | AUD | JPY )"
_MONEY = _Form(
    LazyPattern(rf"""
        (?<![\w.,]) {_AMOUNT} \s? (?:d['’]|de\ )?
        (?: [€£¥] | \$(?![\w{{(]) | k?{_CURRENCY_CODE}\b
          | (?i: euros? | eur | dollars? | bucks )\b )
      | (?: [€£¥]\s? | \$ (?= \d\d | \d[.,]\d | \d[kKM]\b ) | \b{_CURRENCY_CODE}\s? ) {_AMOUNT}
      | (?: (?<=costs\ ) | (?<=cost\ ) | (?<=paid\ ) | (?<=for\ ) ) \$\d\b  # and not a shell's $1
    """),
)

_EMAIL = _Form(
    LazyPattern(r"""(?i) (?<![\w.+-]) (?!git@) [\w.+-]++ @ (?:[a-z\d-]{1,63}+\.){1,6} [a-z]{2,24}
        (?! [\w-] | \.\w | :\S )"""),
    # Images for dense screens, systemd units and SSH logins are written alike.
    lambda match: not match[0].endswith((".png", ".jpg", ".service", ".timer", ".lan", ".local")),
    LazyPattern("@"),
)

_PHONE = _Form(
    LazyPattern(r"""(?<![\w.+/-]) (?<!\d\s) (?:
        \+[1-9]\d{0,2} (?: [\s.-]? (?:\(\d{1,3}\)|\d{1,4}+) ){2,6}                  # international
      | 0[1-9] (?P<gap>[\s.-]?) \d\d (?:(?P=gap)\d\d){3}                            # France
      | 0\d{2,4} \s \d{3,4} \s? \d{3,4}                                             # Britain
      | (?: \([2-9]\d\d\)\s? | [2-9]\d\d[.-] ) [2-9]\d\d [.-] \d{4}                 # North America
    ) (?! \w | [.,:/-]\d | \s\d\d | \s?[€$] )"""),
    lambda match: sum(map(str.isdigit, match[0])) in _PHONE_DIGITS,
)


def _iban(text: str) -> str | None:
    """The longest prefix of a candidate that passes the check: a short word may follow an IBAN."""
    for match in _IBAN.finditer(text):
        candidate = match[0]
        while len(compact := "".join(candidate.split())) >= _IBAN_LENGTHS.start:
            digits = "".join(str(int(sign, 36)) for sign in compact[4:] + compact[:4])
            if len(compact) in _IBAN_LENGTHS and int(digits) % 97 == 1:
                return candidate
            candidate = candidate.rpartition(" ")[0]
    return None


_IBAN = LazyPattern(r"""(?a)
    [A-Z]{2}\d\d (?<!\w{5}) (?:[ \u00a0]?[A-Z\d]{4}){2,7} (?:[ \u00a0]?[A-Z\d]{1,3})? \b""")

_PROPER_WORD = r"[A-ZÀ-Ý][\w'’-]{1,30}+"
_POSTAL_ADDRESS = _Form(
    LazyPattern(rf"""(?<![\w.,:/-]) \d{{1,5}} (?:
        (?:\ ?(?:bis|ter))? ,? \ (?i: rue | avenue | av\. | boulevard | bd | impasse | all[ée]e
            | chemin | quai | place | route | square | faubourg | cours(?=[^\n]{{1,40}}\d{{5}}) )
        (?:\ (?:de\ la|des?|du))? \ (?:de\ l['’]|d['’])? {_PROPER_WORD} (?:\ {_PROPER_WORD}){{0,3}}
        (?: ,?\ \d{{5}}\ {_PROPER_WORD} )?
      | (?:\ ?(?:bis|ter))? ,? \ (?:rue|avenue|boulevard|impasse) \ (?:de\ la|des?|du) \ \w{{3,30}}
      | [A-Z]? (?:\ (?:{_PROPER_WORD}|\d+(?:st|nd|rd|th))){{1,3}}?
        \ (?: Street | St | Avenue | Ave | Road | Rd | Boulevard | Blvd | Lane | Terrace | Crescent
            | (?:Drive|Way|Court|Place|Close|Square) (?=,\ [A-Z]) ) \b (?!\.?\ [A-Z][a-z]) )"""),
)

DETECTORS: Mapping[str, Callable[[str], str | None]] = MappingProxyType(
    {
        "ip_address": _any_of(_IPV4, _IPV6),
        "mac_address": _MAC.find,
        "host_port": _any_of(_HOST_AND_PORT, _PORT, _PRIVATE_NAME),
        "money": _MONEY.find,
        "email": _EMAIL.find,
        "phone": _PHONE.find,
        "iban": _iban,
        "postal_address": _POSTAL_ADDRESS.find,
    }
)
"""By name, functions that return the first excerpt of their kind in a text, or None."""
