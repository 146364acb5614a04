"""Load what a conversation's earlier turns did, for statements that may be about them."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from functools import cache, cached_property
from itertools import pairwise

from ledger.audit.record import Record
from ledger.errors import LedgerError
from ledger.store.connection import Store
from ledger.workspace import checkpoints, manifest
from ledger.workspace.checkpoints import Checkpoint

MAX_TURNS = 50
"""Older turns are seen only as part of the conversation as a whole."""


class Turns:
    """Nothing is read until it is asked for, and then only once."""

    def __init__(
        self,
        store: Store,
        baselines: Sequence[str],
        this_turn: Record,
        load: Callable[[Checkpoint, Checkpoint], Record],
    ) -> None:
        self._store, self._baselines, self._pair = store, baselines, this_turn.pair
        self._load = load
        self._span = cache(self._load_span)

    def until_now(self) -> Iterator[tuple[str, Record]]:
        """The other spans that end now, each with its name."""
        ends, baseline = self._ends, self._pair.before.seq
        if ends[-2].seq != baseline:
            # The baseline is that of an interrupted turn, and a later prompt followed it.
            yield "the last turn alone", self._span(-2, -1)
        if ends[0].seq != baseline:
            yield "the conversation as a whole", self._span(0, -1)

    def earlier(self) -> Iterator[Record]:
        """The earlier turns in which something happened, newest first."""
        turns = enumerate(pairwise(self._ends[:-1]))
        busy = [index for index, (start, end) in turns if _state(start) != _state(end)]
        return (self._span(index, index + 1) for index in reversed(busy[-MAX_TURNS:]))

    def was_seen(self, path: str) -> bool:
        """Whether a scan since the baseline, such as a run's, found something new at `path`."""
        before, now = self._pair.before, self._pair.after
        condition = "path = :path AND chain_id = :chain AND valid_from BETWEEN :start AND :end"
        span = {"chain": before.chain_id, "start": before.seq, "end": now.seq}
        return bool(manifest.select(self._store, condition, path=path, **span))

    def _load_span(self, start: int, end: int) -> Record:
        return self._load(self._ends[start], self._ends[end])

    @cached_property
    def _ends(self) -> list[Checkpoint]:
        """In order, every baseline that can be compared with the workspace now, and then that."""
        before, now = self._pair.before, self._pair.after
        found = filter(None, map(self._find, self._baselines))
        alike = {c.seq: c for c in (*found, before) if c.chain_id == before.chain_id}
        return [*(alike[seq] for seq in sorted(alike)), now]

    def _find(self, checkpoint_id: str) -> Checkpoint | None:
        try:
            return checkpoints.get(self._store, checkpoint_id)
        except LedgerError as error:
            if error.code != "CHECKPOINT_NOT_FOUND":
                raise
            return None


def _state(checkpoint: Checkpoint) -> object:
    return checkpoint.manifest_sha256, checkpoint.git.head, checkpoint.git.branches
