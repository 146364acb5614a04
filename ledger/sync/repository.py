"""The index repository: check that it is private, find or make its branch, and retry."""

import base64
import random
from collections.abc import Callable
from functools import partial
from typing import TypeVar

from ledger.sync import faults, layout
from ledger.sync.client import Client, field
from ledger.sync.retries import RetryPolicy
from ledger.sync.snapshot import Snapshot, tip_of

T = TypeVar("T")

_FIRST_PAUSE_SECONDS = 0.2
_PRIVATE = ("private", None)
_MOVED = "The GitHub repository has moved. Set GITHUB_OWNER and GITHUB_REPO to its new name."


class Repository:
    """Every try starts from a fresh look, so a race or a lost reply needs no other handling."""

    def __init__(
        self,
        client: Client,
        branch: str,
        retry_policy: RetryPolicy,
        warnings: list[str],
        require_approval: Callable[[Snapshot], None] = lambda _: None,
    ) -> None:
        """`require_approval` is shown the branch before a write, and may raise to stop it."""
        self._require_approval = require_approval
        self._client = client
        self._branch = branch
        self._retry_policy = retry_policy
        self._warnings = warnings

    @property
    def has_written(self) -> bool:
        return self._client.has_written

    def read(self, step: Callable[[Snapshot], T]) -> T | None:
        """Run `step` on the branch as it is now; None if there is no such branch."""

        def attempt() -> T | None:
            self._check()
            tip = tip_of(self._client, self._branch)
            return step(Snapshot(self._client, self._branch, tip)) if tip else None

        return self._retrying(attempt)

    def write(self, step: Callable[[Snapshot], T]) -> T:
        """Run `step`, which may commit, on the branch. The branch is created if need be."""

        def attempt() -> T:
            default_branch = self._check()
            tip = tip_of(self._client, self._branch)
            base = tip or tip_of(self._client, default_branch) or self._initialise(default_branch)
            snapshot = Snapshot(self._client, self._branch, base)
            self._require_approval(snapshot)
            if not tip and self._branch != default_branch:
                self._create_branch(base)
            return step(snapshot)

        return self._retrying(attempt)

    def _retrying(self, attempt: Callable[[], T]) -> T:
        for failures in range(self._retry_policy.tries - 1):
            try:
                return attempt()
            except faults.TransientError:
                held = self._client.backoff.seconds_left
                pause = held + _FIRST_PAUSE_SECONDS * 2**failures * random.uniform(0.5, 1)
                if (
                    held > self._retry_policy.longest_wait
                    or pause >= self._retry_policy.seconds_left
                ):
                    raise
                self._retry_policy.sleep(pause)
        return attempt()

    def _check(self) -> str:
        """Refuse a repository that is not private. Returns its default branch."""
        described = self._client.locate()
        # An "internal" repository calls itself private, yet a whole enterprise can read it.
        if not field(described, bool, "private") or described.get("visibility") not in _PRIVATE:
            raise faults.not_private()
        if described.get("has_pages"):
            raise faults.has_pages()
        if self._client.moved and _MOVED not in self._warnings:
            self._warnings.append(_MOVED)
        return str(described.get("default_branch", self._branch))

    def _create_branch(self, tip: str) -> None:
        ref = {"ref": f"refs/heads/{self._branch}", "sha": tip}
        self._client.write("POST", "git/refs", ref, was_raced=partial(self._exists, self._branch))

    def _initialise(self, default_branch: str) -> str:
        """The Git Data API cannot make a first commit. Without a `sha`, this replaces nothing."""
        content = base64.b64encode(layout.README.encode()).decode()
        body = {"message": "Start the evidence index", "content": content}
        was_raced = partial(self._exists, default_branch)
        made = self._client.write("PUT", "contents/README.md", body, was_raced=was_raced)
        return field(made, str, "commit", "sha")

    def _exists(self, branch: str) -> bool:
        return tip_of(self._client, branch) is not None
