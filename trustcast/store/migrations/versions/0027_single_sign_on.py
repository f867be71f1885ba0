"""Store sign-ins under way, identities, platforms' courses and launches."""

import sqlalchemy as sa
from alembic import op

revision = "0027"
down_revision = "0026"


def upgrade() -> None:
    op.create_table(
        "sign_in_attempts",
        *_texts("digest", "step", "sealed"),
        sa.Column("expires_at", sa.DateTime(timezone=True), nullable=False),
        sa.PrimaryKeyConstraint("digest", name="pk_sign_in_attempts"),
    )
    op.create_index("ix_sign_in_attempts_expires_at", "sign_in_attempts", ["expires_at"])
    op.create_table(
        "staff_identities",
        *_texts("issuer", "subject", "email"),
        sa.PrimaryKeyConstraint("issuer", "subject", name="pk_staff_identities"),
        sa.UniqueConstraint("email", "issuer", name="uq_staff_identities_email_issuer"),
    )
    op.create_table(
        "learner_identities",
        *_texts("learner", "issuer", "subject"),
        sa.PrimaryKeyConstraint("learner", "issuer", name="pk_learner_identities"),
    )
    op.create_index("ix_learner_identities_subject", "learner_identities", ["subject"])
    key = ("issuer", "client_id", "platform_course")
    op.create_table(
        "platform_courses",
        *_texts(*key, "course", "year"),
        sa.PrimaryKeyConstraint(*key, name="pk_platform_courses"),
    )
    op.create_table(
        "launches",
        *_texts("digest", "course", "year", "platform", "subject", "role"),
        *(sa.Column(name, sa.Text()) for name in ("name", "email", "learner")),
        sa.Column("expires_at", sa.DateTime(timezone=True), nullable=False),
        sa.PrimaryKeyConstraint("digest", "course", "year", name="pk_launches"),
    )
    op.create_index("ix_launches_expires_at", "launches", ["expires_at"])


def _texts(*names: str) -> list[sa.Column[str]]:
    return [sa.Column(name, sa.Text(), nullable=False) for name in names]
