"""A conversation as one model sees it: every request fits that model's window."""

import asyncio
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from cloison.agent import compaction, token_budget
from cloison.agent import request as agent_request
from cloison.agent.compaction import Allowances, Cut
from cloison.agent.request import Request
from cloison.agent.token_budget import TokenBudget
from cloison.agent.tools import TOOLS
from cloison.agent.tools.context import ToolContext
from cloison.context import origins
from cloison.conversations.messages import Message, Usage
from cloison.conversations.transcript import Calibration, Conversation, Entry, Prefix, View
from cloison.errors import InputError, ModelError
from cloison.learn.support import binding
from cloison.models import ChatModel, Completion, NoToolsError, ToolSpec, WindowError
from cloison.settings import ModelSettings

_ATTEMPTS = 4
_RATIO_STEP = 1.25


class Window:
    def __init__(
        self,
        bench: ToolContext,
        conversation: Conversation,
        model: ChatModel,
        settings: ModelSettings,
        spend: Callable[[Usage, int], None],
    ) -> None:
        """`spend` is told of each request's usage, and of our own estimate of its size."""
        self.view = conversation.view
        self._bench = bench
        self._conversation = conversation
        self._model = model
        self._settings = settings
        self._spend = spend
        self._window = 0
        self._stopgap: View | None = None
        """Stands in for the view, and is never stored, in a turn whose compaction failed."""

    async def open(self) -> None:
        """Find out the window. What was learnt of another model is dropped."""
        settings, known = self._settings, self.view.calibration
        name = f"{settings.name} {settings.base_url} {settings.context_window} {settings.tools}"
        if changed := known.model != name:
            known = Calibration(name, takes_tools=settings.tools)
        if known.window is None:
            served = await self._model.window()
            self._window = served.tokens
            known = known if served.warning else replace(known, window=served.tokens)
            if served.warning and changed:
                self._bench.warnings.append(served.warning)
        self._window = known.window or self._window
        self.view = replace(self.view, calibration=known)
        if changed or not agent_request.holds(self.view.prefix, self._bench, self._window):
            self.view = await self._frozen(self.view)

    @property
    def room(self) -> TokenBudget:
        return TokenBudget.of(self._window, self.view.calibration)

    @property
    def prefix(self) -> Prefix:
        frozen = self._seen.prefix
        assert frozen, "the dialogue is open"
        return frozen

    @property
    def _seen(self) -> View:
        return self._stopgap or self.view

    def view_to_keep(self) -> View:
        """With what the tools have learnt, which must outlast the texts that taught it."""
        return replace(self.view, citations=self._bench.citations, tainted=self._bench.tainted)

    def entries(self) -> list[Entry]:
        """Those in view, as the profile is wired now."""
        view, handles = self._seen, self._bench.handles
        stored = handles.conversations.entries(self._conversation.id, view.start, view.pinned)
        return origins.as_wired_now(stored, handles)

    def request(self, entries: Sequence[Entry]) -> Request:
        tools = [
            TOOLS[n] for n in self.prefix.tools if n in TOOLS and not TOOLS[n].off(self._bench)
        ]
        return agent_request.build(self.prefix, tools, entries)

    async def complete(self, on_text: Callable[[str], None] | None) -> Completion:
        """The model's next message. What a refusal teaches is kept, and the request made again."""
        for attempt in range(1, _ATTEMPTS + 1):
            asked = await self._fitted()
            try:
                completion = await self._send(asked, on_text)
            except (WindowError, NoToolsError) as error:
                if attempt == _ATTEMPTS:
                    raise
                await self._learn(error, asked)
            else:
                break
        await self._measure(asked, completion.usage)
        return completion

    async def compact(self) -> bool:
        """On the user's word. False if there is nothing to fold."""
        if not (entries := await asyncio.to_thread(self.entries)):
            return False
        self._notice(self.request(entries))
        await self._fold(compaction.cut_on_request(entries))
        return True

    async def _fitted(self) -> Request:
        for may_compact in (True, True, False):
            entries = await asyncio.to_thread(self.entries)
            asked = self.request(entries)
            self._notice(asked)
            if asked.size <= self.room.usable:
                return asked
            cut = compaction.cut_to_fit(entries, self._allowances(), self._size)
            if not (may_compact and cut.folded):
                break
            await self._fold_or_do_without(cut)
        raise InputError(
            f"This message does not fit in the model's window of {self._window:,} tokens. Shorten "
            "it, attach it as a file, or use a larger window (`model set --context-window`)."
        )

    async def _fold_or_do_without(self, cut: Cut) -> None:
        if self._stopgap is None:
            try:
                return await self._fold(cut)
            except ModelError as error:
                self._bench.warnings.append(
                    f"The conversation could not be compacted. {error} Nothing is lost, and the "
                    "next turn tries again, but this reply was made without the older messages."
                )
        self._stopgap = await self._frozen(self._carried_over(self._seen, cut))
        return None

    async def _fold(self, cut: Cut) -> None:
        async def complete(system: str, text: str) -> Completion:
            return await self._send(Request(system, (), [Message("user", text)], ()), None)

        view, tokens = self.view, self._allowances().summary
        summary = await compaction.summarised(
            view.summary, cut.folded, tokens, self.room, complete, self._bench.warnings.append
        )
        view = replace(self._carried_over(view, cut), summary=summary)
        await self._save(await self._frozen(replace(view, compactions=view.compactions + 1)))

    def _carried_over(self, view: View, cut: Cut) -> View:
        skills, warn = sorted(self._bench.skills), self._bench.warnings.append
        rules = binding(self._bench.handles, cut.folded)
        return compaction.carried_over(view, cut, rules, skills, self._allowances().rules, warn)

    async def _send(self, asked: Request, on_text: Callable[[str], None] | None) -> Completion:
        agent = self._bench.handles.agent
        if agent.model != self._settings:
            raise ModelError("The profile's model was changed during this turn. Ask again.")
        tools = [ToolSpec(tool.name, tool.description, tool.parameters) for tool in asked.tools]
        completion = await self._model.complete(
            *(asked.system, asked.messages, tools),
            max_tokens=self.room.reply_tokens(asked.size),
            on_text=on_text,
        )
        await asyncio.to_thread(self._spend, completion.usage, asked.size)
        return completion

    async def _learn(self, error: WindowError | NoToolsError, asked: Request) -> None:
        known = self.view.calibration
        if isinstance(error, NoToolsError):
            self._bench.warnings.append("This model takes no tools, so it answers without them.")
            return await self._recalibrate(replace(known, takes_tools=False))
        if error.window and error.window < self._window:
            return await self._shrink(error.window)
        told = (error.prompt_tokens or 0) / asked.size
        return await self._recalibrate(
            replace(known, ratio=max(told, self.room.ratio * _RATIO_STEP))
        )

    async def _measure(self, asked: Request, usage: Usage) -> None:
        known, reported = self.view.calibration, usage.input_tokens
        window = token_budget.silent_window(known, asked.size, reported)
        if window and window < self._window:
            self._bench.warnings.append("The server seems to have dropped the start of the prompt.")
            await self._shrink(window)
        else:
            await self._save(
                replace(self.view, calibration=token_budget.measured(known, asked.size, reported))
            )

    async def _shrink(self, window: int) -> None:
        self._window = min(window, self._window)
        self._bench.warnings.append(
            f"The server's window is {self._window:,} tokens, so this conversation now keeps to "
            "that. Give the server a larger one, or say so with `model set --context-window`."
        )
        await self._recalibrate(replace(self.view.calibration, window=self._window))

    async def _recalibrate(self, calibration: Calibration) -> None:
        self.view, self._stopgap = replace(self.view, calibration=calibration), None
        await self._save(await self._frozen(self.view))

    async def _frozen(self, view: View) -> View:
        def freeze() -> View:
            conversations = self._bench.handles.conversations
            stored = conversations.entries(self._conversation.id, view.start, view.pinned)
            last_seq = stored[-1].seq if stored else 0
            return agent_request.frozen(view, self._bench, self.room, last_seq)

        return await asyncio.to_thread(freeze)

    async def _save(self, view: View) -> None:
        self.view, conversations = view, self._bench.handles.conversations
        await asyncio.to_thread(conversations.set_view, self._conversation.id, self.view_to_keep())

    def _notice(self, asked: Request) -> None:
        """Tell the tools what the model has read."""
        bench = self._bench
        bench.room = self.prefix.piece_tokens
        bench.tainted |= any(map(agent_request.is_data, asked.pieces))
        loaded = {piece.source for piece in asked.pieces if piece.level == 2}
        skills = bench.handles.skills.all() if loaded else ()
        bench.skills |= {*self.view.skills, *(s.name for s in skills if s.source in loaded)}

    def _allowances(self) -> Allowances:
        carried = token_budget.size("\n".join([self._seen.summary, *self._seen.rules]))
        return Allowances.of(max(self.room.usable - self.request([]).size + carried, 0))

    def _size(self, entries: Sequence[Entry]) -> int:
        return token_budget.size_of_messages(self.request(entries).messages)


@dataclass(frozen=True)
class WindowUsage:
    """In the model's tokens, as well as they can be estimated."""

    window: int
    parts: dict[str, int]
    reserved_for_reply: int
    compactions: int

    @classmethod
    def of(cls, dialogue: Window) -> "WindowUsage":
        asked, view, space = dialogue.request(dialogue.entries()), dialogue.view, dialogue.room
        memory = sum(
            token_budget.size(text) for text in view.standing.values() if text in asked.system
        )
        skills = sum(token_budget.size(piece.text) for piece in asked.pieces if piece.level == 2)
        summary = token_budget.size("\n".join([view.summary, *view.rules]))
        parts = {
            "system prompt": token_budget.size(asked.system) - memory - summary,
            "tools": token_budget.size_of_tools(asked.tools),
            "memory files": memory,
            "skills": skills,
            "messages": token_budget.size_of_messages(asked.messages) - skills + summary,
        }
        scaled = {name: max(round(size * space.ratio), 0) for name, size in parts.items()}
        return cls(space.window, scaled, space.reserved_for_reply, view.compactions)

    @property
    def used(self) -> int:
        return sum(self.parts.values())

    @property
    def free(self) -> int:
        return max(self.window - self.reserved_for_reply - self.used, 0)
