"""${message}

A batch change drops the table's triggers and fails under a view: recreate both here. Leave a new
column of a fact table NULL in old rows, or they will no longer match their log entries.
"""

import sqlalchemy as sa
from alembic import op
${imports if imports else ""}
revision = ${repr(up_revision)}
down_revision = ${repr(down_revision)}


def upgrade() -> None:
    ${upgrades if upgrades else "pass"}
