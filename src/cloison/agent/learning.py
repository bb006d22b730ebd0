"""Learning from the agent's turn, so that what the model also saves is saved and told once."""

from collections.abc import Iterator

from cloison.agent.tools.context import ToolContext
from cloison.conversations.receipts import TurnReceipt
from cloison.errors import CloisonError, quoting
from cloison.language.secrets import redact
from cloison.learn.exchange import LearningReport
from cloison.learn.support import restated, verdicts
from cloison.learn.turns import learn_live


class Learning:
    """Learns from one turn, by code, since a model may say "noted" and store nothing."""

    def __init__(self, tool_context: ToolContext) -> None:
        self._tool_context = tool_context
        self._early: LearningReport | None = None
        self._answered = False
        """Whether a tool was answered with a receipt of learning's."""

    def receipt_for(self, text: str, resident: bool) -> str | None:
        """The receipt of the user's own words, if the model's text only restates them.

        The message is learnt from now, ahead of the reply. The user's words are the better copy:
        they are known to come from this turn, so taking it back reaches them.
        """
        handles = self._tool_context.handles
        said = verdicts(handles, redact(self._tool_context.message))
        if not any(verdict.asked or verdict.holds == "always" for _, verdict in said):
            return None
        if (sentence := restated(handles, [sentence for sentence, _ in said], text)) is None:
            return None
        if self._early is None:
            self._early = self._learn(tell_of_the_bank=False)
        saved = self._saved(self._early, resident=resident)
        found = next((told for line, told in saved if _is_same_sentence(line, sentence)), None)
        self._answered |= found is not None
        return self._tool_context.note(found) if found else None

    def finish(self, *, silently: bool) -> None:
        """A stranger is told nothing. Nor is "retained" said of a request that has its receipt."""
        if silently:
            self._learnt()
        else:
            self._learn(tell_of_the_bank=not (self._answered or self._tool_context.has_remembered))

    def _learn(self, *, tell_of_the_bank: bool) -> LearningReport:
        learned = self._learnt()
        for receipt in learned.receipts:
            if tell_of_the_bank or receipt.code not in ("retained", "refused"):
                self._tool_context.note(receipt)
        for warning in learned.warnings:
            self._tool_context.note(TurnReceipt("notice", warning))
        return learned

    def _learnt(self) -> LearningReport:
        try:
            return learn_live(self._tool_context.handles, self._tool_context.conversation)
        except CloisonError as error:
            self._tool_context.warnings.append(
                quoting("This turn is kept, and not yet learnt from.", error)
            )
            return LearningReport()

    def _saved(
        self, learned: LearningReport, *, resident: bool
    ) -> Iterator[tuple[str, TurnReceipt]]:
        """Each text that learning saved or proposed and tells of, with its receipt."""
        from cloison.learn.belief import receipt

        handles = self._tool_context.handles
        for change in learned.beliefs:
            if told := receipt(change):
                yield from ((line.removeprefix("- "), told) for line in change.lines()[1])
        if resident:
            return
        for proposal in filter(None, map(handles.changes.find, learned.proposals)):
            if (told := TurnReceipt.of_change(proposal)) in learned.receipts:
                yield from ((line, told) for line in proposal.lines()[1])
        for passage in handles.banks.find(learned.episodes).values():
            if passage.verdict and passage.verdict.asked:
                yield passage.text, TurnReceipt("retained", bank=passage.bank, episode=passage.id)


def _is_same_sentence(saved: str, sentence: str) -> bool:
    """A resident line may leave out a clause, and a journal line or a correction adds a date."""
    saved, sentence = (" ".join(text.split()) for text in (saved, sentence))
    return saved in sentence or sentence in saved
