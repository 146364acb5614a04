"""Take secrets out of URLs before they leave the machine. The ledger keeps the originals."""

import re
from urllib.parse import unquote

MASK = "REDACTED"

_NAME = re.compile(r"[?&;#]([^?&;#=]+)=")
_VALUE = re.compile(r"[^&#]*")
_ASSIGNED = re.compile(r"(?<==)[^&#]+")
_USERINFO = re.compile(r"(?<=://)[^/?#]*(?=@)")
_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")
_SECRET_PART = re.compile(
    r"token|secret|signature|passw|passphrase|passcode|credential|authori[sz]ation|assertion"
    r"|sess(ion)?_?id|hmac|samlresponse|(key|sig|auth|pwd|jwt)\d*$|^(access.?)?code$"
)
_SECRET_WORD = re.compile(
    r"auth|bearer|hdnea|hdnts|jwt|keys?|otp|pass|pwd?|sas|session|sid|sign?|ticket", re.I
)
# Secrets that announce themselves, whatever they are called: JWTs, and GitHub, GitLab, AWS,
# Google, Slack and Stripe credentials.
_SECRET_SHAPE = re.compile(
    r"(?<![\w-])(eyJ[\w-]{8,}\.[\w-]+\.[\w-]*|(gh[pousr]_|github_pat_|glpat-|xox[a-z]-|AIza"
    r"|[sr]k_(live|test)_)[\w-]{16,}|A[KS]IA[A-Z0-9]{16})",
    re.ASCII,
)


def mask_url(url: str) -> str:
    """`url` with `MASK` for each secret in its query, fragment, path parameters or user part."""
    return _ASSIGNED.sub(_mask_if_nested, _mask_plain(url))


def mask_text(text: str) -> str:
    """Free text, such as a note, with every URL in it masked."""
    return re.sub(r"\S+", lambda word: mask_url(word[0]), text)


def _mask_plain(url: str) -> str:
    pieces, done = [], 0
    for name in _NAME.finditer(url):
        value = _VALUE.match(url, name.end())
        if name.start() >= done and value and value[0] and _is_secret(name[1]):
            pieces += [url[done : value.start()], MASK]
            done = value.end()
    return _SECRET_SHAPE.sub(MASK, _USERINFO.sub(MASK, "".join(pieces) + url[done:]))


def _mask_if_nested(value: re.Match[str]) -> str:
    """A value can be a whole URL, percent-encoded once or more, with secrets of its own."""
    inner = "?" + unquote(unquote(unquote(value[0])))
    return value[0] if _mask_plain(inner) == inner else MASK


def _is_secret(name: str) -> bool:
    name = unquote(name)
    return bool(
        any(map(_SECRET_WORD.fullmatch, _WORD.findall(name))) or _SECRET_PART.search(name.lower())
    )
