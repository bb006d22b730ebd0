"""The OpenAI API's chat, answered by the agent of the token's profile."""

import asyncio
import json
from base64 import b64decode
from collections.abc import AsyncIterator, Callable, Coroutine, Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from secrets import token_hex
from typing import Any, Literal

from fastapi import APIRouter, Request
from fastapi.exceptions import RequestValidationError
from fastapi.routing import APIRoute
from pydantic import BaseModel, Field
from starlette.exceptions import HTTPException
from starlette.responses import JSONResponse, Response, StreamingResponse

from cloison.agent.extras import instructions
from cloison.conversations.messages import Message, Usage
from cloison.documents import images
from cloison.documents.document import MB
from cloison.errors import CloisonError, ConflictError, InputError, WallError, quoting
from cloison.integrations import background_requests
from cloison.integrations.openai_chats import Chats, Placed, footer
from cloison.language.validation import storable
from cloison.models import Completion
from cloison.ops import conversations
from cloison.web.api.shapes import Shown
from cloison.web.callers import Bearer, Visit
from cloison.web.failures import explained
from cloison.web.turns import Running, Turns, Underway

_KEEP_ALIVE_SECONDS = 15
_watchers: set[asyncio.Task[None]] = set()
"""The event loop holds its tasks only weakly."""


LARGEST_CHAT = 50 * MB
"""A client sends every image of the chat again with each message."""

_IMAGE_ALONE = "[Image #1]"
_UNREAD = "cloison reads only text and images, so the model was not given the {} in your message."
_NO_TOOLS = "The agent uses its profile's tools, and not the client's own."


class OpenAIRoute(APIRoute):
    """cloison has asked a busy model again already, so the client is told not to."""

    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        handle = super().get_route_handler()

        async def handle_or_refuse(request: Request) -> Response:
            try:
                return await handle(request)
            except (CloisonError, HTTPException, RequestValidationError) as error:
                status, body = _error(error)
                return JSONResponse(body, status, {"X-Should-Retry": "false"})

        return handle_or_refuse


router = APIRouter(prefix="/v1", tags=["OpenAI"], route_class=OpenAIRoute)


class AgentModel(Shown):
    id: str
    object: Literal["model"] = "model"
    created: int
    owned_by: str = "cloison"


class AgentModels(Shown):
    object: Literal["list"] = "list"
    data: list[AgentModel]


@router.get("/models")
def list_agent_as_model(visit: Bearer) -> AgentModels:
    """One, named after the token's profile."""
    created = int(visit.token.created.timestamp()) if visit.token else 0
    return AgentModels(data=[AgentModel(id=visit.profile.name, created=created)])


class ContentPart(BaseModel):
    type: str
    text: str = ""
    image_url: dict[str, Any] | str | None = None

    def image(self) -> bytes:
        """Decode its data URL. Any other address is refused, and never fetched."""
        url = self.image_url.get("url") if isinstance(self.image_url, dict) else self.image_url
        header, _, encoded = str(url).partition(",")
        if header.lower().startswith("data:") and header.lower().endswith(";base64"):
            with suppress(ValueError):
                return b64decode(encoded)
        raise InputError("cloison fetches no image. Send it as a data URL, in base64.")


class ChatMessage(BaseModel):
    role: Literal["system", "developer", "user", "assistant", "tool", "function"]
    content: str | list[ContentPart] | None = None

    @property
    def text(self) -> str:
        if isinstance(self.content, list):
            text = storable("\n".join(part.text for part in self.content if part.text))
            return text if text.strip() or not self.images else _IMAGE_ALONE
        return storable(self.content or "")

    @property
    def images(self) -> list[ContentPart]:
        parts = self.content if isinstance(self.content, list) and self.role == "user" else []
        return [part for part in parts if part.type == "image_url"]

    @property
    def unread(self) -> list[str]:
        parts = self.content if isinstance(self.content, list) else []
        others = (part for part in parts if part.type not in ("text", "image_url"))
        return sorted({"audio" if part.type == "input_audio" else "file" for part in others})


class StreamOptions(BaseModel):
    include_usage: bool | None = None


