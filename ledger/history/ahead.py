"""Read transcripts in a second process, which also does the work that needs no ledger.

It only saves time. Whatever it leaves undone, even by dying, is done where it is asked for.
"""

import gc
import os
from collections.abc import Collection, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from ledger import memo
from ledger.claims.account import MAX_READ
from ledger.claims.reading import message
from ledger.history import files
from ledger.history.reader import Reader, Turn
from ledger.history.shown import Shown
from ledger.masking import Masker, mask
from ledger.models.turns import Command, CommandEnd, EditEnd, Outcome, Stop
from ledger.runs import commands, journal
from ledger.runs.recording import OutputBuffer, settle_shown
from ledger.system import workers
from ledger.system.folders import real_path
from ledger.turns.handler import PATHS_FOLLOWED
from ledger.workspace import roots
from ledger.workspace.git.locate import is_in_linked_worktree

WORTH_A_WORKER = 8 << 20
"""Bytes of transcripts. Fewer are read in about the time that another process takes to start."""


class Read(NamedTuple):
    turn: Turn
    root: str
    results: memo.Results


class _End(NamedTuple):
    problems: dict[tuple[Path, str], None] | None
    """None if the conversation was not read to its end."""


class Ahead:
    """Ask it for the turns of each of its readers, in their order."""

    def __init__(self, sent: Iterator[Read | _End]) -> None:
        self._sent, self._is_midway = sent, False

    def turns(self, reader: Reader) -> Iterator[Read]:
        """Once they have all been taken, the reader has its `problems`."""
        while self._is_midway:  # The last conversation was given up.
            self._is_midway = isinstance(next(self._sent, None), Read)
        count, self._is_midway = 0, True
        while isinstance(item := next(self._sent, _End(None)), Read):
            count += 1
            yield item
        self._is_midway = False
        if item.problems is None:
            yield from islice(_read(reader), count, None)
        else:
            reader.problems = item.problems


@contextmanager
def reading(readers: Sequence[Reader], audited: Collection[str]) -> Iterator[Ahead]:
    """Most turns of the `audited` conversations will be passed over, so none is prepared."""
    is_worth_it = sum(reader.size for reader in readers) >= WORTH_A_WORKER
    if not is_worth_it or (os.cpu_count() or 1) < 2:
        yield Ahead(iter(()))
        return
    with closing(workers.ahead(_prepared, list(readers), audited)) as sent:
        yield Ahead(sent)


def _read(reader: Reader) -> Iterator[Read]:
    return (Read(turn, files.root_of(reader.project), {}) for turn in reader.turns())


def _prepared(readers: list[Reader], audited: Collection[str]) -> Iterator[Read | _End]:
    while readers:
        reader, shown, problems = readers.pop(0), None, None
        with suppress(Exception):  # The same fault will be met, and told, where it is read again.
            for read in _read(reader):
                if read.turn.events[0].agent.conversation in audited:
                    break
                shown = shown or Shown(read.root, (), int)
                with memo.sharing(read.results):
                    _rehearse(read.turn, read.root, shown)
                yield read
                gc.collect(0)  # As `auditing` does, and for the same reason.
            else:
                problems = reader.problems
        yield _End(problems)


def _rehearse(turn: Turn, root: str, shown: Shown) -> None:
    """Ask what the handler of these events will ask, as far as that is `memo.shared`."""
    shown.begin(turn, turn.events)
    for event in turn.events:
        shown.see(event)
        match step := event.step:
            case CommandEnd() if commands.is_plain_read(step.command.line):
                mask(step.command.line)
            case CommandEnd():
                _rehearse_command(step.command, step.outcome, root, shown)
            case EditEnd():
                for path in step.paths:
                    mask(roots.real(path))
            case Stop(message=str(text)):
                mask(text)
                message.read(text[:MAX_READ], is_description=False)


def _rehearse_command(command: Command, outcome: Outcome, root: str, shown: Shown) -> None:
    line, directory, call_id = command
    journal.masked(line, outcome.output, Masker())
    commands.folders_entered(line, directory)
    for path in commands.paths_named(line, directory)[:PATHS_FOLLOWED]:
        is_in_linked_worktree(path)
    if commands.is_check(line):
        output, unfinished = OutputBuffer(outcome.output), outcome.interrupted or outcome.background
        code = None if unfinished else outcome.exit_code
        ended = code, output.text(), output.is_cut, unfinished, call_id in shown.writes_last
        settle_shown(line, real_path(directory), root, shown.inputs(), *ended)
