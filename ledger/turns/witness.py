"""How the handler of events sees an agent's workspaces."""

import os
from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import Any

from ledger.errors import LedgerError
from ledger.models.audits import ClaimsResult
from ledger.models.turns import Agent
from ledger.progress import Progress
from ledger.store.connection import Store
from ledger.system.folders import real_path
from ledger.workspace import names, observe, roots
from ledger.workspace.checkpoints import Checkpoint
from ledger.workspace.git.locate import is_usable_path, locate, repository_at
from ledger.workspace.observe import Trigger
from ledger.workspace.scope import Scope


class Witness:
    """Looks at the disk, as a hook can. A *root* is a workspace's real path, in its text form."""

    name = "client"
    is_live = True
    """Whether someone is there now, to be told what the ledger tells only once."""
    environment: Mapping[str, str] = os.environ
    """The variables that the agent's commands were given, as far as that is known."""

    def __init__(self, store: Store, progress: Progress) -> None:
        self.store, self.progress = store, progress

    def project(self, agent: Agent, known: str | None) -> str:
        """A conversation keeps its `known` root, unless it is resumed in another repository."""
        folder = agent.project if os.path.isdir(agent.project) else agent.cwd
        if not is_usable_path(folder):
            raise LedgerError(
                "INVALID_EVENT",
                "The event names no folder. Upgrade the client and evidence-ledger.",
            )
        # A folder that is gone must be refused, not replaced by the repository around it.
        folder = roots.project_top(folder) if os.path.isdir(folder) else folder
        if known and self.exists(known):
            is_another_project = agent.project or repository_at(folder)
            if self.work_tree_at(known, folder) or not is_another_project:
                return known
        return roots.real(folder)

    def other_projects(self, agent: Agent) -> Iterator[str]:
        """The roots of an editor's further folders, but for those that cannot be workspaces."""
        for folder in filter(os.path.isdir, agent.other_projects):
            with suppress(LedgerError):
                yield roots.resolve(roots.project_top(folder), self.store.root)

    def repository_at(self, folder: str) -> str | None:
        """The root of the repository that holds `folder`, if one does."""
        top = roots.project_top(folder) if is_usable_path(folder) and os.path.isdir(folder) else ""
        return roots.real(top) if top and repository_at(top) else None

    def work_tree_at(self, root: str, path: str) -> str | None:
        """`root`, or the other work tree of its repository that holds `path`, or else None."""
        if not is_usable_path(path):
            return None
        project = names.to_system(root)
        folder = path = real_path(path)
        own = locate(project)
        # The nearest repository may be a submodule, so keep going up.
        while own and (found := locate(folder)) and found.top != own.top:
            if found.common_dir == own.common_dir:
                return roots.real(found.top)
            if (folder := os.path.dirname(found.top)) == found.top:
                break
        return root if (path + os.sep).startswith(project + os.sep) else None

    def exists(self, path: str) -> bool:
        return os.path.lexists(names.to_system(path))

    def inputs(self) -> tuple[str, ...] | None:
        """The input files as they were last observed, if only their names are known."""
        return None

    def observe(self, root: str, trigger: Trigger) -> Checkpoint:
        """Raises INVALID_ROOT or ROOT_REFUSED."""
        root = roots.resolve(names.to_system(root), self.store.root)
        return observe.take(self.store, root, Scope(), trigger, self.progress)

    def check(self, start: Checkpoint, account: Any, trigger: Trigger, **more: Any) -> ClaimsResult:
        """As `claims.check.check`, which only the end of a turn has the time to import."""
        from ledger.claims import check

        return check.check(self.store, start, account, trigger, self.progress, **more)
