"""Profiles to recall from, with the real embedder or with none. All sample text is invented."""

from contextlib import contextmanager
from datetime import UTC, datetime

import cloison
from tests.support.local_models import real_embedder

NOW = datetime(2026, 6, 10, 12, tzinfo=UTC)  # a Wednesday
KEYWORDS_ONLY = "none"


@contextmanager
def scratch_home(path, embedder=None, profiles=()):
    options = {"embedder": embedder or real_embedder(), "clock": lambda: NOW, "background": False}
    with cloison.Home.create(path / "home", profiles=profiles, **options) as home:
        yield home


def filled(home, episodes, name="notes"):
    profile = home.create_profile(name)
    assert all(receipt.stored for receipt in profile.retain(episodes))
    profile.index()
    return profile


def texts(hits):
    return [hit.text for hit in hits]


def injected(profile, message, history=None):
    """The episodes of a context, each without its date and bank."""
    items = profile.context(message, history=history).items
    return [item.text.partition("] ")[2] for item in items if item.level == 4]
