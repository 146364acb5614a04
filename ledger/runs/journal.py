"""The record of all that an agent did with its tools: the table `commands`."""

from typing import Literal, NamedTuple

from ledger import clock, masking
from ledger.escaping import storable
from ledger.log import entries
from ledger.masking import Masker
from ledger.store.connection import Store

MAX_COMMAND_LENGTH = 8000
OUTPUT_HEAD, OUTPUT_TAIL = 2000, 6000
"""The characters that are kept of the start and the end of an output."""
MAX_READ = 2000
"""How many of a conversation's entries an audit looks at."""

# The clients' own tools that only read the workspace, keep notes, or start work that hooks see too.
_HARMLESS_TOOLS = """
    read grep glob ls view list rg lsp readfile readmanyfiles listdirectory grepsearch viewimage
    searchfilecontent todowrite todoread writetodos updateplan updatetopic reportintent toolsearch
    skill askuserquestion askuser enterplanmode exitplanmode task agent spawnagent waitagent
    taskcreate taskget tasklist taskupdate taskoutput taskstop readagent invokeagent
"""
_READS_THE_WEB = ("webfetch", "websearch", "googlewebsearch")

Kind = Literal["shell", "read", "edit", "tool"]


class Entry(NamedTuple):
    """A row of `commands`, whose schema describes the fields."""

    conversation: str
    client: str
    witness: str
    root: str
    kind: Kind
    command: str
    directory: str
    started_at: str
    finished_at: str
    exit_code: int | None = None
    output: str | None = None
    before_checkpoint: str | None = None
    after_checkpoint: str | None = None
    run_id: str | None = None
    command_id: str = ""
    seq: int = 0

    @property
    def is_opaque(self) -> bool:
        """Whether it is a tool that may have done or learnt what the record does not show."""
        return self.kind == "tool" and is_opaque(self.command)

    @property
    def may_write_unseen(self) -> bool:
        """Whether it is such a tool, and one that can do more than learn."""
        return self.is_opaque and _plain_name(self.command) not in _READS_THE_WEB


def is_opaque(tool: str) -> bool:
    return _plain_name(tool) not in _HARMLESS_TOOLS.split()


def _plain_name(tool: str) -> str:
    return tool.rpartition(".")[2].replace("_", "").lower()


def add(store: Store, entry: Entry, masker: Masker) -> None:
    """Inside a write: store and log an entry, masked and cut short."""
    command, output = masked(entry.command, entry.output, masker)
    entry = entry._replace(
        command=command, output=output, command_id=clock.new_id("cmd"), seq=entries.count(store)
    )
    cells = {
        name: storable(it) if isinstance(it, str) else it for name, it in entry._asdict().items()
    }
    store.insert("commands", cells)
    entries.append(store, "command", entry.command_id)


def masked(command: str, output: str | None, masker: Masker) -> tuple[str, str | None]:
    """A command and its output, as they are stored."""
    return (
        _ends(command, masker, MAX_COMMAND_LENGTH // 2, MAX_COMMAND_LENGTH // 2),
        output and _ends(output, masker, OUTPUT_HEAD, OUTPUT_TAIL),
    )


def _ends(text: str, masker: Masker, head: int, tail: int) -> str:
    """Each end is masked with the text beside it, so that a cut through a secret shows no half."""
    if len(text) <= head + tail:
        return masker(text)
    if len(text) <= head + tail + 2 * masking.CONTEXT:
        start = end = masker(text)
        head = min(head, max(len(start) - tail, 0))
    else:
        start = masker(text[: head + masking.CONTEXT])[: -masking.CONTEXT]
        end = masker(text[-tail - masking.CONTEXT :])[masking.CONTEXT :]
    return f"{start[:head]}\n[about {len(text) - head - tail:,} characters left out]\n{end[-tail:]}"


def of_conversation(store: Store, conversation: str, after: int = -1) -> list[Entry]:
    """Its newest entries past that position in the log, oldest first, and unchecked.

    A command that was recorded while it ran, and again when it ended, is given once.
    """
    rows = store.db.execute(
        f"SELECT {', '.join(Entry._fields)} FROM commands WHERE conversation = ? AND seq > ?"
        " ORDER BY seq DESC LIMIT ?",
        (conversation, after, MAX_READ),
    )
    last: dict[object, Entry] = {}
    for entry in (Entry(*row) for row in rows):
        start = (entry.before_checkpoint, entry.started_at, entry.command)
        last.setdefault(start if entry.before_checkpoint else entry.command_id, entry)
    return list(last.values())[::-1]
