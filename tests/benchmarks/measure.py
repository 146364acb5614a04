"""Time contenders in turn, so that a machine's drift cancels out of their ratio."""

import os
import subprocess
import sys
import sysconfig
import time
from pathlib import Path
from statistics import median
from typing import NamedTuple

LEDGER = str(Path(sysconfig.get_path("scripts")) / "evidence-ledger")


class Figure(NamedTuple):
    """One row of the report. Without a `peer`, `value` is an amount and not a ratio."""

    name: str
    ours: str
    peer: str
    value: float
    target: float | None
    unit: str = "×"

    def row(self):
        cells = (self.name, self.ours, self.peer, f"{self.value:.3g}{self.unit}")
        if self.target is None:
            return f"| {' | '.join(cells)} | | |"
        met = "yes" if self.value <= self.target else "**no**"
        return f"| {' | '.join(cells)} | {self.target:g}{self.unit} | {met} |"


HEADER = "| Measure | Ours | Against | Result | Target | Met |\n|---|---|---|---|---|---|"


def sh(*command, ok=(0,), **options):
    done = subprocess.run(list(map(str, command)), capture_output=True, **options)
    if done.returncode not in ok:
        sys.exit(f"{command} failed: {done.stderr.decode(errors='replace')}")
    return done.stdout


def with_ledger(root, **more):
    return {**os.environ, "EVIDENCE_ROOT": str(root), **more}


def in_turn(contenders, rounds, before=lambda: None, warm_up=1, rest=lambda: None):
    """Seconds per round for each, in rotating order. `before` starts a round; `rest`, a turn."""
    times = [[] for _ in contenders]
    for number in range(warm_up + rounds):
        before()
        for step in range(len(contenders)):
            which = (number + step) % len(contenders)
            rest()
            began = time.perf_counter()
            contenders[which]()
            times[which].append(time.perf_counter() - began)
    return [each[warm_up:] for each in times]


def ratio(name, ours, peer_name, theirs, target):
    """The median of the rounds' own ratios."""
    value = median(a / b for a, b in zip(ours, theirs, strict=True))
    return Figure(name, duration(ours), f"{peer_name}, {duration(theirs)}", value, target)


def duration(times):
    seconds = median(times)
    return f"{seconds:.1f} s" if seconds >= 2 else f"{seconds * 1000:.{int(seconds < 0.02)}f} ms"


def peak_mib(*command, **options):
    """A process inherits its parent's peak, so a small one starts the command."""
    launcher = (
        "import resource, subprocess, sys;"
        "subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL);"
        "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
    )
    peak = int(sh(sys.executable, "-S", "-c", launcher, *command, **options))
    return peak / (1 << 20 if sys.platform == "darwin" else 1 << 10)
