"""${message}

Leave a new column of a fact table NULL in old rows, or they will no longer match their log entries.
To change a constraint, use `op.batch_alter_table` with `table_kwargs={"sqlite_strict": True}`.
"""

import sqlalchemy as sa
from alembic import op
${imports if imports else ""}
revision = ${repr(up_revision)}
down_revision = ${repr(down_revision)}


def upgrade() -> None:
    ${upgrades if upgrades else "pass"}
