"""Text to terms, the same way for every language, so that no language has to be set or guessed."""

import re
import threading
import unicodedata
from collections.abc import Sequence
from functools import lru_cache

import Stemmer

from cloison.language.patterns import word_set

# Raise it whenever `terms` changes. What another version derived is rebuilt, dates included.
ANALYSIS_VERSION = 1

# Someone who pastes a long log asks their question before it or after it.
CHARACTERS_READ_AT_EACH_END = 1000

_LONGEST_TERM = 64
_REMEMBERED_TOKENS = 50_000

# Latin, Greek and Cyrillic accents, and the invisible characters that editors leave inside words.
_DROPPED = re.compile("[\u0300-\u036f\u00ad\u200b-\u200d\u2060\ufe00-\ufe0f\ufeff]")
_RESPELLED = {"œ": "oe", "æ": "ae", "ø": "o", "ł": "l", "đ": "d", "ı": "i", "’": "'", "ʼ": "'"}
_RESPELLABLE = re.compile(f"[{''.join(_RESPELLED)}]")

# Thai, kana, Han and Hangul: scripts in which spaces do not separate words.
_UNSPACED = "\u0e01-\u0e4e\u3041-\u30fa\u30fc\u3400-\u9fff\uac00-\ud7a3\U00020000-\U0002ffff"
_VOWEL_SIGNS = "\u0900-\u0963\u0980-\u0dff"  # Indic marks, which \w would split words on
_PART = rf"(?:[^\W_{_UNSPACED}]+|[{_VOWEL_SIGNS}])+"
_THOUSANDS = r"[1-9]\d{0,2}(?:[ ,']\d{3})+(?!\w)"
_TOKEN = re.compile(rf"[{_UNSPACED}]+|{_THOUSANDS}|[a-z](?:\+\+|#)|{_PART}(?:[-._]{_PART})*")
_IS_UNSPACED = re.compile(f"[{_UNSPACED}]").match
_SEPARATOR = re.compile(r"[-._ ,']")
_DIGIT = re.compile(r"\d")

_english = Stemmer.Stemmer("english", 0)
_french = Stemmer.Stemmer("french", 0)
_stemming = threading.Lock()


_ENGLISH = word_set("""
    a about after again all also am an and any anything are aren as at be because been before being
    between both by can could couldn d did didn do does doesn doing don during each ever for from
    had has hasn have haven having he her here hers herself him himself his how i if in into is isn
    it its itself just ll m many me might much must my myself no nor not of off on or other our ours
    out over re s shall she should so some something such t than that their theirs them themselves
    then there they this those to too up us ve very was wasn we were weren what when where whether
    which while who whom whose why will with would wouldn you your yours yourself
""")
_FRENCH = word_set("""
    a ai alors apres as au aucun aucune aupres aussi aux avaient avais avait avant avec avez avoir
    avons c ca ce ceci cela celle celles celui ces cet cette ceux chez combien d dans de deja depuis
    des doit donc dont du elle elles en encore entre es est et etaient etais etait etes etre eu eux
    faut il ils j je l la laquelle le lequel les lesquelles lesquels leur leurs lors lui m ma mais
    me mes moi mon n ne ni nos notre nous on ont ou par pas peut peux pourquoi puis qu quand que
    quel quelle quelles quels qui quoi s sa sans se sera seront ses si soit sommes sont suis sur t
    ta te tes toi tous tout toute toutes tres tu un une vos votre vous y
""")
# Function words in one language that are things in the other: a son, a car, « le but », « un thé ».
_ENGLISH_ONLY = word_set("but the these")
_FRENCH_ONLY = word_set("car comment pour son ton")

_IN_ENGLISH = _ENGLISH | _FRENCH | _ENGLISH_ONLY
_IN_FRENCH = _ENGLISH | _FRENCH | _FRENCH_ONLY

