"""Audits store their verdict and coverage, and findings their type, code, severity and line."""

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    with op.batch_alter_table("audits", table_kwargs={"sqlite_strict": True}) as audits:
        audits.add_column(sa.Column("verdict", sa.Text()))
        audits.add_column(sa.Column("coverage", sa.Text()))
        audits.drop_constraint("kind_is_known", type_="check")
        audits.create_check_constraint(
            "kind_is_known", "kind = 'claims' OR kind = 'quotes' OR kind = 'document'"
        )
    op.create_index("ix_audits_conversation", "audits", ["conversation"])
    op.create_index("ix_audits_root", "audits", ["root"])
    for name in ("type", "code", "severity"):
        op.add_column("findings", sa.Column(name, sa.Text()))
    op.add_column("findings", sa.Column("line", sa.Integer()))
