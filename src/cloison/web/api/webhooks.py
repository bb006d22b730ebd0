"""Webhooks: each route of cloison.toml leads one address to one profile."""

import asyncio
from dataclasses import dataclass
from typing import Annotated
from weakref import WeakValueDictionary

from fastapi import APIRouter, Depends, Path, Request, Response
from starlette.exceptions import HTTPException

from cloison.errors import CloisonError, ConfigError, warn_of
from cloison.home import Home
from cloison.home.routes import BrokenRoute, Webhook
from cloison.integrations import webhooks
from cloison.profile import Profile
from cloison.tasks.deliveries import Deliveries, Delivery
from cloison.web import callers
from cloison.web.api.shapes import Shown
from cloison.web.turns import Running, Turns, Underway

router = APIRouter(prefix="/hooks", tags=["Webhooks"])

LARGEST_DELIVERY = 256 * 1024
_in_order: WeakValueDictionary[str, asyncio.Lock] = WeakValueDictionary()
"""By conversation: the deliveries of one thread wait for each other."""


class Delivered(Shown):
    conversation: str
    text: str | None
    """The agent's answer. A signed request is never given it."""


@dataclass(frozen=True)
class Sender:
    profile: Profile
    route: Webhook
    has_token: bool


async def sender(request: Request, name: Annotated[str, Path()]) -> Sender:
    """The guard lets a request with a signature come this far, with no caller."""
    if request.state.caller is not None:
        return await asyncio.to_thread(_with_token, request, name)
    signature = request.headers.get(webhooks.SIGNATURE_HEADER, "")
    home, body = request.app.state.home, await request.body()
    if signed := await asyncio.to_thread(_signed, home, name, body, signature):
        return signed
    raise HTTPException(
        401, "The signature is wrong, or no route of this name takes one. Check its `secret_env`."
    )


@router.post("/{name}", max_body_size=LARGEST_DELIVERY)
async def deliver_webhook(
    by: Annotated[Sender, Depends(sender)], turns: Underway, request: Request, response: Response
) -> Delivered:
    """`{"text", "thread"}`, any other JSON, or plain text. A signed request gets 202 at once."""
    body = await request.body()
    delivery = await asyncio.to_thread(
        webhooks.delivery_of, body, request.headers, signed=not by.has_token
    )
    deliveries = await asyncio.to_thread(_admitted, by, delivery)
    conversation, answer = await _begun(by.profile, turns, deliveries, delivery)
    if not by.has_token:
        response.status_code = 202
        return Delivered(conversation=conversation, text=None)
    if isinstance(answer, Running):
        reply = await answer.answered()
        warn_of(reply.warnings)
        answer = reply.text
    return Delivered(conversation=conversation, text=answer)


def _with_token(request: Request, name: str) -> Sender:
    visit = callers.writing(callers.bearer(request))
    route = request.app.state.home.configs.home().routes.get(name)
    if route and (route.profile, name) == (visit.profile.name, visit.channel):
        if isinstance(route, BrokenRoute):
            raise ConfigError(route.mistake)
        if isinstance(route, Webhook):
            return Sender(visit.profile, route, has_token=True)
    raise HTTPException(  # The same words, whether or not another profile has such a route.
        403,
        "No route leads there for this token. Add the webhook to cloison.toml, and make a token "
        "of its profile with the route's name as its channel.",
    )


def _signed(home: Home, name: str, body: bytes, signature: str) -> Sender | None:
    try:
        if not isinstance(route := home.configs.home().routes.get(name), Webhook):
            return None
        profile = home.profile(route.profile)
        is_right = webhooks.is_signed(profile.handles(), route, body, signature)
    except CloisonError:  # It names profiles and paths, so `tasks.mail` tells only the owner.
        return None
    return Sender(profile, route, has_token=False) if is_right else None


def _admitted(by: Sender, delivery: Delivery) -> Deliveries:
    handles = by.profile.handles()
    handles.agent.require_model()
    deliveries = Deliveries(handles, by.route.channel)
    if not deliveries.admit(delivery.id, by.route.per_minute):
        raise HTTPException(
            429,
            f"This route takes {by.route.per_minute} requests a minute. Send this one again in a "
            "minute, or raise `per_minute`.",
        )
    return deliveries


async def _begun(
    profile: Profile, turns: Turns, deliveries: Deliveries, delivery: Delivery
) -> tuple[str, Running | str]:
    """Its conversation, with the turn that has stored it or the answer that it had before."""
    conversation = await asyncio.to_thread(deliveries.conversation, delivery)
    async with _in_order.setdefault(conversation, asyncio.Lock()):
        if earlier := turns.find(profile, conversation):
            await asyncio.wait([earlier.task])
        async with deliveries.between_turns(conversation):  # Another server may be answering it.
            progress = await asyncio.to_thread(deliveries.progress, delivery)
            if progress.answer:
                return conversation, progress.answer
            running = await turns.start(profile, conversation, delivery.text, progress.extras)
            await running.heard()
    return conversation, running
