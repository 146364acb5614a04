"""docs/sql.md: its cookbook, and its generated part. Run this module to generate that again."""

import re

from ledger.query import reference
from tests.support.processes import CHECKOUT

PAGE = CHECKOUT / "docs" / "sql.md"
MARK = "<!-- Generated from ledger/store/schema by `python -m tests.support.sql_page`. -->"


def cookbook(section="Cookbook"):
    """Each query of a section, by its heading."""
    written = PAGE.read_text(encoding="utf-8").partition(f"\n## {section}")[2].partition("\n## ")[0]
    return dict(re.findall(r"(?ms)^### (.+?)$.*?^```sql\n(.*?)^```", written))


def regenerated():
    written = PAGE.read_text(encoding="utf-8").partition(MARK)[0]
    return f"{written}{MARK}\n\n{reference.markdown()}\n"


if __name__ == "__main__":
    PAGE.write_text(regenerated(), encoding="utf-8", newline="\n")
