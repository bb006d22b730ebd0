"""The level of a text, from its grammar and from whether it belongs to a domain."""

import unicodedata
from dataclasses import dataclass

from cloison.language.detectors import DETECTORS
from cloison.language.patterns import LazyPattern, word_set
from cloison.language.secrets import redact
from cloison.search.terms import fold, is_english, words
from cloison.search.themes import NO_DOMAIN, WORD, ThemeScores, domains, read, themes, themes_of

IDENTITY, RESIDENT, SKILL, REFERENCE, EPISODE = range(5)

# On the scale of `Reading.pull`.
_CLEAR_LEAD = 0.03
_WORTH_OF_A_HABIT = 0.1
# Resident memory is small, so a text with no sign of belonging there stays out.
_COST_OF_A_PLACE = 0.04

_CHARACTER = LazyPattern(r"""^(?:
    (?:you\ are|you're|tu\ es|vous\ etes)\ (?:an?|the|my|une?|mon|ma|l')
    | (?:your|ton|ta|tes|votre|vos)\ (?:tone|ton|voice|voix|values?|valeurs|role|personalit\w+)\b
    | (?:you|tu)\ (?:value|refuse|refuses|never\ lie|ne\ mens)\b )""")
_SIGNPOST = LazyPattern(r"""\b(?:see|in|under|voir|dans|cf)\b\W+\[\[ | (?:→|->|:)\ ?\[\[
    | \b(?:is|are|est|sont)\ (?:in|dans)\ (?:[\w']+\ ){1,2}wiki\b""")
_USER = r"(?: (?:i|je|the\ user|user|l'utilisat\w+|he|she|they|il|elle)\ | j' )?"
_RULE = LazyPattern(rf"""^{_USER} (?: (?:\w+ly\ )?prefer\w* | always | never | toujours | jamais
    | do\ not | don't | avoid | evite[rz]? | please | merci\ de | ne\ (?:pas|jamais|rien|plus)
    | (?:ne\ |n')[\w'\ ]+\ jamais | \w+\ toujours | by\ default | par\ defaut )\b""")
_TASTE = LazyPattern(rf"""^{_USER} (?: (?:dis)?likes? | loves? | hates? | wants? | expects?
    | values? | appreciates? | does\ not | doesn't | aime | n'aime | adore | deteste | veu[tx]
    | ne\ veu[tx] | would\ rather | finds | thinks | speaks | reads | writes | works | trouve
    | parle | lit | ecrit | souhaite | apprecie | no | pas\ d[e'] | \w+-moi )\b""")
_OCCUPATION = LazyPattern(r"""^(?: (?:the\ )?user\ is | i\ am | i'm | l'utilisat\w+\ est
    | je\ suis )
    \ (?:an?|une?)\ (?!bit|little|peu) | ^(?:\w+\ ){,2}(?:works?\ as|travaille\ comme)\ """)
_ABOUT_THE_USER = LazyPattern(
    r"\b(?: i | me | my | je | j | moi | user | utilisat\w+ | prefer\w* )\b"
)

_BETWEEN_WORDS = LazyPattern(r"[›*_:—–]")
_OVER_PREFERENCES = LazyPattern(r"\b(?: preferences? | style | user | utilisateur | about\ me )\b")
_OVER_PROCEDURES = LazyPattern(
    r"\b(?: procedure | how[\ -]?to | workflow | runbook | routine )s?\b"
)
_OVER_EVENTS = LazyPattern(
    r"\b(?: log | journal | history | historique | decisions | incidents )\b"
)


SIGNS_OF_AN_EPISODE = 2

_MONTH = r"""(?: jan(?:uary|vier)? | feb(?:ruary)? | fevrier | mar(?:ch|s)? | apr(?:il)? | avril
    | ma[iy] | june? | juin | july? | juillet | aug(?:ust)? | aout | sept?(?:ember|embre)?
    | oct(?:ober|obre)? | nov(?:ember|embre)? | dec(?:ember|embre)? )\b"""
