"""The steps of a turn that record: a prompt, a command and an edit."""

import os
from collections.abc import Callable, Iterator, Sequence

from ledger import clock
from ledger.errors import LedgerError
from ledger.escaping import storable
from ledger.masking import mask
from ledger.models.turns import Agent, Command, Outcome, PromptKind
from ledger.progress import Progress
from ledger.runs.commands import is_check
from ledger.store.connection import Store
from ledger.turns import memory
from ledger.turns.memory import Baseline, Started, Turn
from ledger.turns.whereabouts import folders_entered, without_wrapper, workspace_at, worktree_paths
from ledger.workspace import checkpoints, names, observe, roots
from ledger.workspace.checkpoints import Checkpoint
from ledger.workspace.git.locate import repository_at
from ledger.workspace.observe import Trigger
from ledger.workspace.scope import Scope


class Steps:
    """The steps of one agent's turn, on an open ledger. `secrets` are masked in recorded runs."""

    def __init__(
        self, store: Store, agent: Agent, progress: Progress, secrets: Sequence[str] = ()
    ) -> None:
        self.store, self.agent, self.progress = store, agent, progress
        self.trigger = Trigger("observed", "hook", agent.conversation)
        self._secrets = secrets

    def begin_turn(self, kind: PromptKind) -> str:
        """Set the turn's baselines, and return what the agent has yet to be told."""
        store, agent = self.store, self.agent
        last, standing = memory.turn_of(store, agent), memory.baselines_of(store, agent)
        is_under_way = any(not each.audited_until for each in standing)
        if kind == "continuation" and not (last and last.sent_back and last.still_working):
            kind = "person"  # Who has quoted the text that sends an agent back.
        if last and standing and (kind == "continuation" or (kind == "wake-up" and is_under_way)):
            with store.write():
                # Whatever the agent says next is new, even in the same words.
                digest = last.message_digest and f"{last.message_digest.removesuffix(' +')} +"
                memory.save_turn(store, agent, last._replace(message_digest=digest))
            return ""
        project = self._project(last)
        folder = workspace_at(project, agent.cwd) or project
        now = self.observe(roots.real(folder), self.trigger._replace(kind="turn"))
        fresh = [Baseline(now.root, now.checkpoint_id, now.taken_at)]
        if folder != project:  # The agent may leave its work tree, or remove it.
            home = self.observe(roots.real(project))
            fresh.append(Baseline(home.root, home.checkpoint_id, visited_at=""))
        with store.write():
            # Read again under the lock: hooks that are installed twice run side by side.
            last, turn = memory.turn_of(store, agent), Turn(roots.real(project))
            baselines = {each.root: each for each in fresh}
            if last:
                baselines |= {each.root: each for each in self._carried_over(last, kind, now)}
                # A wake-up gives no second chance to send the agent back, or the two could loop.
                turn = turn._replace(
                    tasks=last.tasks, sent_back=last.sent_back and kind != "person"
                )
            reminder = last.reminder if last else None
            memory.drop_baselines(store, agent)
            for baseline in baselines.values():
                memory.save_baseline(store, agent, baseline)
            memory.save_turn(store, agent, turn)
        return reminder or ""

    def _carried_over(self, last: Turn, kind: PromptKind, now: Checkpoint) -> Iterator[Baseline]:
        """The baselines of work that has had no audit, which the person's own edits are not."""
        for old in memory.visited(self.store, self.agent):
            if not old.audited_until:
                cause: memory.Reason = "background" if last.still_working else "interrupted"
                start, reason = old.checkpoint_id, old.reason or cause
            elif last.still_working or kind == "wake-up":
                start, reason = old.audited_until, "interrupted" if last.sent_back else "background"
            else:
                continue
            if memory.is_kept(self.store, start):
                # A prompt may arrive twice, or be withdrawn before any work is done.
                is_same = checkpoints.get(self.store, start).state_digest == now.state_digest
                yield Baseline(old.root, start, old.visited_at, None, None if is_same else reason)

    def _project(self, last: Turn | None) -> str:
        """A conversation keeps its project, unless it is resumed in another repository."""
        agent = self.agent
        folder = agent.project if os.path.isdir(agent.project) else agent.cwd
        if "\0" in folder or not os.path.isabs(folder):
            raise LedgerError(
                "INVALID_EVENT",
                "The event names no folder. Upgrade the client and evidence-ledger.",
            )
        # A folder that is gone must be refused, not replaced by the repository around it.
        folder = roots.project_top(folder) if os.path.isdir(folder) else folder
        if last and os.path.isdir(known := names.to_system(last.root)):
            is_another_project = agent.project or repository_at(folder)
            if workspace_at(known, folder) or not is_another_project:
                return known
        return folder

    def follow(self, paths: Sequence[str], *, late: bool = False) -> str:
        """Give the turn a baseline in each work tree that holds one of `paths`.

        Returns the first of those work trees, or else the one that was visited last. `late` says
        that the agent may have acted there already, so that uncommitted changes may be its own.
        """
        store, agent = self.store, self.agent
        turn = memory.turn_of(store, agent)
        project = names.to_system(turn.root) if turn else self._project(None)
        found = filter(None, (workspace_at(project, path) for path in paths))
        visited = list(dict.fromkeys(map(roots.real, found)))
        known = [each.root for each in memory.baselines_of(store, agent)]
        # Without any baseline the turn's start was missed, and nothing can stand in for it.
        for root in reversed(visited) if known and visited != known[:1] else ():
            new = None if root in known else self.observe(root)
            with store.write():
                standing = {each.root: each for each in memory.baselines_of(store, agent)}
                if new and root not in standing:
                    is_late = late and (new.git.status_count or not new.git.available)
                    standing[root] = Baseline(
                        root, new.checkpoint_id, "", reason="late" if is_late else None
                    )
                if root in standing:
                    visit = standing[root]._replace(visited_at=clock.now())
                    memory.save_baseline(store, agent, visit)
        return (*visited, *known, roots.real(project))[0]

    def observe(self, root: str, trigger: Trigger | None = None) -> Checkpoint:
        root = roots.resolve(names.to_system(root), self.store.root)
        return observe.take(self.store, root, Scope(), trigger or self.trigger, self.progress)

    def end_edit(self, paths: Sequence[str]) -> None:
        root = names.to_system(self.follow(paths, late=True))
        if any(workspace_at(root, path) for path in paths):
            self._note_late_work()
        with self.store.write():
            for path in paths:
                memory.save_edit(self.store, self.agent, roots.real(path))

    def _note_late_work(self) -> None:
        """Not every client lists its running subagents. A change after the audit shows one."""
        store, agent = self.store, self.agent
        turn, baselines = memory.turn_of(store, agent), memory.baselines_of(store, agent)
        is_quiet = agent.is_subagent and baselines and turn and not turn.still_working
        audited = baselines[0].audited_until if is_quiet else None
        if not (audited and memory.is_kept(store, audited)):
            return
        then = checkpoints.get(store, audited)
        if self.observe(then.root).state_digest != then.state_digest:
            with store.write():
                if turn := memory.turn_of(store, agent):
                    memory.save_turn(store, agent, turn._replace(still_working=True))

    def hold_message(self, message: str) -> None:
        with self.store.write():
            if turn := memory.turn_of(self.store, self.agent):
                held = turn._replace(held_message=storable(mask(message)))
                memory.save_turn(self.store, self.agent, held)

    def begin_command(self, command: Command, handle: str) -> None:
        self.follow(worktree_paths(command.line, command.directory))
        root = self.follow(folders_entered(command.line, command.directory))
        if not is_check(without_wrapper(command.line)):
            return
        before = self.observe(root).checkpoint_id
        directory = names.from_system(command.directory)
        started = Started(memory.key_of(command), before, directory, clock.now())
        with self.store.write():
            memory.save_command(self.store, self.agent, _awaiting(started, command.line, handle))

    def end_command(self, command: Command, outcome: Outcome) -> None:
        self._note_late_work()
        if "worktree" in command.line:  # It may have made one, and gone on to work there.
            self.follow(folders_entered(command.line, command.directory)[:-1], late=True)
        if not is_check(without_wrapper(command.line)):
            return
        started = memory.started(self.store, self.agent, memory.key_of(command))
        if not started or not memory.is_kept(self.store, started.before_checkpoint):
            raise LedgerError(
                "NO_STARTING_CHECKPOINT",
                "The workspace was not observed when the command started. Run the command again.",
            )
        if outcome.background and outcome.handle:
            self._replace(started, _awaiting(started, command.line, outcome.handle))
        elif not started.ended:
            self._record(started, command.line, outcome)

    def collect_commands(self, find: Callable[[str, bool], Outcome | None]) -> None:
        for started in memory.awaited(self.store, self.agent):
            if not memory.is_kept(self.store, started.before_checkpoint):
                continue
            if outcome := find(started.handle or "", bool(started.ended)):
                self._record(started, started.command or "", outcome)

    def _replace(self, old: Started, new: Started) -> bool:
        """Save `new`, unless another hook has dealt with the command since `old` was read."""
        with self.store.write():
            is_first = memory.started(self.store, self.agent, old.call) == old
            if is_first:
                memory.save_command(self.store, self.agent, new)
        return is_first

    def _record(self, started: Started, line: str, outcome: Outcome) -> None:
        from ledger.runs.recording import record_reported

        before = checkpoints.get(self.store, started.before_checkpoint)
        if not self._replace(
            started, _awaiting(started._replace(ended=True), line, outcome.handle)
        ):
            return
        # In a sandbox, `evidence-ledger run` cannot write the ledger, so its run is recorded here.
        if (bare := without_wrapper(line)) != line and self._wrapper_recorded(started):
            if not is_check(line):
                return
        else:
            line = bare
        if not os.path.isdir(names.to_system(before.root)):
            return  # The command removed its own work tree.
        record_reported(
            self.store,
            command=line,
            directory=names.to_system(started.directory),
            before=before,
            after=self.observe(before.root),
            started_at=started.started_at,
            exit_code=None if outcome.interrupted else outcome.exit_code,
            output=outcome.output,
            interrupted=outcome.interrupted,
            background=outcome.background,
            conversation=self.agent.conversation,
            secrets=self._secrets,
        )

    def _wrapper_recorded(self, started: Started) -> bool:
        query = (
            "SELECT 1 FROM runs JOIN checkpoints own ON own.checkpoint_id = :before"
            " WHERE witness = 'wrapper' AND runs.root = own.root AND started_at >= :since"
        )
        values = {"before": started.before_checkpoint, "since": started.started_at}
        return bool(self.store.db.execute(query, values).fetchone())


def _awaiting(started: Started, line: str, handle: str) -> Started:
    """The command's row, which holds its line only while there is a result to wait for."""
    if not handle:
        return started._replace(handle=None, command=None)
    return started._replace(handle=storable(handle), command=storable(mask(line)))
