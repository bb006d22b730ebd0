"""Gives each sentence of a message its verdict, with no chat model."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from statistics import fmean

from cloison.errors import ModelError
from cloison.learn import features, split
from cloison.learn.features import Reading
from cloison.records.conversations.transcript import Entry
from cloison.records.verdict import STANDING, STATED, Holds, Judged, Verdict
from cloison.search.classifier import Chances, Floats, reads_vectors_of, trained
from cloison.search.embedder import Embedder, unit_vectors

# Chances, from 0 to 1.
LIKELY = 0.5
EARNED = 0.8
NEAR_MISS = 0.45
OPENS_A_GAME = 0.6
QUOTED_AROUND = 0.35
"""Where the other sentences of a message are this likely to be quoted, so is the one between."""

MOST_SENTENCES_JUDGED = 24
"""Nobody types more in one message. Of a longer one, the middle is taken to be pasted."""
LONGEST_LINE = 220
_FEWEST_WORDS_OF_A_CLAUSE = 3
_MOST_CLAUSES = 5


@dataclass(frozen=True)
class Sentence:
    span: split.Span
    text: str
    verdict: Verdict
    vector: Floats | None = None
    reading: Reading | None = None
    """None for what was not put to the classifier."""
    line: str = ""
    """The part of it that would stand in resident memory."""
    held: str = ""
    """Why the bank's mission keeps it out of recall."""