_WEEKDAY = r"""(?: (?:mon|tues|wednes|thurs|fri|satur|sun)day
    | (?:lun|mar|mercre|jeu|vendre|same)di | dimanche )\b"""
_SPAN = rf"""(?: {_MONTH} | {_WEEKDAY} | week(?:-?end)? | month | year | night | term | semester
    | quarter | spring | summer | autumn | fall | winter | semaine | mois | an(?:nee)? | nuit
    | trimestre | semestre | printemps | ete | automne | hiver )"""
_DAY = rf"""(?: \d{{4}}-\d\d(?:-\d\d)? | \d\d?/\d\d(?:/\d{{2,4}})?
    | \d\d?(?:st|nd|rd|th|er)?\ (?:of\ )?{_MONTH} | {_MONTH}\.?\ \d{{1,4}} )"""

_GONE_BY = LazyPattern(rf"""\b(?: yesterday | ago | hier | (?<!the\ )last\ {_SPAN}(?!'s)
    | {_SPAN}\ (?:dernier|derniere|passee?) | il\ y\ a\ \w+\ (?:jours?|semaines?|mois|ans?)
    | this\ morning | ce\ matin | cette\ nuit )\b""")
_DATED = LazyPattern(rf"""^\W* (?: (?:on|le|the)\ )? (?:{_WEEKDAY},?\ )? {_DAY}
    | ^(?:in|en|debut|fin|mi)[\ -](?:{_MONTH}|\d{{4}}\b) | ^(?:today|aujourd'hui)\b
    | ^(?:on\ )?{_WEEKDAY}\ ?[,:] | ^[^:]{{,30}} \b(?:du|of|on)\ {_DAY} [\d\ ]* :""")
_ANY_DATE = LazyPattern(rf"\b(?: {_DAY} | (?:in|en)\ (?:{_MONTH}|20\d\d\b) | {_WEEKDAY} )")

_IRREGULAR = word_set("""was were had did didn wasn weren couldn went got made took came saw met
    said told bought built found gave lost paid ran sent spent won wrote broke chose fell felt flew
    forgot began became brought caught drove ate grew heard held kept knew learnt sold slept spoke
    stole swam taught thought threw understood woke wore blew froze hung rang rode withdrew rebuilt
    rewrote redid""")
_NOT_PAST = word_set("""need speed feed seed red bed shed embed hundred indeed based located named
    called married retired interested preferred allowed required limited unlimited advanced shared
    self-hosted dedicated expected exceed proceed succeed breed pied assied led oled""")
# Alone, these mostly describe how a thing is: "Backups encrypted with a key".
_DESCRIPTIVE = word_set("""closed hosted stored encrypted registered enrolled insured employed
    managed powered backed scheduled capped billed priced mounted exposed connected restricted
    reserved taught held kept covered graded weighted assessed served used""")
_HABITUAL = LazyPattern(r"""\b(?: \w{3,6}(?<!holi)days | every | each | daily | nightly | weekly
    | monthly | yearly | chaque | tou(?:te)?s\ les )\b""")
_MAKES_A_STATE = word_set("""is are be being am s re m isn aren get gets stay stays remain remains
    a an the each every any no my our its their his her with of for in on by at to as when if
    unless until once than per""")
_ADVERB = LazyPattern(
    r"\w+ly | not | never | always | only | also | now | still | all | both | just"
)
_PRESENT = word_set("""is are am must should can needs costs runs uses goes lives takes wants
    prefers likes requires includes covers expires renews starts holds stores keeps pays gets sits
    go has est sont doit doivent faut peut""")
_SUBORDINATE = LazyPattern(r"""\b(?: that | which | who | because | since | if | when | unless
    | qui | que | qu | dont | car | si | quand )\b [^,;:.]* | \([^)]*\) | \b(?:was|were)\ born\b""")
_WORD = LazyPattern(r"[\w-]+")

_PARTICIPLE = r"""(?: \w+ée?s? | (?:re|dé)?faite?s? | \w*(?:pris|mis)e?s? | dit | \w*écrit
    | \w*ouvert | offert | eu | pu | dû | su | vu | lu | reçu | voulu | fallu | plu
    | \w{2,}[dntcrp]u | conclu | résolu | fini | choisi | réussi | suivi | dormi | servi | fourni
    | établi | \w+eint )\b"""
