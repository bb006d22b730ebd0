"""Choosing a chat model together with its key, and trying it."""

import re
from collections.abc import Mapping, Sequence
from urllib.parse import urlsplit

from cloison.errors import InputError
from cloison.files.env import require_secret, write_secret
from cloison.files.settings import Table
from cloison.home import Home
from cloison.home.agent_config import model_of
from cloison.home.settings import HOME_FILE, profile_file
from cloison.models.chat import ChatModel
from cloison.models.server import Server
from cloison.profile import Profile
from cloison.records.messages import Message
from cloison.settings import ModelSettings

_TRIAL = Message("user", "Reply with the word OK.")
_TRIAL_TOKENS = 16


def server_of(model: ModelSettings) -> Server:
    """For its address and the name of its key. It holds no key."""
    return Server(model, lambda _name: None)


def choose(
    home: Home, profile: str | None, values: Mapping[str, object], key: str, holders: Sequence[str]
) -> None:
    """Set a profile's model, or with None the home's. A `key` goes to the .env of `holders`."""
    file = profile_file(profile) if profile else HOME_FILE
    model = model_of(Table(home.path / file, {"model": dict(values)}))
    assert model is not None
    folders = [home.profile(name).handles().folder for name in holders] if key else []
    if key and not (require_secret(key) and folders):
        raise InputError("Keys are kept profile by profile. Choose at least one to hold this key.")
    in_force = (profile and home.configs.profile(profile).model) or home.configs.home().model
    variable = _key_name(model, in_force, is_given=bool(key))
    named = {"api_key_env": variable} if variable != server_of(model).key_name else {}
    home.settings.edit(file, {"model": {**values, **named}})
    for folder in folders:
        write_secret(folder, variable, key)


async def try_out(profile: Profile) -> str:
    """One tiny request, with nothing of the profile in it. Says how it went, or raises why not."""
    handles = profile.handles()
    model = handles.agent.require_model()
    async with ChatModel(model, handles.secret) as chat:
        await chat.complete("", [_TRIAL], max_tokens=_TRIAL_TOKENS)
        window = await chat.window()
    size = window.warning or f"Its window is {window.tokens:,} tokens."
    return f"{model.name} answers. {size}"


def _key_name(model: ModelSettings, before: ModelSettings | None, *, is_given: bool) -> str:
    """A key follows its server, so that it is never sent to the next one."""
    server = server_of(model)
    if model.api_key_env:
        return model.api_key_env
    if before and server_of(before).url == server.url and server_of(before).key_name:
        return server_of(before).key_name
    if not model.base_url or not (is_given or server.key_name):
        return server.key_name
    return "KEY_FOR_" + re.sub(r"[^A-Z0-9]+", "_", urlsplit(server.url).netloc.upper())
