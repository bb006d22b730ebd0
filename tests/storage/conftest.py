import pytest

import cloison
from cloison.storage.paths import AllowedPaths, Folder


@pytest.fixture
def databases(tmp_path, storage):
    """Those of one profile, reached as that profile."""
    with cloison.Home.create(tmp_path / "odd ?#% name", profiles=["work"], storage=storage) as home:
        root = home.path / "profiles/work"
        yield home.storage.of_profile("work", Folder(root, AllowedPaths((root,))))