_FRENCH_ADVERB = r"(?:(?:pas|plus|jamais|bien|mal|enfin|déjà|tout|trop|encore|aussi|\w+ment)\ )*"
_FRENCH_PAST = LazyPattern(rf"""\b(?: ai | a | avons | ont | [sm]'(?:est|en\ est) | se\ sont
        | me\ suis | nous\ sommes )\ {_FRENCH_ADVERB} {_PARTICIPLE}
    | \b(?: est | sont | suis | sommes )\ {_FRENCH_ADVERB}
        (?: allé | tombé | arrivé | parti | mort | venu | revenu | devenu | rentré | passé | resté )
        e?s?\b
    | \b(?: étai(?:[st]|ent) | avai(?:[st]|ent) )\b""")
_FRENCH_NOTE = LazyPattern(r"""^(?! \w+[it]té\b | \w+ité\b | bas[ée] | situé | marié | âgé )
    (?: \w{3,}ée? | reçu | vu | fini | pris | perdu | rendu | obtenu | réussi | choisi )
    \ (?: le | la | les | l' | une? | mon | ma | mes | deux | de\ ne | d'\w+er\b | de\ \w+er\b )""")
_FRENCH_DATED_NOTE = LazyPattern(r"""(?<!\w) (?! fermé | renouvelé | prévu | prélevé | née?\ | fixé)
    (?: \w{3,}ée?s? | faite?s? | reçue?s? | rendue?s? ) \ (?: le\ \d\d?(?:er)?[\ /]\w
    | avec\ \d )""")


_DETECTED = {
    "ip_address": "a network address",
    "mac_address": "a network address",
    "host_port": "a host or a port",
    "iban": "an account number",
    "money": "an amount of money",
    "email": "an e-mail address",
    "phone": "a phone number",
    "postal_address": "a postal address",
}
_NAME = r"[A-ZÀ-Ý][a-zà-ÿ]+"
_WRITTEN = {
    "a machine's name": LazyPattern(r"""(?<![\w./-]) (?!(?:utf|iso|gpt|sha|covid|rfc|top|mid)-)
        [a-z]{2,12}-0\d\b | (?i:\b(?:vlan|vm|lxc|container|conteneur))\ \d{2,4}\b
        | (?<![\w./@-]) [a-z][a-z-]{,30}\d{1,3} (?:\.[a-z][a-z\d-]{,30}){1,4} \.[a-z]{2,6}\b
        | (?i:\b(?:host(?:name)?|h[oô]te|server|serveur|nas|router|routeur|hypervisor))
          (?:\ ?[:=] | \ (?:is|est)(?:\ (?:at|called|named))? | \ s['’]appelle) \ `?
          [a-z][a-z-]{1,30} (?:\d{1,3} | (?:\.[a-z][a-z\d-]{1,30}){1,4}) \b"""),
    "an identifier": LazyPattern(r"""\b(?!ISO|RFC|UTF|SHA|AES|GPT|PEP|UTC|GMT)[A-Z]{2,5}-\d{3,}\b
        | (?i:\b(?:number|num[ée]ro|n°|siret|siren|reference|référence))
          (?:\ [^\W\d]+){,3} \ ?:?\ ? [A-Z]{,4}\d[\d\ -]{3,}\d"""),
    "a rate": LazyPattern(r"""(?i)
    \b(?:rate|taux|commission|discount|remise|deposit|acompte|vat|tva)
        \b [^.;\d]{,30} \d[\d.,]*\ ?%
    | \b(?: tjm | (?:day|daily|hourly)\ rate | (?:tarif|taux)\ (?:journalier|horaire) )\b
        [^.;\d]{,30} \d+
    | \b(?:charges?|bills?|facturen?t?)\b [^.;\d]{,30} \d{2,}
        \ ?(?:/|per\ |an?\ |par\ |de\ l['’]) (?:day|hour|jour|heure|[hj])\b"""),
    "someone's details": LazyPattern(rf"""\b(?:Dr|Prof|Mrs?|Ms|Mme)\.?\ {_NAME}
        | (?i:\b(?:dentiste?|doctor|médecin|accountant|comptable|landlord|manager|supervisor))
          \ (?:is|est|s['’]appelle)\ (?:Dr\.?\ )?{_NAME}
        | (?:\w+['’]s\ birthday | (?i:anniversaire)\ d[e'’]) [^.;\d]{{,40}} \d\d?"""),
}
_RELATION = LazyPattern(rf"""\b(?i: clients? | cliente | customers? | employer | employeur | boss
    | patronn?e? | colleague | coll[èe]gue | supplier | fournisseur | partner | wife | husband
    | daughter | son(?=\ is|,) | femme | mari | compagne | compagnon | fille | fils | tutor )
    (?:\ principale?)? (?:\ ?[:,] | \ (?:is|are|est|sont|s['’]appelle))? \ (?P<name>{_NAME})""")
