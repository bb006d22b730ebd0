"""Whether French questions typed without accents cite the right place in a real manual.

Debian Reference, by Osamu Aoki and its translators, GPL 2 or later. Get it with
`apt-get download debian-reference-fr`, then `dpkg-deb -x` it; the questions were written for 2.100.
A passage of the PDF is right if its page holds part of the question's section, by the outline. One
of the HTML chapters is right if it is cited under that section's title.
"""

import argparse
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from statistics import fmean

import pypdfium2

import cloison

QUESTIONS = Path(__file__).parent / "data/manual.tsv"
MANUAL = "usr/share/debian-reference"
PDF = "debian-reference.fr.pdf"
CUTS = (1, 3, 5)

Judge = Callable[[str, str], bool]
"""Whether a locator lies in the section of that title."""


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("package", type=Path, help="the unpacked package, which holds usr/")
    parser.add_argument("--home", type=Path, help="a home with a `work` profile, to keep vectors")
    options = parser.parse_args()
    manual = options.package / MANUAL
    if not (manual / PDF).is_file():
        parser.error(f"{manual / PDF} is missing. Name the folder that `dpkg-deb -x` made.")

    with (
        tempfile.TemporaryDirectory() as scratch,
        cloison.Home.open(options.home)
        if options.home
        else cloison.Home.create(Path(scratch, "home"), profiles=["work"]) as home,
    ):
        work = home.profile("work")
        work.knowledge.add(manual / PDF, "pdf")
        for chapter in sorted(manual.glob("ch*.html")):
            work.knowledge.add(chapter, "html")
        print("embedding, which takes minutes", file=sys.stderr)
        work.index()
        print(f"{'format':8}{'questions':>10}" + "".join(f"{f'right@{cut}':>10}" for cut in CUTS))
        measure(work, "pdf", by_page(manual / PDF))
        measure(work, "html", by_heading)


def measure(profile: cloison.Profile, store: str, is_right: Judge) -> None:
    found = []
    for question, title in questions():
        passages = profile.knowledge.search(question, max(CUTS), store=store)
        right = [is_right(passage.locator, title) for passage in passages]
        found.append([any(right[:cut]) for cut in CUTS])
        if not any(right):
            print(f"missed in {store}: {question}", file=sys.stderr)
    shares = map(fmean, zip(*found, strict=True))
    print(f"{store:8}{len(found):10}" + "".join(f"{share:10.3f}" for share in shares))


def questions() -> list[list[str]]:
    lines = QUESTIONS.read_text("utf-8").splitlines()
    return [line.split("\t") for line in lines if not line.startswith("#")]


def by_page(path: Path) -> Judge:
    """A section runs to the page where the next one starts."""
    document = pypdfium2.PdfDocument(path)
    marks = list(document.get_toc())
    starts = [mark.get_dest().get_index() + 1 for mark in marks]
    pages = {
        bare(mark.get_title()): {f"page {number}" for number in range(start, end + 1)}
        for mark, start, end in zip(marks, starts, [*starts[1:], len(document)], strict=True)
    }
    return lambda locator, title: locator in pages[bare(title)]


def by_heading(locator: str, title: str) -> bool:
    return bare(title) in bare(locator)


def bare(title: str) -> str:
    """The two formats differ in their spaces and apostrophes."""
    return "".join(filter(str.isalnum, title))


if __name__ == "__main__":
    main()
