"""Reads the text in a picture of a page, with the models that come in the `ocr` extra."""

import math
import os
import threading
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

from cloison.documents.blocks import Block, PageStart, Paragraph
from cloison.documents.document import InputFile, spans
from cloison.documents.hyphens import Speller
from cloison.documents.ocr import INSTALL
from cloison.documents.ocr.layout import Corners, TextBox, paragraphs
from cloison.documents.typography import STRUCK_OUT
from cloison.errors import InputError

if TYPE_CHECKING:
    from PIL.Image import Image

    from cloison.documents.ocr.marks import Pixels

PAGE_PIXELS = 5_000_000
"""About 225 dots an inch on A4. The models gain nothing from more."""

_DETECTION_PIXELS = 1_500_000
_MOST_ENLARGEMENT = 2
_SHORTEST_SIDE = 8
_FAINTEST_INK = 12
"""In levels of grey, from the darkest point of a picture to its lightest."""
_LONGEST_LINE = 150
"""In heights of the line."""
_TRIAL_LINES = 3
_SURE, _LEGIBLE = 0.95, 0.7
_LOCK = threading.Lock()


@dataclass(frozen=True)
class _Line:
    text: str
    confidence: float
    had_struck_text: bool


def read_page(
    picture: "Image", page: int, source: InputFile, known: Iterable[str] = ()
) -> list[Block]:
    """Return a page's paragraphs, cited as OCR, without the `known` lines that it holds as text."""
    exact = {"".join(line.split()) for line in known}
    boxes = [b for b in _boxes(picture, page, source) if "".join(b.text.split()) not in exact]
    texts = paragraphs(boxes)
    speller = Speller(texts)
    found = [Paragraph(speller.mend(text)) for text in texts]
    return [PageStart(f"page {page} (OCR)"), *found] if found else []


def report_blank(pages: Sequence[int], source: InputFile) -> None:
    if pages:
        source.report(f"OCR found no text in the pictures that fill {spans('page', pages)}.")


def _boxes(picture: "Image", page: int, source: InputFile) -> list[TextBox]:
    """Return the runs of text on a page that may be tilted, sideways or upside down."""
    picture = _scaled(picture.convert("RGB"), PAGE_PIXELS, 1)
    darkest, lightest = picture.convert("L").getextrema()
    if min(picture.size) < _SHORTEST_SIDE or lightest - darkest < _FAINTEST_INK:  # type: ignore[operator]
        return []
    outlines = _detect(picture)
    if _reach(outlines, axis=1) > _reach(outlines, axis=0):
        picture = picture.rotate(90, expand=True)
        outlines = _detect(picture)
    if outlines and _is_upside_down(picture, outlines):
        picture = picture.rotate(180)
        outlines = [_turned(corners, picture) for corners in outlines]
    lines = []
    for corners in outlines:
        source.pause()
        lines.append(_recognise(_cut(picture, corners)))
    boxes = [
        TextBox(line.text, corners)
        for corners, line in zip(outlines, lines, strict=True)
        if line.text and line.confidence >= _LEGIBLE
    ]
    if boxes and any(line.had_struck_text for line in lines):
        source.report(STRUCK_OUT)
    if boxes and any(len(line.text) > 1 and line.confidence < _LEGIBLE for line in lines):
        source.report(
            f"Some of page {page} was too unclear for OCR, and was left out. "
            "If it matters, scan it again, flat and in good light."
        )
    return boxes


@cache
def _engine() -> Any:
    # The runtime reports usage unless told otherwise, and reads the switch as it is imported.
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
    try:
        import rapidocr

        models = Path(rapidocr.__file__).parent / "models"
        return rapidocr.RapidOCR(
            params={
                # Given their paths, it never looks for the models online.
                "Det.model_path": str(models / "PP-OCRv6_det_small.onnx"),
                "Rec.model_path": str(models / "PP-OCRv6_rec_small.onnx"),
                "Det.limit_side_len": 32,
                "Global.return_word_box": True,
                "EngineConfig.onnxruntime.intra_op_num_threads": max((os.cpu_count() or 1) // 2, 1),
                "Global.use_preprocess_img": False,
                "Global.log_level": "critical",
            }
        )
    except ImportError as error:
        raise InputError(f"OCR could not start ({error}). {INSTALL}", "no_ocr") from error


def _detect(picture: "Image") -> list[Corners]:
    """Return the outline of each run of text."""
    small = _scaled(picture, _DETECTION_PIXELS, _MOST_ENLARGEMENT)
    with _LOCK:
        found = _engine()(small, use_det=True, use_cls=False, use_rec=False)
    scale = picture.width / small.width
    boxes = () if found.boxes is None else found.boxes.tolist()
    return [[(x * scale, y * scale) for x, y in box] for box in boxes]


def _recognise(picture: "Image") -> _Line:
    import numpy as np

    from cloison.documents.ocr import marks  # It needs the extra.

    line = np.array(picture)[:, :, ::-1].copy()
    text, confidence, places = _characters(line)
    if gaps := marks.erase_struck(line, text, places):
        text, confidence, places = _characters(line)
    return _Line(marks.mend(text, places, gaps, line), confidence, bool(gaps))


def _characters(line: "Pixels") -> tuple[str, float, list[float]]:
    """Return a line's text, the model's confidence, and the x of each character but the spaces."""
    with _LOCK:
        found = _engine().recognize_txt([line])
    [text], [confidence], [words] = found.txts, found.scores, found.word_results
    step = line.shape[1] / (words.line_txt_len or 1)
    return text, confidence, [(column + 0.5) * step for word in words.word_cols for column in word]


def _is_upside_down(picture: "Image", outlines: Sequence[Corners]) -> bool:
    """The longest lines are read both ways. Figures alone can read well either way."""
    lines = [_cut(picture, c) for c in sorted(outlines, key=_width)[-_TRIAL_LINES:]]
    upright = sum(_recognise(line).confidence for line in lines)
    if upright >= _SURE * len(lines):
        return False
    return sum(_recognise(line.rotate(180)).confidence for line in lines) > upright


def _scaled(picture: "Image", pixels: int, most: float) -> "Image":
    scale = min(math.sqrt(pixels / (picture.width * picture.height)), most)
    return picture.resize((math.ceil(picture.width * scale), math.ceil(picture.height * scale)))


def _cut(picture: "Image", corners: Corners) -> "Image":
    """Return what an outline holds, set level."""
    from PIL.Image import Resampling, Transform

    height = math.ceil(_height(corners))
    size = min(math.ceil(_width(corners)), _LONGEST_LINE * height), height
    anticlockwise = [value for index in (0, 3, 2, 1) for value in corners[index]]
    return picture.transform(size, Transform.QUAD, anticlockwise, Resampling.BICUBIC)


def _turned(corners: Corners, picture: "Image") -> Corners:
    return [(picture.width - x, picture.height - y) for x, y in (*corners[2:], *corners[:2])]


def _reach(outlines: Sequence[Corners], axis: int) -> float:
    """Not by width and height, since the corners of a tall, tilted outline come in any order."""
    along = ([corner[axis] for corner in corners] for corners in outlines)
    return sum(max(values) - min(values) for values in along)


def _width(corners: Corners) -> float:
    return math.dist(corners[0], corners[1])


def _height(corners: Corners) -> float:
    return math.dist(corners[0], corners[3])
