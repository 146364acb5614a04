"""The manual's table of reason codes. Run as a module, it brings the page into step."""

from ledger.audit import policy
from ledger.audit.codes import Code
from tests.support.processes import CHECKOUT

PAGE = CHECKOUT / "docs" / "auditing.md"
_HEADING = "## Reason codes\n"


def page():
    rows = (f"| `{c.name}` | {policy.severity('unverifiable', c)} | {c.value} |\n" for c in Code)
    return (
        f"{PAGE.read_text('utf-8').partition(_HEADING)[0]}{_HEADING}\n"
        "A contradicted finding is always serious, and a confirmed one never. Any other has the "
        "severity of its code.\n\n| Code | Severity | Means |\n|---|---|---|\n" + "".join(rows)
    )


if __name__ == "__main__":
    PAGE.write_text(page(), "utf-8")
