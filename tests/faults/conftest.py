"""A home that is cheap to make, to fork and to break."""

import zlib

import numpy as np
import pytest

import cloison
from cloison.search.terms import content_terms
from tests.faults.furniture import READS, furnish, shown

pytest.register_assert_rewrite("tests.faults.checks")


class Words:
    """An embedder that costs nothing, and has no threads for a fork to lose."""

    name = "words"

    def embed(self, texts):
        vectors = np.zeros((len(texts), 256))
        for vector, text in zip(vectors, texts, strict=True):
            vector[[zlib.crc32(term.encode()) % 256 for term in content_terms(text)]] = 1
        return vectors


@pytest.fixture(scope="session")
def embedder():
    return Words()


@pytest.fixture
def home(tmp_path, embedder, storage):
    """One profile, whose bank takes anything."""
    options = {"embedder": embedder, "background": False, "storage": storage}
    with cloison.Home.create(tmp_path / "home", profiles=[], **options) as made:
        made.create_profile("work", mission="")
        yield made


@pytest.fixture
def furnished(cli, home, tmp_path):
    """What each reading command prints while all is well."""
    furnish(cli, home, tmp_path)
    return {command: shown(cli, command) for command in READS}
