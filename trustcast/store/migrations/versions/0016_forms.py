"""Store drafts of forms, receipts for those that were sent, and the key of their tickets."""

import secrets

import sqlalchemy as sa
from alembic import op

revision = "0016"
down_revision = "0015"


def upgrade() -> None:
    op.create_table(
        "drafts",
        sa.Column("id", sa.Text(), nullable=False),
        sa.Column("owner", sa.Text(), nullable=False),
        sa.Column("action", sa.Text(), nullable=False),
        sa.Column("learner", sa.Text()),
        sa.Column("saved_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("fields", sa.JSON()),
        sa.Column("sent_from", sa.Text()),
        sa.PrimaryKeyConstraint("id", name="pk_drafts"),
    )
    op.create_index("ix_drafts_owner", "drafts", ["owner"])
    op.create_table(
        "form_receipts",
        sa.Column("digest", sa.Text(), nullable=False),
        sa.Column("expires_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("answer", sa.Text()),
        sa.PrimaryKeyConstraint("digest", name="pk_form_receipts"),
    )
    op.create_index("ix_form_receipts_expires_at", "form_receipts", ["expires_at"])
    insert = sa.text("INSERT INTO secrets (name, secret) VALUES ('forms', :secret)")
    op.get_bind().execute(insert, {"secret": secrets.token_bytes(32)})
