"""The weeks that a release published are withheld by the same rule as new ones."""

import psycopg
import sqlalchemy as sa

from tests.releases.stores import ReleasedStore
from trustcast import suppression
from trustcast.alerts.wording import worded
from trustcast.events.batch import YearId
from trustcast.results import Alert
from trustcast.store import overview, tables
from trustcast.store.database import Store
from trustcast.store.runs import results, shown

VIEWS = ("live", "revised", "realised")


def test_the_migration_decides_each_week_as_the_rule_does(database_url):
    ReleasedStore("2b67d37", database_url.partition(":")[0]).install(database_url)
    store, withheld = Store(database_url), 0
    with store.read() as db:
        for name in (name for name, state in overview.years(db).items() if state.run):
            full = results.trust(db, name, *VIEWS)
            expected = suppression.shown_trust(full, shown.predicted(db, name))
            assert results.trust(db, name, *VIEWS, withhold=True).equals(expected)
            withheld += expected.n.isna().sum()
            for week, rows in full[full.view == "live"].groupby("week"):
                query = sa.select(tables.headcounts).filter_by(**name._asdict(), week=int(week))
                cells = {(row.predicted, row.tenth): row.learners for row in db.execute(query)}
                counts = suppression.shown_counts(cells, rows.scope.tolist()[2:])
                assert repr(shown.counts(db, name, int(week))) == repr(counts)
    store.engine.dispose()
    assert withheld


def test_grafanas_role_keeps_its_rights_and_an_old_alert_loses_a_small_classs_level(postgres):
    url = postgres.database()
    ReleasedStore("2b67d37", "postgresql").install(url)
    with psycopg.connect(url) as db:
        small = "SELECT course, year, week, scope FROM trust WHERE view = 'live' AND n < 10"
        *year, week, scope = db.execute(small).fetchone()
        db.execute(
            "INSERT INTO alerts (course, year, week, kind, scope, state, message, facts, told)"
            " VALUES (%s, %s, %s, 'trust_drop', %s, 'resolved', 'It is 0.42', %s, true)",
            [*year, week, scope, '{"reason": "over_floor", "observed": 0.42, "bound": 0.4}'],
        )
        role, released = db.info.dbname, ("years", "trust", "classes", "predictions", "alerts")
        db.execute(f"CREATE ROLE {role}")
        for view in released:
            db.execute(f"GRANT SELECT ON dashboard_{view} TO {role}")
    store = Store(url)
    with psycopg.connect(url) as reader:
        reader.execute(f"SET ROLE {role}")
        for view in released:
            assert reader.execute(f"SELECT * FROM dashboard_{view}").fetchall()
        for view in ("risks", "programs"):
            assert reader.execute(f"SELECT * FROM dashboard_{view}").fetchall() == []
    with store.read() as db:
        alerts = results.alerts(db, YearId(*year))
    store.engine.dispose()
    assert (
        worded(Alert(week, "trust_drop", scope, "resolved", "", {"reason": "withheld"})) in alerts
    )
    assert "0.42" not in [alert.message[-4:] for alert in alerts]
