"""Take earlier versions of files from a repository's objects."""

import hashlib
import io
from collections.abc import Mapping

from ledger.workspace import names
from ledger.workspace.git.command import Git, GitError
from ledger.workspace.git.locate import locate


def fetch(folder: str, wanted: Mapping[str, str], max_bytes: int) -> dict[str, bytes]:
    """Contents by SHA-256, from `wanted`, which maps `commit:path` to the SHA-256 expected.

    A clean status does not mean that git holds the same bytes, so only a match is returned.
    """
    repository = locate(names.to_system(folder))
    # `--batch` reads names by the line.
    specs = [spec for spec in wanted if "\n" not in spec and not spec.endswith("\r")]
    if not repository or not specs:
        return {}
    try:
        with Git(repository.top) as git:
            feed = b"".join(names.to_bytes(spec) + b"\n" for spec in specs)
            headers = git.run("cat-file", "--batch-check", feed=feed).split(b"\n")
            small = [h.split()[0] + b"\n" for h in headers if _is_small_blob(h, max_bytes)]
            output = git.run("cat-file", "--batch", feed=b"".join(small)) if small else b""
    except GitError:
        return {}
    found, expected, stream = {}, set(wanted.values()), io.BytesIO(output)
    while header := stream.readline():
        stored = stream.read(int(header.split()[2]) + 1)[:-1]
        for data in (stored, stored.replace(b"\n", b"\r\n")):  # as `eol=crlf` checks it out
            if (sha256 := hashlib.sha256(data).hexdigest()) in expected:
                found[sha256] = data
    return found


def _is_small_blob(header: bytes, max_bytes: int) -> bool:
    fields = header.split()
    return (
        len(fields) == 3
        and fields[1] == b"blob"
        and fields[2].isdigit()
        and int(fields[2]) <= max_bytes
    )