class ChatRequest(BaseModel):
    """Any other parameter is ignored, `model` among them: the token names the profile."""

    messages: list[ChatMessage] = Field(min_length=1)
    stream: bool | None = None
    stream_options: StreamOptions | None = None
    max_tokens: int | None = None
    max_completion_tokens: int | None = None
    n: int | None = None
    tools: list[Any] | None = None
    functions: list[Any] | None = None
    tool_choice: Any = None
    function_call: Any = None
    response_format: dict[str, Any] | None = None
    logprobs: bool | None = None
    modalities: list[str] | None = None

    @property
    def system(self) -> str:
        return "\n\n".join(m.text for m in self.messages if m.role in ("system", "developer"))

    @property
    def said(self) -> list[Message]:
        """Without the results of the client's own tools."""
        return [
            Message("user" if message.role == "user" else "assistant", message.text)
            for message in self.messages
            if message.role in ("user", "assistant") and message.text.strip()
        ]

    @property
    def last(self) -> ChatMessage:
        spoken = (m for m in reversed(self.messages) if m.role not in ("system", "developer"))
        return next(spoken, self.messages[-1])

    def refuse_the_impossible(self) -> None:
        """What a program would go wrong without, were it ignored."""
        forced = [
            c for c in (self.tool_choice, self.function_call) if c not in (None, "auto", "none")
        ]
        impossible = {
            "`n` must be 1, since a conversation has one reply": self.n not in (None, 1),
            "A call to the client's own tools cannot be required": bool(forced),
            "`logprobs` cannot be given": bool(self.logprobs),
            "`modalities` can only be text": bool(set(self.modalities or ()) - {"text"}),
        }
        for cause, applies in impossible.items():
            if applies:
                raise InputError(f"{cause}. Leave that parameter out.")

    def refuse_what_is_no_message(self) -> None:
        if (self.response_format or {}).get("type", "text") != "text":
            raise InputError("The agent answers in free text. Leave `response_format` out.")
        if self.last.role != "user":
            raise InputError("The last message must be the user's. To get more, ask for the rest.")
        if not self.last.text.strip():
            raise InputError("The message has no text or image, which is all that cloison reads.")
        if self.last.text == _IMAGE_ALONE:
            for part in self.last.images[:1]:
                images.suffix_of(part.image(), "The image")

    def notes(self) -> list[str]:
        """What was left aside. Tools come with every request, so they are named at the first."""
        is_first = sum(message.role == "user" for message in self.messages) == 1
        has_tools = (self.tools or self.functions) and self.tool_choice != "none"
        unread = [_UNREAD.format(kind) for kind in self.last.unread]
        return [*unread, _NO_TOOLS] if has_tools and is_first else unread


@router.post("/chat/completions", max_body_size=LARGEST_CHAT)
async def complete_chat(
    visit: Bearer, turns: Underway, asked: ChatRequest, request: Request
) -> Response:
    """A chat completion, or its chunks. Hanging up stops the turn."""
    asked.refuse_the_impossible()
    if background_requests.is_background_request(asked.system, asked.last.text):
        parts = _at_once(await _do_chore(visit, asked))
    else:
        asked.refuse_what_is_no_message()
        running, refused = await _start(visit, turns, asked)
        _watchers.add(watcher := asyncio.create_task(_stop_on_hang_up(request, running)))
        watcher.add_done_callback(_watchers.discard)
        await running.heard()
        parts = _as_it_comes(running, [*refused, *asked.notes()])
    now = await asyncio.to_thread(lambda: visit.handles.clock.now())
    replier = Replier(visit.profile.name, int(now.timestamp()))
    if not asked.stream:
        return await replier.whole(parts)
    with_usage = bool(asked.stream_options and asked.stream_options.include_usage)
    return replier.streamed(parts, with_usage=with_usage)


async def _do_chore(visit: Visit, asked: ChatRequest) -> Completion:
    system, said = (
        (asked.system, asked.said) if asked.said else ("", [Message("user", asked.system)])
    )
    limit = max(asked.max_completion_tokens or asked.max_tokens or 0, 0)
    return await background_requests.answer(visit.profile, system, said, limit)


async def _start(visit: Visit, turns: Turns, asked: ChatRequest) -> tuple[Running, list[str]]:
    """Start the turn. Returns it, and why any image was left out."""

    def place() -> tuple[Placed, list[str]]:
        read_only = bool(visit.token and visit.token.read_only)
        chats = Chats(visit.profile.handles(), visit.channel, read_only=read_only)
        placed = chats.place(asked.system, asked.said, lambda c: bool(turns.find(visit.profile, c)))
        return placed, list(dict.fromkeys(_attach_images(visit, placed.conversation, asked)))

    placed, refused = await asyncio.to_thread(place)
    notes = [*refused, *(asked.notes() if asked.last.unread else ())]
    unread = [instructions("cloison", note) for note in notes]
    extras = replace(placed.extras, pieces=[*placed.extras.pieces, *unread])
    try:
        running = await turns.start(visit.profile, placed.conversation, placed.message, extras)
    except ConflictError:  # Its twin, which arrived with it, has taken that conversation.
        placed, refused = await asyncio.to_thread(place)
        extras = replace(placed.extras, pieces=extras.pieces)
        running = await turns.start(visit.profile, placed.conversation, placed.message, extras)
    return running, refused


