"""Store the trust in the risks of not passing and of leaving."""

import sqlalchemy as sa
from alembic import op

revision = "0012"
down_revision = "0011"

_FIGURES = (
    "n", "accuracy", "precision", "level", "margin", "accuracy_low", "accuracy_high",
    "level_low", "level_high", "n_low", "n_high", "learners", "flagged", "baseline",
)  # fmt: skip
_FLAGS = ("by_result", "count_withheld", "accuracy_withheld")


def upgrade() -> None:
    op.create_table(
        "risk_trust",
        sa.Column("course", sa.Text(), nullable=False),
        sa.Column("year", sa.Text(), nullable=False),
        sa.Column("run_week", sa.Integer(), autoincrement=False, nullable=False),
        sa.Column("scope", sa.Text(), nullable=False),
        sa.Column("week", sa.Integer(), autoincrement=False, nullable=False),
        sa.Column("as_of_week", sa.Integer(), nullable=False),
        sa.Column("view", sa.Text(), nullable=False),
        *(sa.Column(name, sa.Float()) for name in _FIGURES),
        *(sa.Column(name, sa.Boolean(), nullable=False) for name in _FLAGS),
        sa.PrimaryKeyConstraint(
            "course", "year", "run_week", "scope", "week", name="pk_risk_trust"
        ),
    )
