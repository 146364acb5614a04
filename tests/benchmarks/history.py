"""Time `history` on real transcripts, against `json.loads` alone, and list its serious notices.

    python -m tests.benchmarks.history CLONES [--rounds 3] [--show]

CLONES holds the projects of replay/projects.txt. Every transcript in them is read.
"""

import argparse
import json
import os
import re
import select
import subprocess
import sys
import tempfile
from collections import Counter
from contextlib import suppress
from pathlib import Path

from ledger.history import files
from tests.benchmarks.measure import HEADER, LEDGER, Figure, in_turn, ratio, sh
from tests.benchmarks.replay import sessions
from tests.benchmarks.replay.clones import Clone, git

PARSE = """
import contextlib, json, pathlib, sys
for path in pathlib.Path(sys.argv[1]).iterdir():
    for line in path.open("rb"):
        with contextlib.suppress(ValueError):
            json.loads(line)
"""


def extract(clones, folder):
    for project in sessions.projects(Path(sessions.__file__).with_name("projects.txt")):
        clone = Clone(clones, project.repo)
        for blob, *_ in clone.recordings().values():
            (folder / f"{blob}.jsonl").write_bytes(git(clone.path, "cat-file", "blob", blob).stdout)


def closing_messages(path):
    """The turns that a file ends with a message, counted without the product's readers."""
    lines = path.read_bytes().splitlines()
    marks = (b'"subtype":"stop_hook_summary"', b'"type":"task_complete"')
    return sum(any(mark in line for mark in marks) for line in lines)


def peaks_of_children(parent):
    """In KiB, by process. Their `ru_maxrss` would include what the parent held at their start."""
    for path in Path("/proc").glob("[0-9]*/status"):
        with suppress(OSError):
            if found := re.search(rf"(?s)\nPPid:\s+{parent}\n.*VmHWM:\s+(\d+)", path.read_text()):
                yield path, int(found[1])


def measure(folder, scratch, rounds):
    ledgers, results, peaks = (scratch / f"ledger-{n}" for n in range(rounds)), [], []

    def history():
        with subprocess.Popen([LEDGER, "history", folder, "--json"], stdout=subprocess.PIPE) as run:
            children = {}
            while not select.select([run.stdout], [], [], 0.5)[0]:
                children.update(peaks_of_children(run.pid))
            results.append(json.load(run.stdout))
            largest = os.wait4(run.pid, 0)[2].ru_maxrss
        # macOS tells only the larger peak of the two processes, in bytes.
        kib = largest * 2 >> 10 if sys.platform == "darwin" else largest + sum(children.values())
        peaks.append(kib >> 10)

    def start_afresh():
        os.environ["EVIDENCE_ROOT"] = str(next(ledgers))

    contenders = [history, lambda: sh(sys.executable, "-c", PARSE, folder)]
    first, parsing = in_turn(contenders, rounds, start_afresh, warm_up=0)
    result, (second,) = results[-1], in_turn([history], rounds, warm_up=0)
    assert results[-1]["turns"] == 0
    return result, [
        ratio("A first run", first, "`json.loads`", parsing, 15),
        ratio("A second run", second, "the first", first, 0.1),
        Figure("Its memory, over all processes", "", "", max(peaks), 200, " MiB"),
    ]


def share_read(folder):
    """Of the turns whose end a client marked, how many the readers give with their message."""
    marked = read = 0
    for path in folder.iterdir():
        reader, count = files.reader_of(path), closing_messages(path)
        found = 0 if isinstance(reader, str) else sum(bool(t.stop) for t in reader(path).turns())
        marked, read = marked + count, read + min(found, count)
    return f"{read:,} of the {marked:,} turns whose end a client marked are read"


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("clones", type=Path)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--show", action="store_true", help="print each serious notice")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory(prefix="ledger-benchmark-") as scratch:
        os.environ |= {"HOME": scratch, "EVIDENCE_HELPER": "off"}
        (folder := Path(scratch, "transcripts")).mkdir()
        extract(options.clones, folder)
        result, figures = measure(folder, Path(scratch), options.rounds)
        print(HEADER, *(figure.row() for figure in figures), "", share_read(folder), sep="\n")
    print({key: result[key] for key in ("transcripts", "conversations", "turns", "claims")})
    print(dict(Counter(audit["verdict"] for audit in result["audits"])))
    print(dict(Counter(each["reason"] for each in result["skipped"])))
    for audit in result["audits"] if options.show else ():
        if audit["verdict"] == "needs_a_look":
            print(f"\n{audit['root']} {audit['auditedAt']}\n{audit['notice']}")


if __name__ == "__main__":
    main()
