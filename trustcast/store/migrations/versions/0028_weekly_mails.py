"""Which week each tutor was last e-mailed about, and who has stopped that e-mail."""

import sqlalchemy as sa
from alembic import op

revision = "0028"
down_revision = "0027"


def upgrade() -> None:
    op.create_table(
        "weekly_mails",
        sa.Column("address_digest", sa.Text(), nullable=False),
        sa.Column("token", sa.Text(), nullable=False),
        sa.Column("stopped", sa.Boolean(), nullable=False),
        sa.Column("week_end", sa.DateTime(timezone=True)),
        sa.PrimaryKeyConstraint("address_digest", name="pk_weekly_mails"),
        sa.UniqueConstraint("token", name="uq_weekly_mails_token"),
    )
