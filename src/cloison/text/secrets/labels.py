"""The French and English words that name a credential."""

import re

from cloison.text.patterns import LazyPattern

_LONGEST_OPENING = 18
"""Characters of a label that come before its clue, at most."""
_WORD_START = LazyPattern(r"(?<![^\W_]) [^\W_]")


_LETTERS = bytes(ord(c.lower() if c.isalpha() else " ") for c in map(chr, range(256)))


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

# After a label, these make it the subject of the talk: "password hashing", "login page".
TOPIC = LazyPattern(r"""(?i) \ (?: hash | manager | field | input | form\b | page | screen | reset
    | polic | rule | length | strength | valid | check | column | file\b | bug | ticket | issue
    | error | flow | logic | prompt | dialog | button | link | endpoint | route | service | module
    | function | class | component | test | regex | count | limit | expir | stor | encrypt | handl
    | driver | card\b | adapter | chip | interface | type | format | id\b | name\b | budget )""")
