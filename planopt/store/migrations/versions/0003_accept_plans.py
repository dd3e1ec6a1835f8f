"""A plan that is not proved has its evidence, and another plan in reserve."""

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
    for name in ("evidence", "reserve"):
        op.add_column("winners", sa.Column(name, sa.JSON))
