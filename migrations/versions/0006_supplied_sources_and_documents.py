"""Captures may come from a hook or a file, extractions say more, and audits keep their document."""

import sqlalchemy as sa
from alembic import op

revision = "0006"
down_revision = "0005"


def upgrade() -> None:
    with op.batch_alter_table("captures", table_kwargs={"sqlite_strict": True}) as captures:
        captures.add_column(sa.Column("supplied", sa.Integer()))
        captures.drop_constraint("origin_is_known", type_="check")
        captures.create_check_constraint(
            "origin_is_known",
            "origin = 'mcp' OR origin = 'command' OR origin = 'hook' OR origin = 'api'"
            " OR origin = 'import'",
        )
    for name in ("author", "published"):
        op.add_column("extractions", sa.Column(name, sa.Text()))
    op.add_column("extractions", sa.Column("prose_length", sa.Integer()))
    for name in ("document_sha256", "document"):
        op.add_column("audits", sa.Column(name, sa.Text()))