_DEALINGS = LazyPattern(rf"""(?<![Hh]abite\ ) (?<![Vv]i[st]\ ) (?<!ée\ ) (?<!é\ ) (?<!short\ )
    \b(?: for | at | to | with | cc | chez | pour | avec | à | au | aux ) \ (?P<name>{_NAME})""")
_NOBODY = word_set("""english french spanish german italian portuguese dutch chinese japanese
    british american celsius markdown utc monday tuesday wednesday thursday friday saturday
    sunday""")
_LINK = LazyPattern(r"\[\[[^\[\]\n]*\]\]")
# A limit that binds the agent shapes every answer, though it holds a figure.
_SPENDING_LIMIT = LazyPattern(r"""(?i) \b(?:ask|check\ with|confirm|demande[rz]?)\b .*
    \b(?:before|avant)\b
    | \b(?:never|jamais)\b .* \b(?:without|sans)\b""")
_FORBIDS = LazyPattern(r"""(?i) \W* (?:(?:please|you|tu|vous|merci\ de)\ )? (?:(?:must|should)\ )?
    (?: never | not | do\ not | don['’]t | refuse\w* | jamais | (?:il\ est\ )?interdi\w+
      | n(?:e\ |['’]) (?:[\w'’]+\ ){,3} (?:jamais|pas|rien|plus|aucune?) )\b""")


SIGNS_OF_A_PROCEDURE = 3

_VERBS = word_set("""add adjust answer apply approve archive ask assign attach back bake block boil
    book boot bring build buy call cancel change charge chase check choose clean clear click clone
    close collect commit compare compile complete configure confirm connect cook copy correct count
    create cut define delete deploy describe disable do download draft drain draw drink drop dry
    edit email empty enable enter explain export feed fetch file fill find finish fix flash flush
    fold follow gather generate get give go group highlight hold identify import insert inspect
    install invite keep label launch learn leave let lie link list listen load lock log look make
    mark measure merge mix mount move name note notify open order outline pack paste pay pick ping
    place plan plug post pour practice practise preheat prepare press print proofread prune publish
    pull push put read reboot rebuild record redo refresh reload remove rename renew repeat replace
    reply request reset restart restore retry review rewrite rinse rotate run save scan schedule
    search select send serve set share shut sign skim sleep solve sort start stir stop store submit
    summarise summarize swap switch sync tag take tell test translate try turn type unmount unplug
    update upgrade upload use validate verify wait walk warm wash watch water weigh wipe write""")
_INFINITIVE = LazyPattern(r"[a-z]{2,}(?:er|ez|ir|[dv]re|[aeit]tre|[^t]ure|ire) | [dl]ire")
_LOOKS_INFINITIVE = word_set("""after another either never other over rather their together under
    whether hier premier dernier janvier fevrier notre votre autre entre contre quatre chez assez
    server router user customer docker cluster dossier fichier loyer soir heure voiture facture
    chapitre livre lettre titre semestre trimestre memoire manager teacher partner father mother
    sister brother daughter number paper summer winter september october november december""")
