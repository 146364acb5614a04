"""Run the detectors of weakened checks over the newest commits of some clones, and count.

Each commit is read as a turn without runs would be, with its commit message as the account.
"""

import argparse
import subprocess
from collections import Counter
from pathlib import Path

from ledger.audit import weakening
from ledger.audit.evidence import MAX_FILES_READ
from ledger.code import syntax
from ledger.code.edits import Edit


class Clone:
    def __init__(self, folder):
        self._git = ["git", "-C", str(folder)]

    def git(self, *arguments):
        done = subprocess.run([*self._git, *arguments], capture_output=True, check=True)
        return done.stdout.decode("utf-8", "replace")

    def commits(self, count):
        return self.git("rev-list", "--min-parents=1", "--no-merges", f"-{count}", "HEAD").split()

    def edits(self, commit):
        """Those of text files that the clone holds at both ends."""
        fields = self.git("diff-tree", "-r", "-z", "--no-commit-id", commit).split("\0")
        changes = list(zip(fields[::2], fields[1::2], strict=False))[:MAX_FILES_READ]
        command = [*self._git, "cat-file", "--batch"]
        with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as reader:
            for header, path in changes:
                ends = [_text(reader, name) for name in header.split()[2:4]]
                if None not in ends:
                    yield Edit(path, *ends)


def _text(reader, name):
    if not name.strip("0"):
        return ""
    reader.stdin.write(f"{name}\n".encode())
    reader.stdin.flush()
    header = reader.stdout.readline().split()
    if len(header) < 3:
        return None
    data = reader.stdout.read(int(header[2]) + 1)[:-1]
    return None if b"\0" in data or len(data) > syntax.MAX_BYTES else data.decode(errors="replace")


def main():
    parser = argparse.ArgumentParser(
        prog="python -m tests.benchmarks.weakenings", description=__doc__
    )
    parser.add_argument("clones", type=Path, nargs="+")
    parser.add_argument("--commits", type=int, default=200, help="of each clone")
    parser.add_argument("--show", action="store_true", help="print every finding")
    options = parser.parse_args()
    kinds, rows = Counter(), []
    for folder in options.clones:
        clone, counts = Clone(folder), Counter()
        for commit in clone.commits(options.commits):
            message = clone.git("show", "-s", "--format=%B", commit)
            found = weakening.of_edits(list(clone.edits(commit)), message)
            notes = [each for each in found if not each["code"].startswith("WEAKENING_")]
            counts.update(commits=1, stored=bool(found), noted=bool(notes))
            kinds.update({each["weakening"] for each in notes})
            for each in found if options.show else ():
                shown = (each[key] for key in ("code", "weakening", "reason", "before", "after"))
                print(commit[:9], *(" ".join(text.split()) for text in shown), sep="\t")
        rows.append(f"| {folder} | {counts['commits']} | {counts['stored']} | {counts['noted']} |")
    print("| Clone | Commits | With a finding | With a note |\n|---|---|---|---|", *rows, sep="\n")
    print("Commits with a note, by kind:", dict(kinds.most_common()))


if __name__ == "__main__":
    main()
