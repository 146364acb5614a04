"""The one handler of events: prompts, commands and edits are recorded, and a stop is audited."""

import os
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

from ledger.errors import LedgerError
from ledger.escaping import printable_line, storable
from ledger.masking import Masker, mask
from ledger.models.turns import (
    Answer,
    Command,
    CommandEnd,
    CommandStart,
    EditEnd,
    EditStart,
    Event,
    Message,
    Outcome,
    Prompt,
    PromptKind,
    Stop,
    ToolUse,
)
from ledger.runs.commands import (
    folders_entered,
    is_check,
    is_plain_read,
    paths_named,
    without_wrapper,
)
from ledger.runs.journal import Entry, Kind
from ledger.settings import Settings
from ledger.turns import failures, states
from ledger.turns.memory import Memory, Started, key_of
from ledger.turns.states import Baseline, State, Turn
from ledger.turns.witness import Witness
from ledger.workspace import checkpoints, copies, names, roots
from ledger.workspace.checkpoints import Checkpoint
from ledger.workspace.git.locate import is_in_linked_worktree, is_usable_path
from ledger.workspace.observe import Trigger

PATHS_FOLLOWED = 32
_SECRETS_SOUGHT = 65_536
"""Characters of a command line in which to look for secrets that it may print."""


class Policy(NamedTuple):
    """What the owner has chosen."""

    settings: Settings
    enforce: bool = False
    """Send the agent back, once a turn, if the turn needs a look."""
    check_quotes: bool = False
    """Also hold the message's quotations against the sources that are archived."""
    report_root: Path | None = None
    """The ledger to name in a notice, if the person's shell would open another."""
    sees_all_tools: bool = False
    """Whether every tool's use is reported, and not only that of the shell and the edit tools."""


def handle(
    witness: Witness, event: Event, policy: Policy, release: Callable[[], None] | None = None
) -> Answer:
    """Record what the event tells, and return what the person and the agent are to be told.

    `release` lets the agent go on. It is called once the workspace has been observed, if all that
    is left is to store an event that needs no answer.

    Raises:
        LedgerError: INVALID_EVENT, INVALID_ROOT, ROOT_REFUSED or NO_STARTING_CHECKPOINT.
    """
    memory = Memory(witness.store, event)
    with memory.locked(witness.progress):
        given = memory.answer_given() if event.is_retry else None
        handler = Handler(witness, memory, event, policy, release)
        with witness.store.flushing_once():
            answer = given or handler.run()
        if handler.unstored:
            handler.unstored.unlink(missing_ok=True)
        return answer


