"""A view of the risks for Grafana, which any role that reads the view of trust may read too."""

import sqlalchemy as sa
from alembic import op

revision = "0015"
down_revision = "0014"

# Each week has one row for a risk and view: the closing's, or else the latest run's.
_VIEW = """
    CREATE VIEW dashboard_risks WITH (security_barrier) AS
    SELECT DISTINCT ON (course, year, view, week, scope) course, year, view, week, scope,
           CASE WHEN NOT count_withheld THEN n END AS learners,
           CASE WHEN NOT count_withheld THEN n_low END AS learners_low,
           CASE WHEN NOT count_withheld THEN n_high END AS learners_high,
           CASE WHEN NOT count_withheld THEN level END AS level,
           CASE WHEN NOT count_withheld THEN level_low END AS level_low,
           CASE WHEN NOT count_withheld THEN level_high END AS level_high,
           CASE WHEN NOT accuracy_withheld THEN accuracy END AS accuracy,
           CASE WHEN NOT accuracy_withheld THEN accuracy_low END AS accuracy_low,
           CASE WHEN NOT accuracy_withheld THEN accuracy_high END AS accuracy_high,
           CASE WHEN NOT accuracy_withheld THEN precision END AS precision,
           count_withheld, accuracy_withheld, by_result
    FROM risk_trust ORDER BY course, year, view, week, scope, run_week <> 0, run_week DESC
"""
_READERS = """
    SELECT DISTINCT grantee::regrole::text FROM pg_class, aclexplode(relacl)
    WHERE oid = 'dashboard_trust'::regclass AND privilege_type = 'SELECT' AND grantee <> 0
"""


def upgrade() -> None:
    db = op.get_bind()
    if db.dialect.name == "postgresql":
        op.execute(_VIEW)
        for role in db.scalars(sa.text(_READERS)).all():  # regrole quotes each name
            op.execute(f"GRANT SELECT ON dashboard_risks TO {role}")