# A question asks "did you buy" and the answer says "bought": no stemmer joins the two.
# Forms that are also French words (met, sent, chose) or common nouns (left, saw) stay apart.
_IRREGULAR = """
    become became, begin began begun, break broke broken, bring brought, build built, buy bought,
    catch caught, child children, choose chosen, come came, draw drew drawn,
    drink drank drunk, drive drove driven, eat ate eaten, fall fell fallen, feed fed, feel felt,
    fight fought, find found, fly flew flown, forget forgot forgotten, freeze froze frozen,
    get got gotten, give gave given, go went gone goes, grow grew grown, hear heard,
    hide hid hidden, hold held, keep kept, know knew known, lead led, learn learnt, lose lost,
    make made, man men, mean meant, pay paid, ride rode ridden, run ran, say said, see seen,
    seek sought, sell sold, shoot shot, sleep slept, speak spoke spoken, spend spent,
    stand stood, steal stole stolen, swim swam, take took taken, teach taught, tell told,
    think thought, throw threw thrown, understand understood, wake woke, wear wore worn, win won,
    woman women, write wrote written
"""
IRREGULAR_FORMS = {
    form: base for base, *forms in map(str.split, _IRREGULAR.split(",")) for form in forms
}


def fold(text: str) -> str:
    """The text without case, accents, ligatures or typographic variants."""
    if text.isascii():
        return text.lower()
    bare = _DROPPED.sub("", unicodedata.normalize("NFKD", text).casefold())
    return unicodedata.normalize("NFC", _RESPELLABLE.sub(lambda m: _RESPELLED[m[0]], bare))


def words(text: str) -> list[str]:
    """The folded words, unstemmed. A compound such as `hv-02` is one word.

    Banks keep hashes of these that cannot be made again, so this must never change for them.
    """
    return _TOKEN.findall(fold(text))


def terms(text: str) -> list[str]:
    """What is indexed for a text: in order, with repeats."""
    return [term for word in words(text) for term in _terms_of(word)]


def content_terms(text: str) -> list[str]:
    """The distinct terms that say what a text is about. There may be none."""
    spoken = [part for word in words(text) for part in _unhyphenated(word)]
    ignored = function_words(spoken)
    kept = (word for word in spoken if word not in ignored)
    return list(dict.fromkeys(term for word in kept for term in _sought_for(word)))


def gist(query: str) -> str:
    """The part of a query that is searched for: all of it, or both ends of a long one."""
    kept = CHARACTERS_READ_AT_EACH_END
    return query if len(query) <= 2 * kept + 1 else f"{query[:kept]}\n{query[-kept:]}"


def query_terms(query: str) -> list[str]:
    """What is looked up for a query: its content terms, or failing those, all that it has."""
    return content_terms(text := gist(query)) or list(dict.fromkeys(terms(text)))


def _unhyphenated(word: str) -> list[str]:
    """Split « a-t-on » into its function words, and leave an identifier whole."""
    return [word] if _DIGIT.search(word) else _SEPARATOR.split(word)


def _sought_for(word: str) -> tuple[str, ...]:
    """Single characters are indexed so that they can be found alone; pairs say more."""
    if _IS_UNSPACED(word) and len(word) > 1:
        return _bigrams(word)
    return _terms_of(word)


@lru_cache(maxsize=_REMEMBERED_TOKENS)
def _terms_of(word: str) -> tuple[str, ...]:
    if _IS_UNSPACED(word):
        return (*word, *_bigrams(word))
    parts = _SEPARATOR.split(word)
    stems = tuple(_stem(part) for part in parts)
    if len(parts) == 1 or not _DIGIT.search(word):
        return stems
    # `hv-02` must outrank `hv-01 ... 02`, and « 1 250 » is 1250. Dots stay: 1.25 is not 12.5.
    whole = word if "." in word else "".join(parts)
    return (*stems, whole[:_LONGEST_TERM])


def _bigrams(run: str) -> tuple[str, ...]:
    return tuple(run[start : start + 2] for start in range(len(run) - 1))


def _stem(word: str) -> str:
    """English, then French. Chained, they match each stemmer's recall on its own language."""
    word = word[:_LONGEST_TERM]
    if not word.isalpha():
        return word
    with _stemming:
        return str(_french.stemWord(_english.stemWord(IRREGULAR_FORMS.get(word, word))))


def function_words(words: Sequence[str]) -> frozenset[str]:
    """The words that carry no subject, in the language that these words are in."""
    lead = sum((word in _FRENCH) - (word in _ENGLISH) for word in words)
    return _IN_FRENCH if lead > 0 else _IN_ENGLISH


def is_english(words: Sequence[str]) -> bool:
    """Whether English function words are present and outnumber French ones."""
    return sum((word in _ENGLISH or word == "the") - (word in _FRENCH) for word in words) > 0


def is_french(words: Sequence[str]) -> bool:
    """Whether French function words are present and outnumber English ones."""
    return function_words(words) is _IN_FRENCH
