"""Put runs on record, and judge claims against them.

`tests/runs/outputs` holds what real runners printed for small projects, with paths scrubbed.
"""

from pathlib import Path

from ledger import clock
from ledger.audit.kinds.check import judge
from ledger.audit.statements.parts import OutcomeClaim
from ledger.runs import history, recording
from ledger.workspace import diff, observe, roots
from ledger.workspace.observe import Trigger
from ledger.workspace.scope import Scope

OUTPUTS = Path(__file__).parents[1] / "runs" / "outputs"


def printed(name):
    return (OUTPUTS / f"{name}.txt").read_text(encoding="utf-8")


class Bench:
    """A workspace with a baseline, in which runs are reported as a client's hook reports them."""

    def __init__(self, store, workspace):
        self.store, self.workspace = store, workspace
        self.root = roots.real(workspace)
        self.baseline = None

    def observe(self, kind="observed", scope=None):
        return observe.take(self.store, self.root, scope or Scope(), Trigger(kind, "api"))

    def begin(self, files=None, scope=None):
        self.workspace.write(files or {})
        self.baseline = self.observe("requested", scope)
        return self

    def report(self, command, output="", code=0, *, writes=None, folder="", **how):
        started_at, before = clock.now(), self.observe()
        self.workspace.write(writes or {})
        return recording.record_reported(
            self.store,
            command=command,
            directory=str(self.workspace / folder),
            before=before,
            after=self.observe() if writes else before,
            started_at=started_at,
            exit_code=code,
            output=output,
            conversation=None,
            **{"interrupted": False, "background": False, **how},
        )

    def history(self):
        pair = diff.compare(self.store, self.baseline, self.observe(scope=self.baseline.scope))
        return history.load(self.store, pair, Trigger("observed", "api"))

    def judge(self, kind="test", **claim):
        return judge(OutcomeClaim(kind, **claim).typed(), self.history())
