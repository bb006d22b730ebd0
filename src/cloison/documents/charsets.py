"""Text whose encoding is declared by a web page, a server or an e-mail, rightly or not."""

import codecs

from cloison.files.decoding import decode

_BOMS = (codecs.BOM_UTF8, codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)
_WIDER = {
    "ascii": "cp1252",
    "iso8859-1": "cp1252",
    "gb2312": "gb18030",
    "gbk": "gb18030",
    "shift_jis": "cp932",
    "euc_kr": "cp949",
}
"""Browsers read these labels as the supersets that their authors really used."""


def decode_declared(data: bytes, charset: str | None, name: str) -> str:
    """The declared charset is followed unless the bytes prove it wrong."""
    # Text in another encoding is almost never valid UTF-8 by chance.
    is_unicode = data.startswith(_BOMS) or (not data.isascii() and _decoded(data, "utf-8"))
    text = _decoded(data, charset) if charset and not is_unicode else None
    if text is None or "\0" in text:
        return decode(data, name).text
    return text.replace("\r\n", "\n")


def _decoded(data: bytes, charset: str) -> str | None:
    try:
        encoding = codecs.lookup(charset).name
        if encoding.startswith(("utf-16", "utf-32")) and b"\0" not in data:
            return None
        return data.decode(_WIDER.get(encoding, encoding))
    except (LookupError, ValueError):
        return None
