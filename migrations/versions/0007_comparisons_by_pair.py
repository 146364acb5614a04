"""A filter on a path no longer makes a comparison read every version of that path."""

import sqlalchemy as sa
from alembic import op

revision = "0007"
down_revision = "0006"


def upgrade() -> None:
    query = sa.text("SELECT sql FROM sqlite_schema WHERE name = 'checkpoint_comparisons'")
    view = op.get_bind().execute(query).scalar()
    if view:  # A ledger that has lost the view must still open, so that `verify` can say so.
        op.execute("DROP VIEW checkpoint_comparisons")
        op.execute(view.replace("AS to_checkpoint, v.path,", "AS to_checkpoint, +v.path AS path,"))
