"""Draw a project's sessions from its clone, and keep them in the system's temporary folder."""

import hashlib
import itertools
import json
import os
import random
import re
import tempfile
from collections.abc import Iterator
from datetime import datetime
from pathlib import Path
from typing import NamedTuple, TypedDict

from ledger import history
from tests.benchmarks.replay import transcripts
from tests.benchmarks.replay.clones import Clone, Recording
from tests.benchmarks.replay.effects import Model, Turn

ROOT = "/__ROOT__"
"""Stands for the project's top."""

_TURNS_A_SESSION = 10
_WITH_LATER_TURNS = 40
_READERS = ("clones", "transcripts", "shell", "edits", "effects", "sessions")


class Project(NamedTuple):
    repo: str
    pinned: list[str]
    sample: int = 0
    """From 1, which of the samples to draw that share no session with each other or the pinned."""
    messages: int = 70
    """About how many closing messages a draw takes."""


class Session(TypedDict):
    id: str
    repo: str
    client: str
    base: str
    turns: list[Turn]


def projects(file: Path) -> list[Project]:
    """An entry is OWNER/NAME and then session ids. Without ids, sessions are drawn.

    After an id, `+` stands for the session's later turns. Its first are played, and do not count.
    """
    found: list[Project] = []
    for word in re.sub("#.*", "", file.read_text(encoding="utf-8")).split():
        if "/" in word:
            found.append(Project(word, []))
        else:
            found[-1].pinned.append(word)
    return found


def load(clones: Path, project: Project) -> list[Session]:
    clone = Clone(clones, project.repo)
    sources = [
        Path(__file__).with_name(f"{name}.py").read_text(encoding="utf-8") for name in _READERS
    ]
    sources += [it.read_text("utf-8") for it in sorted(Path(history.__path__[0]).glob("*.py"))]
    key = _digest(repr((sources, project, clone.git("for-each-ref"))))[:16]
    file = _cache() / f"{project.repo.replace('/', '+')}.{key}.json"
    if not file.exists():
        unfinished = file.with_suffix(f".{os.getpid()}")
        unfinished.write_text(json.dumps(list(_extract(clone, project))), encoding="ascii")
        unfinished.replace(file)
    return list(json.loads(file.read_text(encoding="ascii")))


def _cache() -> Path:
    folder = Path(tempfile.gettempdir(), f"evidence-ledger-replay-{os.getuid()}")
    folder.mkdir(mode=0o700, exist_ok=True)
    if folder.lstat().st_uid != os.getuid():
        raise SystemExit(f"{folder} belongs to someone else.")
    return folder


def _digest(text: str) -> str:
    return hashlib.sha1(text.encode(errors="replace"), usedforsecurity=False).hexdigest()


def _extract(clone: Clone, project: Project) -> Iterator[Session]:
    recordings = clone.recordings()
    order = sorted(recordings)
    random.Random(1).shuffle(order)
    by_id = {_digest(name)[:6]: recordings[name] for name in order}
    if missing := sorted({name.rstrip("+") for name in project.pinned} - by_id.keys()):
        raise SystemExit(f"The clone of {project.repo} lacks the sessions {' '.join(missing)}.")
    told: list[str] = []
    is_drawn = project.sample or not project.pinned
    skipped = max(project.sample - 1, 0) * project.messages
    for given in (
        [each for each in by_id if each not in project.pinned] if is_drawn else project.pinned
    ):
        name, is_later = given.rstrip("+"), given.endswith("+")
        if is_drawn and len(told) >= skipped + project.messages:
            return
        transcript = _opening(clone.blob(by_id[name].blob) or "", is_later)
        messages = [each.message for each in transcript.exchanges if each.message]
        is_resumed = any(len(message) > 80 and message in told for message in messages)
        if messages and transcript.root and transcript.began and not is_resumed:
            if len(told) >= skipped:
                session = _session(clone, project.repo, name, by_id[name], transcript)
                for turn in session["turns"][: _TURNS_A_SESSION * is_later]:
                    turn["gaps"].append("in an earlier sample")
                yield session
            told += messages


def _opening(text: str, is_later: bool) -> transcripts.Transcript:
    """The first turns, with the project's top made the same in all."""
    transcript = transcripts.read(_rooted(text))
    count = _WITH_LATER_TURNS if is_later else _TURNS_A_SESSION
    exchanges = [each for each in transcript.exchanges if _does_anything(each)][:count]
    while exchanges and not exchanges[-1].message:
        exchanges.pop()
    transcript.exchanges = exchanges
    return transcript


def _does_anything(exchange: transcripts.Exchange) -> bool:
    return bool(exchange.message) or any(call.tool != "other" for call in exchange.calls)


def _rooted(text: str) -> str:
    if not (found := re.search(r'"cwd": ?"([^"]+)"', text)):
        return text
    if found[1].startswith("/"):
        return re.sub(re.escape(found[1].rstrip("/")) + r"(?![\w-])", ROOT, text)
    drive, *folders = re.split(r"[\\/]+", found[1])  # Windows.
    top = rf"(?i)(?:{re.escape(drive)}|/{re.escape(drive[0])})" + "".join(
        r"(?:/|\\\\)+" + re.escape(folder) for folder in folders
    )
    return re.sub(
        top + r"((?:(?:/|\\\\)[\w.@\[\]()-]+)*)", lambda m: ROOT + m[1].replace("\\\\", "/"), text
    )


def _session(
    clone: Clone, repo: str, name: str, recording: Recording, transcript: transcripts.Transcript
) -> Session:
    """Played from the likely base that its edits fit best."""
    name = f"{repo.split('/')[1]}-{name}"
    began = datetime.fromisoformat(transcript.began.replace("Z", "+00:00")).timestamp()
    declared = clone.full_id(transcript.commit)
    tries = []
    for base in filter(
        None, dict.fromkeys([declared, *clone.likely_bases(recording.checkpoint, began)])
    ):
        model = Model(clone, base, ROOT)
        turns = [
            model.turn(f"{name}/{at}", exchange) for at, exchange in enumerate(transcript.exchanges)
        ]
        tries.append((model.surprises, base, turns))
        if not model.surprises:
            break
    _, base, turns = min(tries, key=lambda each: each[0])
    _join_interrupted(turns)
    return Session(id=name, repo=repo, client=transcript.client, base=base, turns=turns)


def _join_interrupted(turns: list[Turn]) -> None:
    """One audit covers an interrupted turn and the next, so they share their gaps and start."""
    pairs = [(first, second) for first, second in itertools.pairwise(turns) if not first["message"]]
    for first, second in pairs:
        second["gaps"] = sorted({*first["gaps"], *second["gaps"]})
    for first, second in reversed(pairs):
        for path in second["found"].keys() - first["changed"].keys() - first["found"].keys():
            first["found"][path] = second["found"].pop(path)
