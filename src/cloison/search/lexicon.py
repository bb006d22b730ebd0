"""The closed word lists of English and French, folded."""

from collections.abc import Sequence

from cloison.text.patterns import word_set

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
