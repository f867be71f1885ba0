"""Note each import's writes, and let single rows of a block be duplicates."""

import sqlalchemy as sa
from alembic import op

revision = "0007"
down_revision = "0006"


def upgrade() -> None:
    op.add_column("years", sa.Column("changed_from", sa.DateTime(timezone=True)))
    op.add_column("blocks", sa.Column("active", sa.Integer(), nullable=False, server_default="0"))
    op.execute("UPDATE blocks SET active = size WHERE NOT duplicates")
    op.execute("ALTER TABLE blocks DROP COLUMN duplicates")
    op.add_column("blocks", sa.Column("duplicates", sa.LargeBinary()))
    offers = op.create_table(
        "import_offers",
        sa.Column("course", sa.Text(), nullable=False),
        sa.Column("year", sa.Text(), nullable=False),
        sa.Column("version", sa.BigInteger(), autoincrement=False, nullable=False),
        sa.Column("import_id", sa.BigInteger(), nullable=False),
        sa.Column("repeats", sa.LargeBinary(), nullable=False),
        sa.PrimaryKeyConstraint("course", "year", "version", name="pk_import_offers"),
    )
    op.create_index("ix_import_offers_import_id", "import_offers", ["import_id"])
    written = sa.table("blocks", *map(sa.column, ("course", "year", "version", "import_id"))).c
    imported = sa.select(*written, sa.literal(b"", sa.LargeBinary()))
    imported = imported.where(written.import_id.is_not(None)).distinct()
    op.execute(sa.insert(offers).from_select([*written.keys(), "repeats"], imported))
