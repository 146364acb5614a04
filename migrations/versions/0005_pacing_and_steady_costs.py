"""Sync remembers its pace and its permission, and a turn reads nothing that grows with history."""

import sqlalchemy as sa
from alembic import op

revision = "0005"
down_revision = "0004"


def upgrade() -> None:
    for name in ("recent_writes", "approved_at", "proven_token"):
        op.add_column("sync_state", sa.Column(name, sa.Text()))
    op.drop_index("checkpoints_by_root", "checkpoints")
    op.create_index("checkpoints_by_root", "checkpoints", ["root", "kind", "seq"])
    op.create_table(
        "kept_total", sa.Column("size_bytes", sa.Integer(), nullable=False), sqlite_strict=True
    )
    op.execute("INSERT INTO kept_total SELECT ifnull(sum(size_bytes), 0) FROM kept_texts")
    for event, change in (("insert", "+ NEW"), ("delete", "- OLD")):
        op.execute(
            f"CREATE TRIGGER kept_total_after_{event} AFTER {event.upper()} ON kept_texts BEGIN"
            f" UPDATE kept_total SET size_bytes = size_bytes {change}.size_bytes; END"
        )
