"""Says whether scans can be read. `ocr.page` reads them."""

from importlib.util import find_spec

from cloison.documents.document import InputFile

INSTALL = (
    "To read scans and photos, install the `ocr` extra: in the folder that you cloned, run "
    "`pipx install --force '.[ocr]'` (in a virtual environment, `pip install '.[ocr]'`)."
)


def is_installed() -> bool:
    return find_spec("rapidocr") is not None


def can_read(source: InputFile) -> bool:
    return source.with_ocr and is_installed()
