"""The name that a download suggests for itself, and a safe name to save it under."""

import mimetypes
import re
import unicodedata
from contextlib import suppress
from pathlib import PurePosixPath
from urllib.parse import unquote, unquote_to_bytes

from ledger.escaping import storable
from ledger.sources.headers import Headers
from ledger.sources.urls import Url

_PARAMETER = r'([\w*-]+)\s*=\s*(?:"((?:[^"\\]|\\.)*)"|([^;]*))'
# Windows' devices, and the side files of an evidence-mcp store.
_RESERVED = r"(?i)(con|prn|aux|nul|com\d|lpt\d)(\..*)?|metadata\.json(\.tmp)?"
_MAX_STEM_BYTES = 200


def suggested(headers: Headers, url: Url) -> str:
    """`filename*`, else `filename`, else the last segment of the URL's path. May be empty."""
    parameters: dict[str, str] = {}
    for name, in_quotes, bare in re.findall(
        _PARAMETER, ";".join(headers.values("content-disposition"))
    ):
        parameters.setdefault(name.lower(), re.sub(r'\\([\\"])', r"\1", in_quotes) or bare.strip())
    segments = [segment for segment in unquote(url.path).split("/") if segment]
    name = (
        _extended(parameters) or unquote(parameters.get("filename", "")) or "".join(segments[-1:])
    )
    return storable(name[:255])


def safe(suggestion: str, media_type: str) -> str:
    """A name of letters and digits in any script, `.`, `_` and `-`, with an extension."""
    kept = "".join(
        c if c in "._-" or unicodedata.category(c)[0] in "LMN" else " "
        for c in unicodedata.normalize("NFC", suggestion)
    )
    path = PurePosixPath(re.sub(" +", "_", kept).strip("._").lstrip("._-") or "source")
    extension = path.suffix.lower() or mimetypes.guess_extension(media_type) or ".bin"
    stem = path.stem[:80].encode()[:_MAX_STEM_BYTES].decode(errors="ignore")
    name = stem + extension[:10]
    return f"source_{name}" if re.fullmatch(_RESERVED, name) else name


def _extended(parameters: dict[str, str]) -> str:
    """RFC 8187's `charset'language'value`, whole or in RFC 2231's numbered pieces."""
    pieces = [
        value for name, value in parameters.items() if re.fullmatch(r"filename\*[\d*]*", name)
    ]
    charset, *rest = "".join(pieces).split("'", 2)
    if len(rest) < 2:
        return unquote("".join(pieces))
    with suppress(LookupError, ValueError):
        return unquote_to_bytes(rest[1]).decode(charset or "utf-8")
    return ""
