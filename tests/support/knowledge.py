"""Stores to fill and search. All sample text is invented."""

import warnings
from pathlib import Path

import cloison
from tests.support.homes import write


class Recording:
    """The real embedder, under any name, with a record of what it was given."""

    def __init__(self, embedder, name=None):
        self.name = name or embedder.name
        self.texts = []
        self.before = lambda: None
        self._embedder = embedder

    def embed(self, texts):
        self.texts += texts
        self.before()
        return self._embedder.embed(texts)


def files(root, contents):
    for name, content in contents.items():
        write(root / name, content)
    return root


def notes(root, count):
    return files(root, {f"{n}.txt": f"Le colis porte la marque zk{n}." for n in range(count)})


def unwarned():
    return warnings.catch_warnings(action="ignore", category=cloison.CloisonWarning)


def statuses(source):
    return {Path(file.path).name: file.status for file in source.files}


def cited(passages):
    return [(Path(passage.source).name, passage.locator) for passage in passages]


def found(profile, query, **options):
    """The texts that a search gives and that hold the query's very words."""
    passages = profile.knowledge.search(query, k=50, **options)
    return [passage.text for passage in passages if query in passage.text]
