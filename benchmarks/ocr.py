"""OCR on pages of PIAF (French) and XQuAD (English): errors, time a page, and search recall.

The texts are credited in `benchmarks.passages`. A seeded sample of their paragraphs is set on A4
pages, in the fonts that every PDF viewer has, and every third page in two columns. A *scan* is
that page at 200 dots an inch. A *photo* is the scan seen at an angle, unevenly lit, blurred, noisy,
saved as a rough JPEG and turned a random number of quarters. Neither is a picture of real paper.

Characters are compared after runs of spaces, and the kinds of quote and dash, are made alike. A
figure is wrong unless the page that was read holds it exactly. A question is answered at k if its
own page is the source of one of the first k passages, among the pages and all the set's other
paragraphs, which are given as text.
"""

import argparse
import ctypes
import io
import random
import re
import sys
import tempfile
import textwrap
import time
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from statistics import median

import numpy as np
import pypdfium2 as pdfium
from PIL import Image, ImageFilter
from pypdfium2 import raw

import cloison
from benchmarks.passages import SETS, knowledge_base, load, measure
from cloison import documents

FONTS = ("Times-Roman", "Helvetica")
PAGE_CHARACTERS = 2000
FIGURE = re.compile(r"\d+(?:[.,]\d+)*")
ACCENTED = re.compile(r"\w*[àâçéèêëîïôùûüœÀÂÇÉÈÊÎÔŒ]\w*")
ALIKE = str.maketrans("’‘“”–—", "''\"\"--")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that holds piaf/ and xquad/")
    parser.add_argument("--pages", type=int, default=5, help="for each language")
    parser.add_argument("--others", type=int, default=100, help="paragraphs to search among")
    parser.add_argument("--seed", type=int, default=4)
    options = parser.parse_args()

    print(
        f"{'set':10}{'pages as':9}{'characters':>11}{'figures':>9}{'accented':>10}{'CPU s':>7}"
        f"{'questions':>10}{'recall@1':>9}{'recall@5':>10}{'ms':>7}"
    )
    with (
        tempfile.TemporaryDirectory() as folder,
        cloison.Home.create(Path(folder, "home"), profiles=[]) as home,
    ):
        for name in ("piaf", "xquad-en"):
            chance = random.Random(options.seed)
            paragraphs, questions = load(options.data / SETS[name])
            numbers = [n for n, text in enumerate(paragraphs) if can_be_set(text)]
            chance.shuffle(numbers)
            pages = list(fill(numbers, paragraphs, options.pages))
            page_of = {n: page for page, held in enumerate(pages) for n in held}
            asked = [(question, page_of[n]) for question, n in questions if n in page_of]
            others = [paragraphs[n] for n in numbers if n not in page_of][: options.others]
            truths = ["\n\n".join(paragraphs[n] for n in held) for held in pages]
            scans = [scan(text, number) for number, text in enumerate(truths)]
            for kind, files in (
                ("text", [(text.encode(), "page.txt") for text in truths]),
                ("scan", [(saved(picture, "PDF", 90), "page.pdf") for picture in scans]),
                ("photo", [(saved(photo(s, chance), "JPEG", 55), "page.jpg") for s in scans]),
            ):
                print(f"{name}: reading {len(files)} pages as {kind}", file=sys.stderr)
                texts, seconds = zip(*(read(*file) for file in files), strict=True)
                profile = home.create_profile(f"{name}-{kind}")
                search = knowledge_base(profile, [*texts, *others], Path(folder, profile.name))
                print(
                    f"{name:10}{kind:9}{character_errors(truths, texts):11.2%}"
                    f"{missed(FIGURE, truths, texts):>9}{missed(ACCENTED, truths, texts):>10}"
                    f"{median(seconds):7.1f}{len(asked):10}{measure(search, asked)}",
                    flush=True,
                )


def can_be_set(text: str) -> bool:
    """The standard fonts hold the letters of Western Europe only."""
    return len(text) < PAGE_CHARACTERS and text.encode("cp1252", "replace").decode("cp1252") == text