_DETERMINER = LazyPattern(r"(?: the | an? | each | every | all | it | them | your | my ) \b")
_NO_VERB = word_set("""and or but for in on at to of with from by about after before if when once
    twice not only is are was has have all as than then so like without during under over until""")
_LABEL = LazyPattern(r"\W* \w+ [*_\s]* :")
_FINITE = LazyPattern(r"\b(?: is | are | was | were | has | est | sont ) \b")

_BETWEEN_CLAUSES = LazyPattern(r"""[,;:\n→] | [-=]> | \.\s | \s[-–—]\s | (?<!\S)\d[.)]\s
    | \b(?: and | then | et | puis | ensuite | enfin | (?:step|etape)\ \d )\b""")
_BEFORE_THE_VERB = LazyPattern(r"""^[\s*•-]* (?: (?: first | next | finally | always | just | also
    | d'abord | toujours | bien | tout | i | we | you | le | la | les | se | lui | y | en )\s+
    | [ls]' )*""")
_NUMBERED = LazyPattern(r"""(?s) (?<!\S)\(?1[.)/]\s .+ (?<!\S)\(?2[.)/]\s
    | \b(?:step|etape)\ 1\b .+ \b(?:step|etape)\ 2\b""")
_ORDER = LazyPattern(r"""\b(?: then | finally | afterwards | puis | ensuite | enfin | d'abord )\b
    | (?:^|[,:;]\ )first\b | (?:→|[-=]>) .+ (?:→|[-=]>)""")
_OCCASION = LazyPattern(r"""^(?: to | how\ to | for | when(?:ever)? | if | before | after | every
    | each | in\ case | pour | comment | afin | quand | lorsqu\w* | si | avant | apres | chaque
    | en\ cas | tous | toutes | la\ veille | le\ (?:matin|soir|jour) | once
    | une\ fois )\b [^,:]* [,:] | ^[^,:.]{3,60} :\s""")
_PURPOSE = LazyPattern(r"^(?: (?:how\ )?to\ \w+ | (?:pour|comment)\ (?:\w+\ )?\w+(?:er|ir|re)\b )")
_METHOD = LazyPattern(r"""^[^:]* \b(?: procedure | routine | checklist | workflow | process(?:us)?
    | method(?:e)? | steps | etapes | how\ to | marche\ a\ suivre | runbook
    | ritu[ae]l )\b [^:]* :""")


@dataclass(frozen=True)
class LevelChoice:
    """The level that a text belongs at, and why."""

    level: int
    sure: bool
    reason: str
    about_user: bool
    """It describes the user, so at level 1 it goes to USER.md rather than MEMORY.md."""


def choose_level(reading: ThemeScores, heading: str = "") -> LevelChoice:
    text, folded = reading.text, fold(reading.text)
    if not any(map(str.isalpha, text)):
        return LevelChoice(REFERENCE, False, "It has no words to judge by.", False)
    datum = domain_fact(text)
    if _CHARACTER.match(folded) and not datum:
        return LevelChoice(IDENTITY, True, "It tells the agent who it is.", False)
    if _SIGNPOST.search(folded) and not datum:
        return LevelChoice(RESIDENT, True, "It is a signpost to the wiki.", False)
    lead = _generality(reading) + _WORTH_OF_A_HABIT * bool(_OVER_PREFERENCES.search(fold(heading)))
    if level_choice := _task_or_event(text, fold(heading), lead):
        return level_choice
    if datum:
        return LevelChoice(REFERENCE, True, datum, False)
    if (party := party_over(heading)) and not _is_a_rule_for_the_agent(text):
        return LevelChoice(REFERENCE, True, f"It is a lasting fact about {party}.", False)
    if _OCCUPATION.match(folded):
        return _resident(text, sure=True)
    if lead > 0 or is_rule(text):
        return _resident(text, sure=is_rule(text) or lead >= _CLEAR_LEAD)
    is_clear = lead <= -_COST_OF_A_PLACE or not reading.words_for(themes_of(NO_DOMAIN))
    return LevelChoice(
        REFERENCE, is_clear, "It is a lasting fact that only some tasks need.", False
    )


