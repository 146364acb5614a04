"""A turn has a baseline in each work tree, and hooks remember work that is still going on."""

import sqlalchemy as sa
from alembic import op

revision = "0004"
down_revision = "0003"


def upgrade() -> None:
    op.create_table(
        "hook_baselines",
        sa.Column("conversation", sa.Text(), nullable=False),
        sa.Column("root", sa.Text(), nullable=False),
        sa.Column("checkpoint_id", sa.Text(), nullable=False),
        sa.Column("audited_until", sa.Text()),
        sa.Column("reason", sa.Text()),
        sa.Column("visited_at", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("conversation", "root"),
        sqlite_strict=True,
    )
    # A turn that is under way keeps its baseline. One that had its audit leaves nothing open.
    op.execute(
        "INSERT INTO hook_baselines SELECT conversation, root, baseline,"
        " iif(unaudited_since IS NULL, baseline, nullif(unaudited_since, baseline)),"
        " iif(resumed, 'interrupted', NULL), active_at FROM hook_turns"
    )
    op.add_column("hook_turns", sa.Column("client", sa.Text()))
    op.add_column("hook_turns", sa.Column("still_working", sa.Integer()))
    for name in ("tasks", "message_digest", "held_message", "reminder"):
        op.add_column("hook_turns", sa.Column(name, sa.Text()))
    op.execute("UPDATE hook_turns SET still_working = unaudited_since <> baseline")
    with op.batch_alter_table("hook_turns", table_kwargs={"sqlite_strict": True}) as turns:
        for name in ("baseline", "unaudited_since", "resumed"):
            turns.drop_column(name)
    for name in ("handle", "command"):
        op.add_column("hook_commands", sa.Column(name, sa.Text()))
    op.create_index("checkpoints_by_conversation", "checkpoints", ["conversation", "kind"])
