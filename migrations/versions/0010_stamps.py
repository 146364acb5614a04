"""Timestamps of the log's head are a kind of fact."""

import sqlalchemy as sa
from alembic import op

revision = "0010"
down_revision = "0009"

_SEALED = "EXISTS (SELECT 1 FROM log_openings WHERE kind = 'stamp' AND subject = %s.stamp_id)"


def upgrade() -> None:
    op.create_table(
        "stamps",
        sa.Column("stamp_id", sa.Text(), primary_key=True),
        sa.Column("size", sa.Integer(), nullable=False, index=True),
        *(
            sa.Column(name, sa.Text(), nullable=False)
            for name in ("stamped_at", "authority", "head", "reply")
        ),
        sqlite_strict=True,
    )
    for event, when in {"INSERT": _SEALED % "NEW", "UPDATE": 1, "DELETE": _SEALED % "OLD"}.items():
        op.execute(
            f"CREATE TRIGGER stamps_no_{event.lower()} BEFORE {event} ON stamps WHEN {when} "
            "BEGIN SELECT RAISE(ABORT, 'stamps is append-only; use forget or prune'); END"
        )
