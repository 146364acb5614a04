"""Read git's configuration for the settings that run a program or redirect a remote."""

from __future__ import annotations

import hashlib
import os
import re
from collections.abc import Iterator
from typing import NamedTuple

from ledger.workspace import names
from ledger.workspace.git.command import GitError

_RUNS_A_PROGRAM = (
    r"core\.(fsmonitor|hookspath|sshcommand|gitproxy|editor|pager|askpass|alternaterefscommand)"
    r"|(alias|pager|include|includeif|hook)\..*|sequence\.editor|interactive\.difffilter"
    r"|(filter|diff|merge|gpg|credential|difftool|mergetool|trailer|sendemail|browser|man)\."
    r"(.*\.)?(clean|smudge|process|external|textconv|driver|program|helper|\w*cmd|\w*command|path)"
    r"|remote\..*\.(uploadpack|receivepack|vcs)|uploadpack\.packobjectshook|protocol\..*allow"
    r"|init\.templatedir"
)
_REDIRECTS = (
    r"(remote|submodule)\..*\.(url|pushurl|proxy)|url\..*\.(push)?insteadof|remote\.pushdefault"
    r"|branch\..*\.pushremote|http\.(.*\.)?(proxy|sslverify|sslcainfo|curloptresolve)"
    r"|core\.worktree|lfs\.(push)?url"
)


class Setting(NamedTuple):
    scope: bytes
    key: bytes
    value: bytes


def parse(output: bytes) -> list[Setting]:
    """The output of `git config --list -z --show-scope`."""
    fields = output.split(b"\0")
    pairs = zip(fields[::2], fields[1::2], strict=False)
    return [Setting(scope, *item.partition(b"\n")[::2]) for scope, item in pairs]


def without_filters(settings: list[Setting]) -> list[str]:
    """The `-c` settings under which `git status` runs no filter."""
    drivers = {s.key.rpartition(b".")[0] for s in settings if s.key.startswith(b"filter.")}
    if any(b"=" in driver for driver in drivers):
        raise GitError("git status would run a filter that cannot be switched off")
    return [
        f"{os.fsdecode(driver)}.{option}"
        for driver in drivers
        for option in ("clean=", "process=", "required=false")
    ]


def risky_settings(settings: list[Setting]) -> dict[str, str]:
    """The repository's own settings that run a program or redirect a remote.

    Values and URLs may hold credentials, so each key maps to a hash and loses its user name.
    """
    digests: dict[str, str] = {}
    for key, value in _risky(settings):
        shown = re.sub(r"(?<=//)[^/]*@", "***@", key)
        digests[shown] = hashlib.sha256(f"{digests.get(shown)}{key}".encode() + value).hexdigest()
    return digests


def _risky(settings: list[Setting]) -> Iterator[tuple[str, bytes]]:
    for scope, raw_key, value in settings:
        key = names.to_text(raw_key)
        if scope not in (b"local", b"worktree"):
            continue
        if key.startswith("alias.") and not value.startswith((b"!", b"-")):
            continue
        runs = value.startswith(b"!") or re.fullmatch(_RUNS_A_PROGRAM, key)
        if runs or re.fullmatch(_REDIRECTS, key):
            yield key, value
