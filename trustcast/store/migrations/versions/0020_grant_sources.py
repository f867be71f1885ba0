"""Note where each grant and role came from, and who was removed by hand."""

import sqlalchemy as sa
from alembic import op

revision = "0020"
down_revision = "0019"

_COLUMNS = 'email, course, year, "group"'


def upgrade() -> None:
    op.execute(f"CREATE TABLE old_grants AS SELECT {_COLUMNS} FROM grants")
    op.drop_table("grants")
    names = ("email", "course", "year", "group", "source")
    op.create_table(
        "grants",
        *(sa.Column(name, sa.Text(), nullable=False) for name in names),
        sa.ForeignKeyConstraint(
            ["email"], ["users.email"], name="fk_grants_email", ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint(*names, name="pk_grants"),
    )
    op.execute(f"INSERT INTO grants SELECT {_COLUMNS}, '' FROM old_grants")
    op.drop_table("old_grants")
    op.add_column("users", sa.Column("manual_role", sa.Text()))
    op.execute("UPDATE users SET manual_role = role")
    op.create_table(
        "removed_users",
        sa.Column("digest", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("digest", name="pk_removed_users"),
    )