def is_rule(text: str) -> bool:
    """It opens with "always", "never", "prefers" or the like."""
    return bool(_RULE.match(fold(text)))


def party_over(heading: str) -> str | None:
    """The person or firm that a heading names, if any.

    Under "Client Orvanne", what has no subject is said of Orvanne, and not of the user.
    """
    return relation_in(" ".join(_BETWEEN_WORDS.sub(" ", heading).split()))


def is_general(reading: ThemeScores) -> bool:
    """Whether something resident holds in every domain."""
    folded = fold(reading.text)
    return _generality(reading) > 0 or bool(_CHARACTER.match(folded) or _OCCUPATION.match(folded))


def of_one_domain(text: str) -> str | None:
    """Why the text is a single domain's, if its words plainly say so."""
    [reading] = read([text])
    if _SIGNPOST.search(fold(text)):
        return None
    if name := relation_in(text):
        return f'It names someone ("{name}") from one part of your life.'
    telling = {
        theme: word
        for theme in themes()
        for word, weight in reading.clues[theme].items()
        if weight >= WORD
    }
    if len({theme.domain for theme in telling}) != 1:
        return None
    theme, word = next(iter(telling.items()))
    return None if is_general(reading) else f'It is about {theme.title} ("{word}").'


def _task_or_event(text: str, heading: str, lead: float) -> LevelChoice | None:
    """A text that is plainly about how to answer needs one more sign."""
    more = int(lead >= _CLEAR_LEAD)
    steps = procedure_signs(text) + 2 * bool(_OVER_PROCEDURES.search(heading))
    event = episode_signs(text) + bool(_OVER_EVENTS.search(heading))
    if steps >= SIGNS_OF_A_PROCEDURE + more and steps > event:
        return LevelChoice(SKILL, True, "It gives the steps of a task.", False)
    if event >= SIGNS_OF_AN_EPISODE + more and not is_rule(text):
        return LevelChoice(EPISODE, True, "It tells of something that happened.", False)
    return None


def _generality(reading: ThemeScores) -> float:
    """Above 0, the text is more about the user and how to answer than about any domain."""
    pulls = {domain: reading.pull(themes_of(domain)) for domain in domains()}
    folded = fold(reading.text)
    is_habit = is_rule(reading.text) or _TASTE.match(folded) or is_order(reading.text)
    leaning = _WORTH_OF_A_HABIT if is_habit else -_COST_OF_A_PLACE
    return pulls.pop(NO_DOMAIN) + leaning - max(pulls.values())


def _is_a_rule_for_the_agent(text: str) -> bool:
    return is_rule(text) and not _resident(text, sure=True).about_user


def _resident(text: str, *, sure: bool) -> LevelChoice:
    folded = fold(text)
    is_instruction = is_order(text) or is_rule(text)
    if is_instruction and not _ABOUT_THE_USER.search(" ".join(folded.split()[:2])):
        return LevelChoice(RESIDENT, sure, "It is a standing instruction, for every answer.", False)
    return LevelChoice(RESIDENT, sure, "It describes the user, and shapes most answers.", True)


def episode_signs(text: str) -> int:
    folded = fold(text)
    main = _SUBORDINATE.sub(" ", unicodedata.normalize("NFC", text).lower().replace("’", "'"))
    words = _WORD.findall(main)
    is_present = not _PRESENT.isdisjoint(words)
    is_french_past = _FRENCH_PAST.search(main) or _FRENCH_NOTE.match(main)
    is_noted = _FRENCH_DATED_NOTE.search(main) and not is_present
    if is_french_past or is_noted or _is_english_past(words, folded):
        return 2 + bool(_ANY_DATE.search(folded) or _GONE_BY.search(folded) or not is_present)
    if _GONE_BY.search(folded) or _DATED.search(folded):
        return 2 + (not is_present)
    return int(bool(_ANY_DATE.search(folded)) and not is_present)


