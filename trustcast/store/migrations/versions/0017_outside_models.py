"""Store each outside model's runs and trust."""

from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0017"
down_revision = "0016"

_LEVELS = ("level", "level_low", "level_high")
_ACCURACIES = ("accuracy", "accuracy_low", "accuracy_high", "precision")


def upgrade() -> None:
    op.create_table(
        "model_runs",
        *_required(sa.Text(), "course", "year"),
        *_required(sa.Integer(), "week"),
        *_required(sa.Text(), "model"),
        *_required(sa.JSON(), "run"),
        sa.PrimaryKeyConstraint("course", "year", "week", "model", name="pk_model_runs"),
    )
    key = ("course", "year", "view", "as_of_week", "week", "model", "scope")
    op.create_table(
        "model_trust",
        *_required(sa.Text(), "course", "year", "view", "model", "scope"),
        *_required(sa.Integer(), "as_of_week", "week", "position"),
        *(sa.Column(name, sa.Float()) for name in ("n", "margin", *_LEVELS, *_ACCURACIES)),
        *_required(sa.Boolean(), "level_withheld", "accuracy_withheld"),
        sa.PrimaryKeyConstraint(*key, name="pk_model_trust"),
    )


def _required(kind: sa.types.TypeEngine[Any], *names: str) -> list[sa.Column[Any]]:
    return [sa.Column(name, kind, autoincrement=False, nullable=False) for name in names]
