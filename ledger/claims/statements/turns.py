"""Load what a conversation's earlier turns did, for statements that may be about them."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from functools import cache, cached_property
from itertools import pairwise

from ledger.claims.record import Record
from ledger.errors import LedgerError
from ledger.store.connection import Store
from ledger.workspace import checkpoints
from ledger.workspace.checkpoints import Checkpoint

MAX_TURNS = 50
"""Older turns are seen only as part of the conversation as a whole."""


class Turns:
    """Nothing is read until it is asked for, and then only once."""

    def __init__(
        self,
        store: Store,
        earlier: Sequence[str],
        this_turn: Record,
        load: Callable[[Checkpoint, Checkpoint], Record],
    ) -> None:
        self._store, self._earlier, self._pair = store, earlier, this_turn.pair
        self._load = load
        self._span = cache(self._load_span)

    def conversation(self) -> Record | None:
        return self._span(0, len(self._ends) - 1) if self._ends[2:] else None

    def each(self) -> Iterator[Record]:
        """The turns in which something happened, newest first."""
        turns = list(enumerate(pairwise(self._ends[:-1])))
        busy = [index for index, (start, end) in turns if _state(start) != _state(end)]
        return (self._span(index, index + 1) for index in reversed(busy[-MAX_TURNS:]))

    def _load_span(self, start: int, end: int) -> Record:
        return self._load(self._ends[start], self._ends[end])

    @cached_property
    def _ends(self) -> list[Checkpoint]:
        """Every baseline that can be compared with this turn's, then this turn's two ends."""
        before = self._pair.before
        found = filter(None, map(self._find, self._earlier))
        alike = [c for c in found if c.chain_id == before.chain_id and c.seq < before.seq]
        return [*alike, before, self._pair.after]

    def _find(self, checkpoint_id: str) -> Checkpoint | None:
        try:
            return checkpoints.get(self._store, checkpoint_id)
        except LedgerError as error:
            if error.code != "CHECKPOINT_NOT_FOUND":
                raise
            return None


def _state(checkpoint: Checkpoint) -> object:
    return checkpoint.manifest_sha256, checkpoint.git.head, checkpoint.git.branches
