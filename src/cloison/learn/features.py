"""What the judge's two classifiers see of a sentence, and of a pair. Training calls this too."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import log1p

from cloison.records.verdict import STANDING
from cloison.search.analysis import content_terms
from cloison.search.classifier import Chances, Features, Floats, marked, tokens, wording

_USUAL_LOG_LENGTH = 4
_PAIRED_KINDS = ("rule", "identity", "constraint", "preference", "fact", "request", "remark")


@dataclass(frozen=True)
class Reading:
    """A sentence, with its vector and what the classifier answers of it alone."""

    text: str
    vector: Floats | None
    answers: dict[str, Chances]

    def chance(self, *kinds: str) -> float:
        return sum(self.answers["kind"][kind] for kind in kinds)

    def flag(self, name: str) -> float:
        return self.answers[name]["yes"]

    def best(self, question: str) -> str:
        return max(self.answers[question], key=self.answers[question].__getitem__)


def of_sentence(message: Sequence[str], place: int, vector: Floats | None) -> Features:
    text = message[place]
    return Features(
        vector,
        [
            *wording(text),
            marked("before", tokens(message[place - 1]) if place else ()),
            marked("first", tokens(message[0]) if place > 1 else ()),
        ],
        [place > 0, place > 1, len(message) > 3, log1p(len(text)) - _USUAL_LOG_LENGTH],
    )


def of_pair(earlier: Reading, later: Reading) -> Features:
    was, now = (dict.fromkeys(tokens(reading.text)) for reading in (earlier, later))
    old, new = (set(content_terms(reading.text)) for reading in (earlier, later))
    old_figures, new_figures = ({t for t in terms if not t.isalpha()} for terms in (old, new))
    old_names, new_names = (_names(reading.text) for reading in (earlier, later))
    standing = earlier.chance(*STANDING) * later.chance(*STANDING)
    subjects = [
        chance * later.answers["subject"][subject] * standing**0.5
        for subject, chance in earlier.answers["subject"].items()
    ]
    shared = (old & new) - old_figures
    both = earlier.vector is not None and later.vector is not None
    cosine = float(earlier.vector @ later.vector) if both else 0.0  # type: ignore[operator]
    likeness = [
        both * (cosine - 0.7) * 8,
        len(shared) / (len(old - old_figures) or 1),
        len(shared) / (len(new - new_figures) or 1),
        min(len(shared), 3) / 3,
        sum(subjects),
    ]
    change = max(later.flag("change"), later.flag("withdraw"))
    return Features(
        None,
        [
            marked("both", (token for token in was if token in now)),
            marked("gone", (token for token in was if token not in now)),
            marked("new", (token for token in now if token not in was)),
        ],
        [
            both,
            *likeness,
            *(change * measure for measure in likeness),
            *subjects,
            *(later.flag(name) for name in ("change", "withdraw")),
            *(reading.chance(kind) for reading in (earlier, later) for kind in _PAIRED_KINDS),
            *_differences(old_figures, new_figures),
            *_differences(old_names, new_names),
        ],
    )


def _names(text: str) -> set[str]:
    return {term for word in text.split()[1:] if word[0].isupper() for term in content_terms(word)}


def _differences(old: set[str], new: set[str]) -> list[float]:
    return [bool(old & new), bool(old - new), bool(new - old), bool(old - new and new - old)]
