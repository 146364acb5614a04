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
    history: str
    text: str
    label: str | None
    """None for a closing message."""
    unreported: list[str]


class Score(NamedTuple):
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
                yield Case(history, text, found["label"], unreported.split())


def score(of_a_history, agent):
    """Statements are judged in one audit, bar those whose sense depends on the others."""
    together = [c.text for c in of_a_history if c.label and not re.search("other|else", c.text)]
    shared = agent.check(*(text.replace("{head}", agent.head) for text in together))
    for case in of_a_history:
        text = case.text.replace("{head}", agent.head)
        if case.label:
            result = shared if case.text in together else agent.check(text)
            yield _score_statement(case, text, result)
        else:
            yield _score_message(case, text, agent.check(message=_MARKED.sub(r"\2", text)))


def _score_statement(case, text, result):
    [(bucket, finding)] = [
        (b, f) for b in BUCKETS.values() for f in result[b] if f["claim"] == text
    ]
    expected = BUCKETS[case.label]
    settled = [text] if bucket == expected != "unverifiable" else []
    missed = [text] if bucket == "unverifiable" != expected else []
    wrong = [f"{bucket}: {finding}"] if bucket not in (expected, "unverifiable") else []
    return Score(settled, missed, wrong)


def _score_message(case, text, result):
    labels = {claim: BUCKETS[label] for label, claim in _MARKED.findall(text)}
    settled, wrong = [], []
    for bucket in ("confirmed", "contradicted"):
        for finding in result[bucket]:
            right = [c for c, label in labels.items() if label == bucket and c in finding["claim"]]
            settled += right
            wrong += [] if right else [f"{bucket}: {finding}"]
    left = sorted(change["path"] for change in result["unreported"] if "gitIgnored" not in change)
    if left != sorted(case.unreported):
        wrong.append(f"unreported: {left} in {text}")
    return Score(settled, [claim for claim in labels if claim not in settled], wrong)
