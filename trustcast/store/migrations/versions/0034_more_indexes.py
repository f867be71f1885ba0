"""Find a tutor's contacts, and a year's lists in the access log, without reading them all."""

from alembic import op

revision = "0034"
down_revision = "0033"


def upgrade() -> None:
    op.create_index("ix_notes_author", "notes", ["author"])
    op.create_index("ix_access_lists_course_year", "access_lists", ["course", "year"])
