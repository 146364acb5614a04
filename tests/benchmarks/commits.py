"""Audit the newest commits of some repositories against their own messages, and count alarms."""

import argparse
import os
import subprocess
import tempfile
from collections import Counter
from pathlib import Path

from ledger import Ledger

BUCKETS = ("confirmed", "contradicted", "unreported", "unverifiable")
COLUMNS = ("Commits", "A weakening stored", "A weakening noted", "Contradicted", "Serious")


def git(*arguments):
    return subprocess.run(["git", *arguments], capture_output=True, check=True, text=True).stdout


def audit(repository, count, show):
    counts = Counter()
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["EVIDENCE_ROOT"], clone = f"{scratch}/ledger", f"{scratch}/clone"
        git("clone", "--shared", "--no-checkout", repository, clone)
        newest = git("-C", clone, "rev-list", "--min-parents=1", "--no-merges", f"-{count}", "HEAD")
        for commit in newest.split():
            result = Ledger().check_range(clone, f"{commit}^", commit)
            found = [each for bucket in BUCKETS for each in result[bucket]]
            weakenings = [each for each in found if each.get("type") == "weakening"]
            seen = (
                True,
                weakenings,
                any(each["severity"] != "none" for each in weakenings),
                result["contradicted"],
                result["verdict"] == "needs_a_look",
            )
            counts.update(column for column, is_seen in zip(COLUMNS, seen, strict=True) if is_seen)
            for each in found:
                if show and each["severity"] != "none":
                    keys = ("code", "path", "claim", "reason", "before", "after")
                    shown = (" ".join(each.get(key, "").split()) for key in keys)
                    print(commit[:9], *shown, sep="\t")
    return counts


def main():
    parser = argparse.ArgumentParser(prog="python -m tests.benchmarks.commits", description=__doc__)
    parser.add_argument("clones", type=Path, nargs="+")
    parser.add_argument("--commits", type=int, default=200, help="of each clone")
    parser.add_argument("--show", action="store_true", help="print every note and serious finding")
    options = parser.parse_args()
    rows = [(clone, audit(clone, options.commits, options.show)) for clone in options.clones]
    print("", "Clone", *COLUMNS, "", sep=" | ")
    for clone, counts in rows:
        print("", clone, *(counts[column] for column in COLUMNS), "", sep=" | ")


if __name__ == "__main__":
    main()