def _attach_images(visit: Visit, conversation: str, asked: ChatRequest) -> Iterator[str]:
    """Attach the last message's images, or all of them if the conversation starts here.

    Yields why any was refused.
    """
    is_known = visit.handles.conversations.get(conversation).view.prefix is not None
    for message in [asked.last] if is_known else asked.messages:
        for part in message.images:
            try:
                conversations.attach_image(visit.handles, conversation, part.image())
            except (InputError, WallError) as error:
                yield quoting("The model was not given the image in your message.", error)


async def _stop_on_hang_up(request: Request, running: Running) -> None:
    """The server says the same once the response is over, and by then so is the turn."""
    while (await request.receive())["type"] != "http.disconnect":
        pass
    await running.stop()


@dataclass(frozen=True)
class Ending:
    usage: Usage
    more: dict[str, Any] = field(default_factory=dict)
    reason: str = "stop"


Parts = AsyncIterator[str | Ending]
"""The text as it comes, then its ending. An empty text only keeps the connection alive."""


async def _at_once(completion: Completion) -> Parts:
    yield completion.message.text
    yield Ending(completion.usage, reason="length" if completion.truncated else "stop")


async def _as_it_comes(running: Running, notes: list[str]) -> Parts:
    told = ""
    async for steps in running.updates(patience=_KEEP_ALIVE_SECONDS):
        text = "\n\n".join(step for step in steps if isinstance(step, str))
        yield text[len(told) :]
        told = text
    reply = await running.answered()
    reply = replace(reply, warnings=[*notes, *reply.warnings])
    yield footer(reply)
    told_apart = ("conversation", "receipts", "sources", "warnings")
    yield Ending(reply.usage, {"cloison": {key: getattr(reply, key) for key in told_apart}})


class Replier:
    def __init__(self, model: str, created: int) -> None:
        self._head = {"id": f"chatcmpl-{token_hex(12)}", "created": created, "model": model}

    async def whole(self, parts: Parts) -> Response:
        *texts, ending = [part async for part in parts]
        assert isinstance(ending, Ending)
        message = {"role": "assistant", "content": storable("".join(map(str, texts)))}
        choice = {"index": 0, "message": message, "finish_reason": ending.reason}
        body = {"object": "chat.completion", "choices": [choice], "usage": _usage(ending.usage)}
        return Response(json.dumps(self._head | body | ending.more), media_type="application/json")

    def streamed(self, parts: Parts, *, with_usage: bool) -> Response:
        events, unbuffered = self._events(parts, with_usage), {"X-Accel-Buffering": "no"}
        return StreamingResponse(events, media_type="text/event-stream", headers=unbuffered)

    async def _events(self, parts: Parts, with_usage: bool) -> AsyncIterator[str]:
        yield self._delta({"role": "assistant", "content": ""})
        try:
            async for part in parts:
                if isinstance(part, str):
                    yield self._delta({"content": storable(part)}) if part else ": waiting\n\n"
                    continue
                yield self._delta({}, part.reason, **part.more)
                if with_usage:
                    yield self._chunk(choices=[], usage=_usage(part.usage))
        except Exception as error:  # noqa: BLE001 - the status has gone, so the stream must say it
            yield f"data: {json.dumps(_error(error)[1])}\n\n"
        yield "data: [DONE]\n\n"

    def _delta(self, delta: dict[str, str], reason: str | None = None, **more: object) -> str:
        return self._chunk(choices=[{"index": 0, "delta": delta, "finish_reason": reason}], **more)

    def _chunk(self, **body: object) -> str:
        return f"data: {json.dumps(self._head | {'object': 'chat.completion.chunk'} | body)}\n\n"


def _error(error: Exception) -> tuple[int, dict[str, object]]:
    status, problem = explained(error)
    body = {"message": problem.message, "type": problem.type, "param": None, "code": problem.code}
    return 400 if status == 422 else status, {"error": body}


def _usage(usage: Usage) -> dict[str, int]:
    read, wrote = usage.input_tokens, usage.output_tokens
    return {"prompt_tokens": read, "completion_tokens": wrote, "total_tokens": read + wrote}
