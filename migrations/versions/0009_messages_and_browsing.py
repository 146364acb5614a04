"""Audits keep their closing message and their client, and can be listed by time and by evidence."""

import sqlalchemy as sa
from alembic import op

revision = "0009"
down_revision = "0008"


def upgrade() -> None:
    for name in ("client", "message"):
        op.add_column("audits", sa.Column(name, sa.Text()))
    op.create_index("audits_by_time", "audits", ["audited_at", "seq", "verdict", "root", "client"])
    op.create_index(
        "findings_by_evidence",
        "findings",
        ["evidence"],
        sqlite_where=sa.text("evidence IS NOT NULL"),
    )
