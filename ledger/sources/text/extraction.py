"""Read an artifact's text within a time and a memory limit.

A hostile document can make a parser crash, spin or swell, so it is read by a child process: this
module, run as a program.
"""

import json
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path
from typing import cast

from ledger.progress import Progress
from ledger.sources.deadline import POLL_SECONDS
from ledger.sources.text import formats
from ledger.sources.text.formats import Format
from ledger.sources.text.reading import NO_TEXT, Reading, extractor, failed
from ledger.system.processes import child_environment, limit_own_memory

TIME_LIMIT_SECONDS = 20
MEMORY_LIMIT_BYTES = 1024**3

# An HTML tree can grow with the square of its tags. Up to here, that costs less than a process.
_HARMLESS_BYTES = 32 * 1024
_HARMLESS_TAGS = 400


def extract(path: Path, declared_type: str, progress: Progress) -> Reading:
    """The text of the file at `path`. A failure is a result, with its reason."""
    with path.open("rb") as file:
        head = file.read(_HARMLESS_BYTES)
    size = path.stat().st_size
    kind = formats.format_of(head[: formats.SNIFFED_BYTES], size, declared_type)
    if kind is None:
        return NO_TEXT
    if (
        kind not in ("pdf", "zip")
        and size <= _HARMLESS_BYTES
        and head.count(b"<") <= _HARMLESS_TAGS
    ):
        # A reader's bug must not cost the artifact. The child meets it too, and reports it.
        with suppress(Exception):
            return formats.read(path, kind, declared_type)
    return in_worker(path, kind, declared_type, progress)


def in_worker(path: Path, kind: Format, declared_type: str, progress: Progress) -> Reading:
    try:
        return _in_child(path, kind, declared_type, progress)
    except (FileNotFoundError, PermissionError, BlockingIOError):
        return failed("aborted", "Its reader could not be started.")


def is_worth_retrying(reading: Reading) -> bool:
    """Whether a reading failed for want of time or memory, or under an earlier release."""
    is_current = reading.extractor.startswith(extractor(reading.format))
    return reading.format == "aborted" or (reading.status == "failed" and not is_current)


def _in_child(path: Path, kind: Format, declared_type: str, progress: Progress) -> Reading:
    # -P keeps the working directory, which belongs to the audited agent, off the import path.
    command = [sys.executable, "-P", "-m", __name__, str(path), kind, json.dumps(declared_type)]
    end = time.monotonic() + TIME_LIMIT_SECONDS
    with subprocess.Popen(
        command,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        env=child_environment(),
    ) as child:
        try:
            while time.monotonic() < end:
                progress("Reading the text", 0, None)
                try:
                    output, _ = child.communicate(timeout=POLL_SECONDS)
                except subprocess.TimeoutExpired:
                    continue
                if child.returncode:
                    return failed("aborted", "Its reader crashed or ran out of memory.")
                return Reading(*json.loads(output))
        finally:
            child.kill()
    return failed("aborted", f"Reading it took more than {TIME_LIMIT_SECONDS} s.")


def _main(path: str, kind: str, declared_type: str) -> None:
    limit_own_memory(MEMORY_LIMIT_BYTES, TIME_LIMIT_SECONDS + 1)
    reading = formats.read(Path(path), cast("Format", kind), json.loads(declared_type))
    sys.stdout.buffer.write(json.dumps(reading, ensure_ascii=False).encode())


if __name__ == "__main__":
    _main(*sys.argv[1:])