class Judge:
    def __init__(self, embedder: Embedder | None, warn: Callable[[str], None]) -> None:
        self.embedder = embedder
        self._warn = warn
        self._vectors: dict[str, Floats] = {}

    def sentences(self, message: str, earlier: Sequence[Entry] = ()) -> list[Sentence]:
        spans = split.sentences(message)
        typed = [span for span in spans if not span.pasted]
        if len(typed) > MOST_SENTENCES_JUDGED:
            typed = [*typed[: MOST_SENTENCES_JUDGED // 4], *typed[-MOST_SENTENCES_JUDGED // 4 :]]
        texts = [message[span.start : span.end] for span in typed]
        readings = dict(zip(typed, self.read(texts), strict=True))
        found: list[Sentence] = []
        in_game, introduced, asked = _is_in_a_game(earlier), False, False
        for span in spans:
            text = message[span.start : span.end]
            if (reading := readings.get(span)) is None:
                found.append(Sentence(span, text, Verdict("quoted", asked=asked)))
                continue
            around = [other.chance("quoted") for other in readings.values() if other is not reading]
            is_amid_quotes = bool(around) and fmean(around) >= QUOTED_AROUND
            verdict = _verdict(reading, in_game or introduced, is_amid_quotes)
            verdict = replace(verdict, asked=verdict.asked or asked)
            found.append(self._with_line(Sentence(span, text, verdict, self.vector(text), reading)))
            in_game |= _opens_a_game(verdict)
            if text.endswith(":"):  # What follows a colon is what it announces.
                asked = verdict.asked
                introduced |= verdict.kind == "request" and not asked
        return found

    def read(self, message: Sequence[str]) -> list[Reading]:
        """Each sentence, in the light of those before it."""
        vectors = self.vectors(message)
        return [self._reading(message, place, vector) for place, vector in enumerate(vectors)]

    def read_alone(self, text: str, vector: Floats | None) -> Reading:
        return self._reading([text], 0, vector)

    def relation(self, earlier: Reading, later: Reading) -> Chances:
        """The chances that the later one `replaces`, `repeats` or `adds` to the earlier."""
        return trained("pairs").answers(features.of_pair(earlier, later))["relation"]

    def vector(self, text: str) -> Floats | None:
        return self.vectors([text])[0]

    def vectors(self, texts: Sequence[str]) -> list[Floats | None]:
        """None without an embedder, or, with a warning, if it fails."""
        missing = [text for text in dict.fromkeys(texts) if text not in self._vectors]
        if self.embedder and missing:
            try:
                self._vectors.update(
                    zip(missing, unit_vectors(self.embedder, missing), strict=True)
                )
            except ModelError as error:
                self.embedder = None
                self._warn(f"This turn is learnt by its words alone, until `index` runs. {error}")
        return [self._vectors.get(text) for text in texts]

    def _reading(self, message: Sequence[str], place: int, vector: Floats | None) -> Reading:
        vector = vector if reads_vectors_of(self.embedder) else None
        answers = trained("messages").answers(features.of_sentence(message, place, vector))
        return Reading(message[place], vector, answers)

    def _with_line(self, sentence: Sentence) -> Sentence:
        """ "I'm vegan, any ideas for dinner?" leaves its question out of resident memory."""
        text, verdict = sentence.text, sentence.verdict
        if verdict.holds not in ("always", "perhaps always"):
            return replace(sentence, line=text)
        parts = split.clauses(text)
        if 1 < len(parts) <= _MOST_CLAUSES:
            for end in (-1, 0):
                rest = parts[:-1] if end else parts[1:]
                if rest and self._can_do_without(text, parts[end], rest):
                    parts = rest
            if len(parts) < len(split.clauses(text)):
                text = text[parts[0].start : parts[-1].end]
        if len(text) > LONGEST_LINE and verdict.holds == "always":
            verdict = replace(verdict, holds="perhaps always")
        return replace(sentence, line=text, verdict=verdict)

    def _can_do_without(self, text: str, clause: split.Span, rest: Sequence[split.Span]) -> bool:
        """Only a question, or the request to remember, is left out: all else may qualify a rule."""
        dropped, kept = text[clause.start : clause.end], text[rest[0].start : rest[-1].end]
        if len(kept.split()) < _FEWEST_WORDS_OF_A_CLAUSE:
            return False
        opens_with_colon = clause.start == 0 and text[clause.end :].lstrip().startswith(":")
        if not (dropped.endswith("?") or opens_with_colon):
            return False
        aside, main = (self.read_alone(part, self.vector(part)) for part in (dropped, kept))
        is_aside = dropped.endswith("?") or aside.flag("remember") >= LIKELY
        return is_aside and main.chance(*STANDING) >= LIKELY


def judged(sentences: Sequence[Sentence], stored: str) -> list[Judged]:
    """The verdicts, placed in the message as it is stored, with any wrapping."""
    found, at = [], 0
    for sentence in sentences:
        if sentence.reading and (start := stored.find(sentence.text, at)) >= 0:
            at = start + len(sentence.text)
            found.append(Judged(start, at, sentence.verdict))
    return found


def _verdict(reading: Reading, is_framed: bool, is_amid_quotes: bool) -> Verdict:
    kind, lasting = reading.best("kind"), reading.chance(*STANDING)
    asked = reading.flag("remember") >= LIKELY and kind != "quoted"
    if lasting >= LIKELY:
        kind = max(STANDING, key=reading.chance)
    speaks_outside_the_frame = asked or kind in ("private", "unsay", "request", "frame")
    is_quoted = reading.chance("quoted") >= LIKELY or (is_framed and not speaks_outside_the_frame)
    withdraws = reading.flag("withdraw") >= LIKELY
    return Verdict(
        "quoted" if is_quoted else "user",
        kind,
        "the moment" if is_quoted or withdraws else _holds(reading, kind, asked, is_amid_quotes),
        subject=reading.best("subject") if lasting >= NEAR_MISS else "",
        sureness=round(reading.chance(kind), 2),
        personal=0.0 if is_quoted else round(lasting + reading.chance("preference"), 2),
        changes=withdraws or reading.flag("change") >= LIKELY,
        withdraws=withdraws,
        asked=asked,
    )


def _holds(reading: Reading, kind: str, asked: bool, is_amid_quotes: bool) -> Holds:
    lasting = reading.chance(*STANDING)
    if reading.flag("always") >= EARNED or (asked and lasting >= LIKELY):
        return "perhaps always" if is_amid_quotes else "always"
    if lasting >= EARNED:
        return "perhaps always" if is_amid_quotes else "always"
    if lasting >= NEAR_MISS and not is_amid_quotes:
        return "perhaps always"
    if reading.chance("temporary", "frame", "rule", "constraint") >= NEAR_MISS / 2:
        return "this conversation"
    return "until changed" if kind in STATED else "the moment"


def _opens_a_game(verdict: Verdict) -> bool:
    return verdict.kind == "frame" and verdict.sureness >= OPENS_A_GAME


def _is_in_a_game(earlier: Sequence[Entry]) -> bool:
    return any(_opens_a_game(each.verdict) for entry in earlier for each in entry.judged or ())
