"""Find the index repository's branch, and run a step on it until the step holds."""

import base64
import random
from collections.abc import Callable
from typing import TypeVar
from urllib.parse import quote

from ledger.sync import faults, layout
from ledger.sync.client import Client, field
from ledger.sync.patience import Patience
from ledger.sync.snapshot import Snapshot

T = TypeVar("T")

_FIRST_PAUSE_SECONDS = 0.2
_PRIVATE = ("private", None)
_MOVED = "The GitHub repository has moved. Set GITHUB_OWNER and GITHUB_REPO to its new name."


class Repository:
    """Every try starts from a fresh look, so a race or a lost reply needs no other handling."""

    def __init__(
        self, client: Client, branch: str, patience: Patience, warnings: list[str]
    ) -> None:
        self._client = client
        self._branch = branch
        self._patience = patience
        self._warnings = warnings

    def read(self, step: Callable[[Snapshot], T]) -> T | None:
        """Run `step` on the branch as it is now; None if there is no such branch."""

        def attempt() -> T | None:
            self._check()
            tip = self._tip(self._branch)
            return step(Snapshot(self._client, self._branch, tip)) if tip else None

        return self._retrying(attempt)

    def write(self, step: Callable[[Snapshot], T]) -> T:
        """Run `step`, which may commit, on the branch. The branch is created if need be."""

        def attempt() -> T:
            default_branch = self._check()
            tip = self._tip(self._branch) or self._create_branch(default_branch)
            return step(Snapshot(self._client, self._branch, tip))

        return self._retrying(attempt)

    def _retrying(self, attempt: Callable[[], T]) -> T:
        for failures in range(self._patience.tries - 1):
            try:
                return attempt()
            except faults.TransientError:
                held = self._client.hold.seconds_left
                pause = held + _FIRST_PAUSE_SECONDS * 2**failures * random.uniform(0.5, 1)
                if held > self._patience.longest_wait or pause >= self._patience.seconds_left:
                    raise
                self._patience.sleep(pause)
        return attempt()

    def _check(self) -> str:
        """Refuse a repository that is not private. Returns its default branch."""
        described = self._client.locate()
        # An "internal" repository calls itself private, yet a whole enterprise can read it.
        if not field(described, bool, "private") or described.get("visibility") not in _PRIVATE:
            raise faults.not_private()
        if self._client.moved and _MOVED not in self._warnings:
            self._warnings.append(_MOVED)
        return str(described.get("default_branch", self._branch))

    def _tip(self, branch: str) -> str | None:
        # 404 is a missing branch, and 409 an empty repository.
        ref = self._client.get(f"git/ref/heads/{quote(branch)}", absent=(404, 409))
        return None if ref is None else field(ref, str, "object", "sha")

    def _create_branch(self, default_branch: str) -> str:
        tip = self._tip(default_branch) or self._initialise()
        if self._branch != default_branch:
            ref = {"ref": f"refs/heads/{self._branch}", "sha": tip}
            self._client.write("POST", "git/refs", ref, raced=(409, 422))
        return tip

    def _initialise(self) -> str:
        """The Git Data API cannot make a first commit. Without a `sha`, this replaces nothing."""
        content = base64.b64encode(layout.README.encode()).decode()
        body = {"message": "Start the evidence index", "content": content}
        made = self._client.write("PUT", "contents/README.md", body, raced=(409, 422))
        return field(made, str, "commit", "sha")
