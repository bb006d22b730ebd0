"""Files to and from a browser: a typed path, an upload's name, a download that is never run."""

import re
from pathlib import Path
from urllib.parse import quote, unquote

from starlette.datastructures import UploadFile
from starlette.responses import Response

from cloison.errors import InputError, NotFoundError
from cloison.language.validation import require_text
from cloison.storage.disk import signature


def typed_path(written: str, or_else: str = "") -> Path:
    """A place on the server's machine, where a browser has no current folder."""
    text = require_text(written, "The path").strip().strip('"')
    path = Path.home() / text[2:] if text.startswith("~/") else Path(text)
    if not path.is_absolute():
        raise InputError(f"{text!r} is not a full path. Start it with / or ~/{or_else}.")
    if signature(path) is None:
        raise NotFoundError(
            f"There is nothing at {path} on the machine where cloison runs. Check the path."
        )
    return path


def name_of(upload: UploadFile) -> str:
    """Browsers escape a quote and line breaks, and nothing else."""
    return re.sub("%22|%0D|%0A", lambda escape: unquote(escape[0]), upload.filename or "")


def download_headers(name: str) -> dict[str, str]:
    return {
        "Content-Disposition": f"attachment; filename*=UTF-8''{quote(name, '', errors='replace')}",
        "Content-Security-Policy": "default-src 'none'; sandbox",
    }


def download(data: bytes, name: str) -> Response:
    return Response(data, media_type="application/octet-stream", headers=download_headers(name))
