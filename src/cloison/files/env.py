"""A profile's .env, which is read for that profile alone and never into the environment."""

import os
from io import StringIO

from cloison.files.disk import read_text
from cloison.files.fence import Folder


def read_env(profile: Folder) -> dict[str, str]:
    from dotenv import dotenv_values

    text = read_text(profile.resolve(".env")) or ""
    values = dotenv_values(stream=StringIO(text), interpolate=False)
    return {name: value for name, value in values.items() if value}


def read_secret(profile: Folder, name: str) -> str | None:
    return read_env(profile).get(name) or os.environ.get(name) or None
