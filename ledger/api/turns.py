"""Operations that follow an agent's turns. A client's hooks call the steps; anyone may read."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from ledger.api.base import Operations, as_list
from ledger.models.turns import (
    Agent,
    Command,
    ConversationList,
    Outcome,
    PromptKind,
    Task,
    TurnEnd,
    VerdictResult,
)
from ledger.turns.steps import Steps
from ledger.workspace import names, roots
from ledger.workspace.roots import Root


class TurnOperations(Operations):
    def begin_turn(self, agent: Agent, kind: PromptKind = "person") -> str:
        """Checkpoint the workspace at a prompt. Work that awaits its audit keeps its baseline.

        Args:
            agent: Whose turn it is.
            kind: `person`; `wake-up` if a background task has ended; or `continuation` if the
                prompt is the text that sent the agent back.

        Returns:
            Text for the agent if its last turn needed a look, and otherwise an empty string.

        Raises:
            LedgerError: INVALID_EVENT, INVALID_ROOT or ROOT_REFUSED.
        """
        with self._steps(agent) as steps:
            return steps.begin_turn(kind)

    def begin_command(self, agent: Agent, command: Command, handle: str = "") -> None:
        """Follow a shell command into its work tree, and observe that if it may be a check.

        Args:
            agent: Who runs it.
            command: What is about to run, and where.
            handle: What `collect_commands` can find its result by, if that is known already.

        Raises:
            LedgerError: INVALID_EVENT, INVALID_ROOT or ROOT_REFUSED.
        """
        with self._steps(agent) as steps:
            steps.begin_command(command, handle)

    def end_command(self, agent: Agent, command: Command, outcome: Outcome) -> None:
        """Record a command's run as its client reports it, once, if it may be a check.

        Args:
            agent: Who ran it.
            command: As it was given to `begin_command`.
            outcome: How it ended. With a `handle`, `collect_commands` goes on asking for it.

        Raises:
            LedgerError: NO_STARTING_CHECKPOINT, if `begin_command` did not see it start.
        """
        with self._steps(agent) as steps:
            steps.end_command(command, outcome)

    def collect_commands(self, agent: Agent, find: Callable[[str, bool], Outcome | None]) -> None:
        """Record the results that have come in since their commands went to the background.

        Args:
            agent: Who ran them.
            find: Given a command's handle, and whether part of its result is recorded already,
                returns the outcome to record, or None to go on waiting.
        """
        with self._steps(agent) as steps:
            steps.collect_commands(find)

    def begin_edit(self, agent: Agent, paths: str | Iterable[str]) -> None:
        """Follow the client's edit tool into a work tree, before it writes there.

        Args:
            agent: Who edits.
            paths: The files' absolute paths.
        """
        with self._steps(agent) as steps:
            steps.follow(as_list(paths))

    def end_edit(self, agent: Agent, paths: str | Iterable[str]) -> None:
        """Remember that the client's edit tool wrote these files, and so showed their diffs.

        Args:
            agent: Who edited.
            paths: The files' absolute paths.
        """
        with self._steps(agent) as steps:
            steps.end_edit(as_list(paths))

    def hold_message(self, agent: Agent, message: str) -> None:
        """Keep a message for `end_turn`, for a client that reports the two apart.

        Args:
            agent: Who said it.
            message: Its text, which replaces the one held so far.
        """
        with self._steps(agent) as steps:
            steps.hold_message(message)

    def end_turn(
        self,
        agent: Agent,
        message: str | None,
        *,
        cumulative: bool = False,
        continued: bool = False,
        tasks: Iterable[Task] = (),
        enforce: bool = False,
        check_quotes: bool = False,
        prompt_was_lost: bool = False,
        report_root: Path | None = None,
    ) -> TurnEnd:
        """Audit the closing message against all that changed in the turn, and store the audit.

        Args:
            agent: Whose turn it was.
            message: The closing message. None means the held one, if there is one.
            cumulative: The message begins with this turn's earlier ones, which are left out.
            continued: A hook has already made the agent go on, so it is not sent back.
            tasks: What is still running. The next audit then starts where this one ends.
            enforce: Send the agent back, once a turn, if the turn needs a look.
            check_quotes: Also hold its quotations against the sources that are archived.
            prompt_was_lost: `begin_turn` failed, so an earlier turn's baseline must not be used.
            report_root: The ledger to name in the notice, if the person's shell would open another.

        Returns:
            `auditIds`, one for each work tree and one for false quotations; `notice`, for the
            person; and `sendBack`, for the agent. All are empty if nothing is new.

        Raises:
            LedgerError: NO_STARTING_CHECKPOINT, or INVALID_ROOT if the workspace is gone.
        """
        from ledger.turns import ending

        closing = ending.Closing(
            message, cumulative, continued, tuple(tasks), enforce, check_quotes, prompt_was_lost
        )
        # A misspelt level must not cost the turn its audit.
        audience = ending.Audience(self.settings.usable().notices, report_root)
        with self._steps(agent) as steps:
            return ending.end_turn(steps, closing, audience)

    def verdict(self, root: Root = ".", *, conversation: str | None = None) -> VerdictResult:
        """The outcome of a conversation: the worst verdict among its turns.

        Args:
            root: A folder of the project whose newest conversation is wanted.
            conversation: The client's id for a conversation, in place of the newest.

        Returns:
            `conversation`; `verdict`; `complete`, which is false if the last of its work has no
            audit; and `audits`, the last one of each turn, oldest first.

        Raises:
            LedgerError: NOTHING_AUDITED.
        """
        from ledger.turns import conversations

        with self._open() as store:
            if conversation is None:
                conversation = conversations.newest(store, self._project(root))
            return conversations.verdict(store, conversation)

    def list_conversations(self, root: Root | None = None) -> ConversationList:
        """The conversations that hooks have followed, the last active first.

        Args:
            root: A folder of one project. By default, all projects are listed.

        Returns:
            `conversations`. One's `client` is forgotten 30 days after it was last active.
        """
        from ledger.turns import conversations

        project = None if root is None else self._project(root)
        with self._open() as store:
            return {"conversations": conversations.listed(store, project)}

    def hooks_last_fired(self) -> dict[str, str]:
        """When each client's hooks last did work in this ledger, by the client's name."""
        with self._open() as store:
            return dict(store.db.execute("SELECT client, fired_at FROM hook_clients").fetchall())

    def _project(self, root: Root) -> str:
        folder = names.to_system(self._workspace(root, to_scan=False))
        return roots.real(roots.project_top(folder))

    @contextmanager
    def _steps(self, agent: Agent) -> Iterator[Steps]:
        with self._open() as store:
            yield Steps(store, agent, self._progress, [self.settings.github_token])
