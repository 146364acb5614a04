"""A checkpoint says whether it relied on the watcher."""

import sqlalchemy as sa
from alembic import op

revision = "0011"
down_revision = "0010"


def upgrade() -> None:
    op.add_column("checkpoints", sa.Column("observed_by", sa.Text()))
