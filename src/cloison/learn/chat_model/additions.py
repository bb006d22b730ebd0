"""What a believed reply adds to a turn that the classifier has recorded. It takes nothing away."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from secrets import token_hex

from cloison.episodes.duplicates import is_repeat
from cloison.episodes.episode import NewPassage, Record
from cloison.episodes.nearest import nearest
from cloison.handles import Handles
from cloison.language import split
from cloison.language.secrets import redact
from cloison.language.tokens import shorten
from cloison.language.validation import secret_refusal, storable
from cloison.language.verdict import STATED, Verdict
from cloison.language.wrapping import unwrapped
from cloison.learn import links
from cloison.learn.belief import MAY_REPLACE, MOST_SUGGESTIONS, Beliefs, ResidentLine
from cloison.learn.chat_model import restatements
from cloison.learn.chat_model.request import Statement, is_before
from cloison.learn.exchange import Exchange, LearningReport, Rejected
from cloison.learn.judge import LIKELY, LONGEST_LINE, Judge, Sentence
from cloison.search.embedder import pack
from cloison.storage.change import Change


@dataclass(frozen=True)
class Additions:
    """To one exchange. The caller holds `turns.one_at_a_time`."""

    _handles: Handles
    _exchange: Exchange
    _judge: Judge
    _learned: LearningReport

    def standing(self, statement: Statement) -> Verdict:
        """Raise a sentence by one step, and return the verdict that now holds."""
        verdict = statement.judged.verdict
        is_near_miss = verdict.holds == "perhaps always"
        is_settled = verdict.holds == "always" or verdict.by == "model" or verdict.withdraws
        if is_settled or not (is_near_miss or verdict.kind in STATED):
            return verdict
        sentence = self._sentence(statement)
        if not sentence or self._is_outdated(statement, sentence):
            return verdict
        if is_near_miss and len(sentence.line) > LONGEST_LINE:
            return verdict
        raised = replace(verdict, holds="always" if is_near_miss else "perhaps always", by="model")
        beliefs = _AddingOnly(self._handles, self._exchange, self._judge, self._learned)
        return raised if beliefs.offer(replace(sentence, verdict=raised)) else verdict

    def replaces(self, statement: Statement, shown: Record) -> None:
        banks, passage = self._handles.banks, statement.passage
        old = banks.find([shown.id]).get(shown.id)
        if not (passage and old) or old.replaced_by or old.withheld or passage.replaced_by:
            return
        if not is_before(old, passage) or is_repeat(statement.text, old.text):
            return
        is_sure = (
            len(split.sentences(old.text)) == 1 and self._chance(old.text, statement.text) >= LIKELY
        )
        banks.writer().relate(passage.id, {old.id: "replaces" if is_sure else "revises"})

    def restate(self, statement: Statement, restated: str, shown: str) -> None:
        bank, passage = self._handles.banks.writable, statement.passage
        text = " ".join(storable(restated).split())
        if not (bank and passage) or is_repeat(text, statement.text) or bank.has_forgotten(text):
            return
        option = self._option(statement, passage)
        sources = restatements.cited(text, statement, option)
        refusal = (
            secret_refusal(text)
            or restatements.fault(text, statement, option, sources, shown)
            or bank.mission.refusal_by_pattern(text)
            or bank.mission.refusal_by_topic(text, self._judge.vector(text), self._judge.embedder)
        )
        if refusal:
            quoted = shorten(redact(text), split.PASSAGE_CHARACTERS)
            why = f"The model's restatement was dropped. {refusal}"
            self._learned.rejected.append(Rejected(quoted, why))
            return
        record = replace(
            passage,
            id=token_hex(8),
            text=text,
            tags=(),
            voice="assistant",
            outside=any(source.outside for source in sources),
            verdict=replace(statement.judged.verdict, voice="assistant", asked=False, by="model"),
        )
        vector = self._judge.vector(text)
        packed = None if vector is None else pack(vector[None])[0]
        new = NewPassage(record, packed, {source.id: "restates" for source in sources})
        self._learned.episodes += bank.record([new])

    def _sentence(self, statement: Statement) -> Sentence | None:
        message, earlier = unwrapped(self._exchange.message), self._exchange.earlier
        found = self._judge.sentences(message, earlier)
        return next((sentence for sentence in found if sentence.text == statement.text), None)

    def _option(self, statement: Statement, passage: Record) -> str:
        sentence = self._sentence(statement) if statement.judged.verdict.kind == "choice" else None
        if sentence is None:
            return ""
        passage = replace(passage, verdict=sentence.verdict)
        found = links.of(self._handles, self._exchange, passage, [sentence], self._judge)
        return found.options.get(sentence.text, "")

    def _is_outdated(self, statement: Statement, sentence: Sentence) -> bool:
        """The model reads late, and the user may have changed their mind since."""
        bank, passage, text = self._handles.banks.own, statement.passage, sentence.text
        if not (bank and passage) or passage.replaced_by:
            return bool(passage and passage.replaced_by)
        count, embedder = links.EPISODES_COMPARED, self._judge.embedder
        near = nearest(bank, embedder, text, sentence.vector, count, users_only=True)
        later = (n.record for n in near if is_before(passage, n.record))
        return any(self._chance(text, record.text) >= MAY_REPLACE for record in later)

    def _chance(self, old: str, new: str) -> float:
        """That the new text replaces the old, by the classifier."""
        earlier, later = (self._judge.read_alone(t, self._judge.vector(t)) for t in (old, new))
        return self._judge.relation(earlier, later)["replaces"]


class _AddingOnly(Beliefs):
    """On the model's word no line is outdated, and no suggestion is pushed out."""

    def offer(self, sentence: Sentence) -> bool:
        """Whether it was written or suggested. What the owner has ruled on is left alone."""
        known = self._own_changes(self._worded(sentence))
        if any(change.status != "proposed" for change in known):
            return False
        if sentence.verdict.holds != "always":
            if known or len(self._suggestions()) >= MOST_SUGGESTIONS:
                return False
        elif not known and self._handles.banks.own is None:
            return False  # With no bank, only its suggestion shows that it was not withdrawn.
        before = len(self._learned.beliefs)
        self.weigh([sentence])
        made = {change.id for change in self._learned.beliefs[before:]}
        for spent in (change for change in known if made and change.id not in made):
            self._handles.changes.discard(spent)
            self._learned.beliefs = [c for c in self._learned.beliefs if c.id != spent.id]
            self._learned.proposals = [i for i in self._learned.proposals if i != spent.id]
        return bool(made)

    def _own_changes(self, line: str) -> Sequence[Change]:
        found = map(self._handles.changes.find, self._sources.changes_from(self._exchange.ref))
        files = {file.name for file in self._handles.memory.files}
        return [c for c in found if c and c.file in files and line in "\n".join(c.lines()[1])]

    def _outdate(self, line: ResidentLine, sentence: Sentence, chance: float) -> bool:
        return True  # The line stays, and the sentence that is at odds with it stays out.

    def _is_from_another_day(self, line: ResidentLine) -> bool:
        return False