class Handler:
    """One event, on the conversation's latest turn."""

    def __init__(
        self,
        witness: Witness,
        memory: Memory,
        event: Event,
        policy: Policy,
        release: Callable[[], None] | None = None,
    ) -> None:
        self.witness, self.memory, self.event, self.policy = witness, memory, event, policy
        self.store, self.agent = witness.store, event.agent
        self.trigger = Trigger("observed", "hook", event.agent.conversation)
        self.turn = memory.turn()
        self._release = release
        self.unstored: Path | None = None
        """The note that counts the event as lost, from the agent's release until it is stored."""

    def run(self) -> Answer:
        self._collect_outcomes()
        match step := self.event.step:
            case Prompt():
                return self._prompt(step.kind)
            case CommandStart():
                self._command_start(step.command, step.handle)
            case CommandEnd():
                self._command_end(step.command, step.outcome)
            case EditStart():
                self.follow(step.paths)
            case EditEnd():
                self._edit_end(step.paths)
            case Message():
                return self._message(step.text)
            case Stop():
                return self._stop(step)
            case ToolUse():
                self._tool_use(step.name)
        return Answer()

    def save(self, turn: Turn, answer: Answer | None = None) -> None:
        if answer or turn != self.turn:
            self.memory.save_turn(turn, answer)
        self.turn = turn

    def observe(self, root: str, *, is_last_look: bool = False) -> Checkpoint:
        """After the last look of an event that needs no answer, the agent need not wait."""
        on_seen = self._let_agent_go_on if is_last_look else None
        return self.witness.observe(root, self.trigger._replace(on_seen=on_seen))

    def _let_agent_go_on(self) -> None:
        if self._release and not self.unstored:
            is_prompt = isinstance(self.event.step, Prompt)
            self.unstored = failures.note_unstored(self.event, "turn" if is_prompt else "run")
            if self.unstored:
                self._release()

    def stored_by_first_attempt(self, table: str, condition: str, *values: object) -> str | None:
        """In a retry: the id of a fact in `table` that this event has stored already."""
        time = {"checkpoints": "taken_at", "audits": "audited_at"}.get(table, "finished_at")
        query = (
            f"SELECT {table[:-1]}_id FROM {table}"
            f" WHERE conversation = ? AND {time} >= ? AND {condition}"
        )
        values = (self.agent.conversation, self.event.at, *values)
        row = self.store.db.execute(query, values).fetchone() if self.event.is_retry else None
        return row[0] if row else None

    def _prompt(self, kind: PromptKind) -> Answer:
        last, now = self.turn, self.event.at
        if last and last.baselines and (same := states.continued(last, kind)):
            self.save(same)
            return Answer()
        project = self.witness.project(self.agent, last.root if last else None)
        here = self.witness.work_tree_at(project, self.agent.cwd) or project
        # The agent may leave its work tree for the project, which until then counts as unvisited.
        others = {project: "", **dict.fromkeys(self.witness.other_projects(self.agent), now)}
        is_silent = others.keys() == {here} and not (last and last.reminder)
        if taken := self.stored_by_first_attempt("checkpoints", "kind = 'turn'"):
            start = checkpoints.get(self.store, taken)
        else:
            on_seen = self._let_agent_go_on if is_silent else None
            start = self.witness.observe(here, self.trigger._replace(kind="turn", on_seen=on_seen))
        fresh = {here: Baseline(start.root, start.checkpoint_id, now)}
        for root in (root for root in others if root != here):
            fresh[root] = self._first_sight(root, late=False)._replace(visited_at=others[root])

        def is_unchanged_since(checkpoint_id: str) -> bool:
            return checkpoints.get(self.store, checkpoint_id).state_digest == start.state_digest

        warnings = (copies.warn_once(self.store, root) for root in fresh if self.witness.is_live)
        unprotected = " ".join(filter(None, warnings))
        notice = unprotected and f"Evidence Ledger: {printable_line(mask(unprotected))}"
        answer = Answer(notice=notice, reminder=(last and last.reminder) or "")
        self.save(states.begun(last, kind, project, [*fresh.values()], is_unchanged_since), answer)
        return answer

    def follow(self, paths: Sequence[str], *, late: bool = False) -> str:
        """Give the turn a baseline in each work tree that holds one of `paths`.

        Returns the first of those work trees, or else the one that was visited last. `late` says
        that the agent may have acted there already, so that uncommitted changes may be its own.
        """
        turn = self.turn
        project = turn.root if turn else self.witness.project(self.agent, None)
        known = {each.root: each for each in turn.baselines} if turn else {}
        projects = [project, *(known if self.agent.other_projects else ())]
        found = (self.witness.work_tree_at(root, path) for path in paths for root in projects)
        visited = list(dict.fromkeys(filter(None, found)))
        # Without any baseline the turn's start was missed, and nothing can stand in for it.
        if turn and known and visited != [*known][:1]:
            for root in reversed(visited):
                baseline = known.get(root) or self._first_sight(root, late)
                turn = states.with_baseline(turn, baseline._replace(visited_at=self.event.at))
            self.save(turn)
        return (*visited, *known, project)[0]

    def _first_sight(self, root: str, late: bool) -> Baseline:
        now = self.witness.observe(root, self.trigger._replace(is_baseline=True))
        may_hold_work = late and (now.git.status_count or not now.git.available)
        return Baseline(root, now.checkpoint_id, "", reason="late" if may_hold_work else None)

    def _edit_end(self, paths: Sequence[str]) -> None:
        root = self.follow(paths, late=True)
        if any(self.witness.work_tree_at(root, path) for path in paths):
            self._look_for_late_work()
        real = dict.fromkeys(map(roots.real, filter(is_usable_path, paths)))
        self._note(*(self._entry("edit", path, root) for path in real))

    def _tool_use(self, name: str) -> None:
        if not (name and self.turn and self.turn.baselines):
            return
        last = self.turn.baselines[0]
        query = (
            "SELECT 1 FROM commands WHERE conversation = ? AND kind = 'tool' AND command = ?"
            " AND seq > (SELECT seq FROM checkpoints WHERE checkpoint_id = ?)"
        )
        values = (self.agent.conversation, storable(name), last.audited_until or last.checkpoint_id)
        if not self.store.db.execute(query, values).fetchone():
            self._note(self._entry("tool", name, last.root))

    def _entry(self, kind: Kind, text: str, root: str, directory: str = "") -> Entry:
        agent, now = self.agent, self.event.at
        folder = names.from_system(os.path.normpath(directory or agent.cwd))
        return Entry(
            agent.conversation, agent.client, self.witness.name, root, kind, text, folder, now, now
        )

    def _note(self, *entries: Entry) -> None:
        """Record what has no start of its own, in a conversation that is being followed."""
        if self.turn and not self.stored_by_first_attempt("commands", "before_checkpoint ISNULL"):
            self._let_agent_go_on()
            self.memory.save_command(None, *entries, masker=self._masker(*entries))

    def _masker(self, *entries: Entry) -> Masker:
        text = "\n".join(entry.command[:_SECRETS_SOUGHT] for entry in entries)
        return Masker.for_command(
            text, self.witness.environment, [self.policy.settings.github_token]
        )

    def _look_for_late_work(self) -> None:
        """Not every client lists its running subagents. A change after the audit shows one."""
        turn = self.turn
        if turn and turn.baselines and turn.state is State.CLOSED and self.agent.is_subagent:
            last = turn.baselines[0]
            then = checkpoints.get(self.store, last.audited_until or last.checkpoint_id)
            if self.observe(then.root).state_digest != then.state_digest:
                self.save(states.seen_at_work(turn))

    def _command_start(self, command: Command, handle: str) -> None:
        line, directory, _ = command
        self.follow([*filter(is_in_linked_worktree, paths_named(line, directory)[:PATHS_FOLLOWED])])
        root = self.follow([*folders_entered(line, directory)[:PATHS_FOLLOWED], directory])
        if not is_plain_read(line) and (self.turn or is_check(without_wrapper(line))):
            before = self.observe(root, is_last_look=True).checkpoint_id
            started = Started(key_of(command), before, names.from_system(directory), self.event.at)
            self.memory.save_command(_awaiting(started, line, handle))

    def _command_end(self, command: Command, outcome: Outcome) -> None:
        line, directory, _ = command
        self._look_for_late_work()
        if "worktree" in line:  # It may have made one, and gone on to work there.
            self.follow(folders_entered(line, directory)[:PATHS_FOLLOWED], late=True)
        started = None if is_plain_read(line) else self.memory.started(command)
        if started and outcome.background and outcome.handle:
            self.memory.save_command(_awaiting(started, line, outcome.handle))
        elif started and not started.ended:
            self._record(started, line, outcome)
        elif not started:
            self._record_without_start(command, outcome)

    def _record_without_start(self, command: Command, outcome: Outcome) -> None:
        line, directory, _ = command
        is_lost = is_check(without_wrapper(line))
        if is_lost:
            self._release = None  # There is an error to tell.
        if turn := self.turn:
            root = self.witness.work_tree_at(turn.root, directory) or turn.root
            entry = self._entry("shell", line, root, directory)._replace(exit_code=_status(outcome))
            self._note(
                entry._replace(kind="read")
                if is_plain_read(line)
                else entry._replace(output=outcome.output)
            )
        if is_lost:
            raise LedgerError(
                "NO_STARTING_CHECKPOINT",
                "The workspace was not observed when the command started. Run the command again.",
            )

    def _collect_outcomes(self) -> None:
        if find := self.event.find_outcome:
            for started in self.memory.awaited():
                if outcome := find(started.handle or "", bool(started.ended)):
                    self._record(started, started.command or "", outcome)

    def _record(self, started: Started, line: str, outcome: Outcome) -> None:
        before = checkpoints.get(self.store, started.before_checkpoint)
        entry = self._entry(
            "shell", line, before.root, names.to_system(started.directory)
        )._replace(
            started_at=started.started_at,
            exit_code=_status(outcome),
            output=outcome.output,
            before_checkpoint=before.checkpoint_id,
        )
        if self.witness.exists(before.root):  # The command may have removed its own work tree.
            after = self.observe(before.root, is_last_look=isinstance(self.event.step, CommandEnd))
            run_id = self._record_run(entry, before, after, outcome)
            entry = entry._replace(after_checkpoint=after.checkpoint_id, run_id=run_id)
        ended = _awaiting(started._replace(ended=True), line, outcome.handle)
        self.memory.save_command(ended, entry, masker=self._masker(entry))

    def _record_run(
        self, entry: Entry, before: Checkpoint, after: Checkpoint, outcome: Outcome
    ) -> str | None:
        """Record the command as a run too, if it may be a check, and return the run's id."""
        line, stored = without_wrapper(entry.command), None
        # In a sandbox, `evidence-ledger run` cannot write the ledger, so its run is recorded here.
        if line != entry.command and (stored := self._run_by_wrapper(entry)):
            line = entry.command
        if not is_check(line):
            return stored
        if stored := self.stored_by_first_attempt(
            "runs", "before_checkpoint = ?", before.checkpoint_id
        ):
            return stored
        from ledger.runs.recording import Observed, OutputBuffer, record_reported

        run = Observed(
            command=line,
            directory=names.to_system(entry.directory),
            before=before,
            after=after,
            started_at=entry.started_at,
            finished_at=entry.finished_at,
            exit_code=entry.exit_code,
            output=OutputBuffer(outcome.output),
            witness=entry.witness,
            conversation=entry.conversation,
            unfinished=outcome.interrupted or outcome.background,
            shown=self.witness.inputs(),
        )
        return record_reported(self.store, run, [self.policy.settings.github_token])

    def _run_by_wrapper(self, entry: Entry) -> str | None:
        query = "SELECT run_id FROM runs WHERE witness = 'wrapper' AND root = ? AND started_at >= ?"
        row = self.store.db.execute(query, (entry.root, entry.started_at)).fetchone()
        return row[0] if row else None

    def _message(self, text: str) -> Answer:
        if not self.turn:
            return Answer()
        self.save(self.turn._replace(held_message=storable(mask(text))))
        if self.turn.state is not State.STOPPED:
            return Answer()
        self.policy = self.policy._replace(enforce=False)  # Only a stop can send the agent back.
        return self._stop(Stop(None))

    def _stop(self, stop: Stop) -> Answer:
        from ledger.turns.ending import end_turn  # Other events have no time to load the judges.

        turn = self.turn
        if turn and not states.is_audit_due(turn, stop):
            self.save(states.stopped_without_audit(turn, stop))
            return Answer()
        if not turn and stop.ends_session:
            return Answer()
        if not turn or not turn.baselines or self._has_lost_its_prompt(turn, stop):
            raise LedgerError(
                "NO_STARTING_CHECKPOINT",
                "The turn has no starting checkpoint. Auditing begins with the next prompt.",
            )
        self.follow([self.agent.cwd], late=True)
        ended, answer = end_turn(self, self.turn or turn, stop)
        self.save(ended, answer)
        return answer

    def _has_lost_its_prompt(self, turn: Turn, stop: Stop) -> bool:
        """After a lost prompt, a turn that has had its audit is not this one."""
        if turn.state is not State.CLOSED:
            return False
        lost_at = (
            failures.last_lost(self.agent.conversation, "turn") if self.witness.is_live else ""
        )
        return stop.prompt_was_lost or lost_at > turn.baselines[0].visited_at


def _status(outcome: Outcome) -> int | None:
    return None if outcome.interrupted or outcome.background else outcome.exit_code


def _awaiting(started: Started, line: str, handle: str) -> Started:
    """The command's row, which holds its line only while there is a result to wait for."""
    if not handle:
        return started._replace(handle=None, command=None)
    return started._replace(handle=storable(handle), command=storable(mask(line)))
