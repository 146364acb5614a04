"""Hooks find what has expired without reading all that they remember."""

from alembic import op

revision = "0008"
down_revision = "0007"


def upgrade() -> None:
    op.create_index("ix_hook_turns_active_at", "hook_turns", ["active_at"])
    op.create_index("ix_hook_commands_started_at", "hook_commands", ["started_at"])