def fill(numbers: Sequence[int], paragraphs: Sequence[str], pages: int) -> Iterator[list[int]]:
    remaining = iter(numbers)
    for _ in range(pages):
        held: list[int] = []
        while sum(len(paragraphs[n]) for n in held) < PAGE_CHARACTERS:
            held.append(next(remaining))
        yield held


def scan(text: str, number: int) -> Image.Image:
    is_split = number % 3 == 2
    lines = [
        line
        for paragraph in text.split("\n")
        for line in textwrap.wrap(paragraph, 44 if is_split else 92, break_on_hyphens=False) or [""]
    ]
    depth = -(-len(lines) // 2) if is_split else len(lines)
    document = pdfium.PdfDocument.new()
    page = document.new_page(595, 842)
    for index, line in enumerate(lines):
        if line:
            drawn = raw.FPDFPageObj_NewTextObj(document, FONTS[number % 2].encode(), 10.5)
            letters = ctypes.create_string_buffer(f"{line}\0".encode("utf-16-le"))
            raw.FPDFText_SetText(drawn, ctypes.cast(letters, raw.FPDF_WIDESTRING))
            column, row = divmod(index, depth)
            raw.FPDFPageObj_Transform(drawn, 1, 0, 0, 1, 55 + 250 * column, 780 - 13 * row)
            raw.FPDFPage_InsertObject(page, drawn)
    page.gen_content()
    return page.render(scale=200 / 72).to_pil().convert("L")


def photo(page: Image.Image, chance: random.Random) -> Image.Image:
    width, height = page.size
    corners = [(0, 0), (0, height), (width, height), (width, 0)]
    seen = [
        value + (1 if value else -1) * chance.uniform(0.01, 0.07) * width
        for corner in corners
        for value in corner
    ]
    bicubic = Image.Resampling.BICUBIC
    page = page.transform((1500, 2000), Image.Transform.QUAD, seen, bicubic, fillcolor=70)
    page = page.rotate(chance.uniform(-3, 3), bicubic, fillcolor=70)
    pixels = np.asarray(page.filter(ImageFilter.GaussianBlur(0.9)), dtype=float)
    light = np.outer(np.linspace(1, 0.8, 2000), np.linspace(0.65, 0.9, 1500))
    noise = np.random.default_rng(chance.getrandbits(32)).normal(0, 6, pixels.shape)
    shot = Image.fromarray((20 + pixels * light + noise).clip(0, 255).astype(np.uint8))
    return shot.rotate(90 * chance.randrange(4), expand=True)


def saved(picture: Image.Image, form: str, quality: int) -> bytes:
    picture.save(file := io.BytesIO(), form, quality=quality, resolution=200)
    return file.getvalue()


def read(data: bytes, name: str) -> tuple[str, float]:
    start = time.process_time()
    document = documents.read(data, name)
    for problem in document.problems:
        print(problem, file=sys.stderr)
    return "\n\n".join(piece.text for piece in document.pieces), time.process_time() - start


def character_errors(truths: Sequence[str], texts: Sequence[str]) -> float:
    """Levenshtein's distance, over the length of the true text."""
    pairs = [(plain(truth), plain(text)) for truth, text in zip(truths, texts, strict=True)]
    return sum(distance(*pair) for pair in pairs) / sum(len(truth) for truth, _ in pairs)


def plain(text: str) -> str:
    return " ".join(text.translate(ALIKE).split())


def distance(one: str, other: str) -> int:
    letters, places = np.array(list(other)), np.arange(len(other) + 1)
    row = places
    for count, letter in enumerate(one, 1):
        row = np.r_[count, np.minimum(row[1:] + 1, row[:-1] + (letters != letter))]
        row = np.minimum.accumulate(row - places) + places
    return int(row[-1])


def missed(pattern: re.Pattern[str], truths: Sequence[str], texts: Sequence[str]) -> str:
    wrong = total = 0
    for truth, text in zip(truths, texts, strict=True):
        wanted = Counter(pattern.findall(truth))
        wrong += (wanted - Counter(pattern.findall(text))).total()
        total += wanted.total()
    return f"{wrong}/{total}"


if __name__ == "__main__":
    main()
