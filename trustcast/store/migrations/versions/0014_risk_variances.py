"""Store what the risks' intervals come from."""

import sqlalchemy as sa
from alembic import op

revision = "0014"
down_revision = "0013"


def upgrade() -> None:
    for name in ("variance", "variance_flagged", "variance_given", "variance_squared", "sd"):
        op.add_column("risk_trust", sa.Column(name, sa.Float()))