def _is_english_past(words: list[str], folded: str) -> bool:
    """A form in -ed is a past tense, unless what is around it makes it a state or an adjective."""
    is_dated = _ANY_DATE.search(folded) and not _HABITUAL.search(folded)
    words = [word for word in words if not _ADVERB.fullmatch(word)]
    for at, word in enumerate(words):
        before = words[at - 1] if at else ""
        if not _may_be_past(word) or before in _MAKES_A_STATE:
            continue
        is_told = before in ("i", "we", "he", "she", "they", "have", "has", "ve")
        describes = word in _DESCRIPTIVE and not is_dated
        if is_told or (_PRESENT.isdisjoint(words[: at + 4]) and not describes):
            return True
    return False


def _may_be_past(word: str) -> bool:
    return word in _IRREGULAR or (word.endswith("ed") and word not in _NOT_PAST and "-" not in word)


def is_safeguard(text: str) -> bool:
    """It holds the agent back, which it can only do from within the prompt."""
    return bool(_FORBIDS.match(text) or _SPENDING_LIMIT.search(text))


def domain_fact(text: str) -> str | None:
    """Why the text belongs in the wiki and not in every prompt, if it plainly does."""
    text = _LINK.sub(" ", redact(text))
    for name, kind in _DETECTED.items():
        if (found := DETECTORS[name](text)) and not (
            name == "money" and _SPENDING_LIMIT.search(text)
        ):
            return _because(kind, found)
    for kind, pattern in _WRITTEN.items():
        if match := pattern.search(text):
            return _because(kind, match[0])
    return None


def relation_in(text: str) -> str | None:
    """The name of someone who is said to be the user's client, colleague or kin."""
    return _name_in(text, _RELATION)


def party_in(text: str) -> str | None:
    """Wider, and less sure: any name that the user works for, writes to or deals with."""
    return relation_in(text) or _name_in(text, _DEALINGS)


def _name_in(text: str, pattern: LazyPattern) -> str | None:
    names = (found["name"] for found in pattern.finditer(_LINK.sub(" ", redact(text))))
    return next((name for name in names if name.lower() not in _NOBODY), None)


def _because(kind: str, excerpt: str) -> str:
    return f'It holds {kind} ("{excerpt.strip()}"), which only some tasks need.'


def procedure_signs(text: str) -> int:
    folded = _folded(text)
    if _NUMBERED.search(folded):
        return SIGNS_OF_A_PROCEDURE + 1
    occasion = _OCCASION.match(folded)
    body = folded[occasion.end() :] if occasion else folded
    clauses = [c.strip() for c in _BETWEEN_CLAUSES.compiled.split(body) if c.strip()]
    in_english = is_english(words(text))
    orders = sum(_is_order(clause, in_english) for clause in clauses)
    framing = bool(_ORDER.search(folded)) + bool(occasion)
    framing += bool(occasion and (_PURPOSE.match(folded) or _METHOD.match(folded)))
    if not orders:
        return framing + (len(clauses) > 2 and framing > 1)
    return orders + framing


def is_order(text: str) -> bool:
    """It opens with an imperative, or with a French infinitive. "Name: Sam" does not."""
    if _LABEL.match(text):
        return False
    return _is_order(_BETWEEN_CLAUSES.compiled.split(_folded(text))[0], is_english(words(text)))


def _folded(text: str) -> str:
    """Without its accent, « à » would pass for an English article."""
    return fold(text.replace(" à ", " at "))


def _is_order(clause: str, in_english: bool) -> bool:
    verb, _, rest = _BEFORE_THE_VERB.sub("", clause).partition(" ")
    verb = verb.rstrip(".!")
    if _FINITE.search(" ".join(rest.split()[:2])):
        return False
    is_infinitive = _INFINITIVE.fullmatch(verb) and verb not in _LOOKS_INFINITIVE
    if verb in _VERBS or (is_infinitive and not in_english):
        return True
    is_bare = verb.isalpha() and verb not in _NO_VERB and not verb.endswith(("s", "ed", "ing"))
    return is_bare and len(verb) > 3 and bool(_DETERMINER.match(rest))
