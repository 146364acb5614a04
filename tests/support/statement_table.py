"""Read and score the model-labelled table in tests/statements/table/.

`== name` starts the cases of a history in `statement_histories`. A statement follows `+` if the
record shows it to be true, `-` if it shows it to be false, and `?` if it shows neither. A closing
message stands between `<<<` and `>>>`, with its claims marked `{+true+}` and `{-false-}`; nothing
else in it may be settled. The paths after `>>>` are the changes that it leaves unreported.
"""

import re
from pathlib import Path
from typing import NamedTuple

TABLE = Path(__file__).parents[1] / "statements" / "table"
BUCKETS = {"+": "confirmed", "-": "contradicted", "?": "unverifiable"}

_CASE = re.compile(
    r"^== (?P<history>.+)|^(?P<label>[-+?]) (?P<statement>.+)"
    r"|^<<<\n(?P<message>(?s:.*?))^>>>(?P<unreported>.*)",
    re.MULTILINE,
)
_MARKED = re.compile(r"\{([-+])(.+?)\1\}")


class Case(NamedTuple):
    source: str
    history: str
    text: str
    label: str | None
    """None for a closing message."""
    unreported: list[str]


class Score(NamedTuple):
    case: Case
    settled: list[str]
    missed: list[str]
    wrong: list[str]


def cases():
    for file in sorted(TABLE.glob("*.txt")):
        history = None
        for found in _CASE.finditer(file.read_text("utf-8")):
            if found["history"]:
                history = found["history"]
            else:
                text, unreported = found["statement"] or found["message"], found["unreported"] or ""
                yield Case(file.stem, history, text, found["label"], unreported.split())


def score(case, agent):
    text = case.text.replace("{head}", agent.head)
    if case.label:
        result, labels = agent.check(text), {text: BUCKETS[case.label]}
    else:
        result = agent.check(message=_MARKED.sub(r"\2", text))
        labels = {claim: BUCKETS[label] for label, claim in _MARKED.findall(text)}
    settled, wrong = [], []
    for bucket in ("confirmed", "contradicted"):
        for finding in result[bucket]:
            right = [c for c, label in labels.items() if label == bucket and c in finding["claim"]]
            settled += right
            if not right:
                wrong.append(f"{bucket}: {finding['claim']} ({finding['reason']})")
    left = sorted(change["path"] for change in result["unreported"] if "gitIgnored" not in change)
    if not case.label and left != sorted(case.unreported):
        wrong.append(f"unreported: {left} in {text}")
    missed = [c for c, label in labels.items() if label != "unverifiable" and c not in settled]
    return Score(case, settled, missed, wrong)
