import shutil
import threading
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import pytest

import cloison
from cloison.errors import InputError, SecretError
from tests.support.homes import folder, holding, write
from tests.support.knowledge import found


class Quiet(SimpleHTTPRequestHandler):
    def log_message(self, *_):
        """Keep the test output clean."""


@pytest.fixture
def page(tmp_path):
    return write(tmp_path / "site/cgv.html", "<h1>Conditions</h1><p>Paiement sous 30 jours.</p>")


@pytest.fixture
def url(page):
    with HTTPServer(("127.0.0.1", 0), partial(Quiet, directory=page.parent)) as server:
        thread = threading.Thread(target=server.serve_forever, args=(0.01,))
        thread.start()
        yield f"http://127.0.0.1:{server.server_port}/{page.name}"
        server.shutdown()
        thread.join()


def test_a_page_is_cited_by_its_url_and_fetched_again_on_sync(work, page, url):
    work.knowledge.add(url)
    [passage] = work.knowledge.search("paiement")
    assert (passage.source, passage.locator) == (url, "Conditions")
    write(page, "<p>Paiement sous 45 jours.</p>")

    work.knowledge.sync()

    assert found(work, "jours") == ["Paiement sous 45 jours."]


@pytest.mark.parametrize("fate", [lambda page: page.unlink(), lambda page: write(page, "<p></p>")])
def test_the_copy_outlives_the_page_and_the_cache(home, work, page, url, fate):
    work.knowledge.add(url)
    fate(page)

    with pytest.warns(cloison.CloisonWarning):
        assert work.knowledge.sync()[0].status == "unavailable"
    shutil.rmtree(folder(home) / "cache")

    assert found(work, "30 jours")


def test_removing_a_url_erases_its_copy(home, work, url):
    work.knowledge.add(url)
    work.knowledge.remove(url)
    assert not holding(home.path, "30 jours")


def test_a_url_that_fails_or_holds_a_secret_is_not_kept(home, work, url):
    with pytest.raises(InputError, match="404"):
        work.knowledge.add(f"{url}.gone")
    with pytest.raises(SecretError):
        work.knowledge.add(f"{url}?api_key=Zx81kQ7faux0Vb52Lm9Tt")
    assert not holding(home.path, url)


def test_undoing_the_removal_of_a_page_fetches_it_again(work, url, cli):
    work.knowledge.add(url)
    work.knowledge.remove(url)
    cli("-p", "work", "undo")
    assert found(work, "30 jours")
