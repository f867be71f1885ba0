import psycopg
import pytest
import sqlalchemy as sa

from jobs.demo import fill
from jobs.weekly.scheduler import run_due
from tests.support import grafana
from tests.support.present import school
from trustcast import clock
from trustcast.course.options import CourseOptions
from trustcast.store import tables
from trustcast.store.database import Store
from trustcast.store.events.writer import EventWriter

VIEWS = {f"dashboard_{name}" for name in ("years", "trust", "classes", "predictions", "alerts")}
VIEWS |= {"dashboard_programs", "dashboard_risks"}
READABLE = """
    SELECT relname FROM pg_class
    WHERE relnamespace = 'public'::regnamespace AND relkind IN ('r', 'v', 'm', 'p', 'f')
      AND (has_any_column_privilege(oid, 'SELECT, INSERT, UPDATE')
           OR has_table_privilege(oid, 'DELETE, TRUNCATE'))
"""
AWKWARD = {"course": """l'art "brut" %""", "year": "2026"}


@pytest.fixture(scope="module")
def store(postgres):
    opened = Store(postgres.database())
    fill(EventWriter(opened), school(courses=1, learners=120, weeks=12, past_years=1, week=4))
    run_due(opened, lambda course: CourseOptions(), clock.now())
    with opened.write() as db:
        awkward_course(db)
        judged_course(db)
    yield opened
    opened.engine.dispose()


def awkward_course(db):
    for week in (1, 2):
        row = {"week": week, "kind": "data_gap", "scope": "marks", "state": "firing", "facts": {}}
        db.execute(sa.insert(tables.alerts).values(AWKWARD | row | {"message": "Few marks"}))


def judged_course(db):
    """Each run judges the week before it, and revises every earlier one."""
    same = {"course": "judged", "year": "2026", "view": "revised", "scope": "fail", "position": 2}
    for as_of_week, week, level, bound in [(2, 1, 0.2, 0.15), (3, 1, 0.3, None), (3, 2, 0.4, 0.25)]:
        row = {"as_of_week": as_of_week, "week": week, "level": level, "alert_bound": bound}
        flags = {"level_withheld": False, "guides_withheld": bound is None}
        db.execute(sa.insert(tables.trust).values(same | row | flags | {"n": 50}))


@pytest.fixture(scope="module")
def reader(postgres, store):
    with grafana.reader(postgres, store.url) as connection:
        yield connection


def test_the_role_has_rights_on_the_views_and_on_nothing_else(reader):
    assert {name for (name,) in reader.execute(READABLE)} == VIEWS


def test_every_table_refuses_the_role(reader, store):
    names = sa.inspect(store.engine).get_table_names()
    assert {"roster", "run_artifacts", "blocks"} < set(names)
    for name in names:
        with pytest.raises(psycopg.errors.InsufficientPrivilege):
            reader.execute(f'SELECT * FROM "{name}"')


def test_no_view_shows_a_learners_id_name_address_or_group(reader, store):
    with store.read() as db:
        people = db.execute(sa.select(tables.roster.c["learner", "name", "email", "group"])).all()
    shown = {view: reader.execute(f"SELECT * FROM {view}").fetchall() for view in VIEWS}
    assert len(people) >= 120
    assert all(shown.values())
    everything = str(shown)
    assert [word for person in people for word in person if word and word in everything] == []


def test_the_role_cannot_write_through_a_view(reader):
    with reader.transaction(), pytest.raises(psycopg.errors.InsufficientPrivilege):
        reader.execute("SET TRANSACTION READ WRITE")
        reader.execute("DELETE FROM dashboard_alerts")


def test_a_week_has_one_revised_row_for_a_class_and_it_is_the_latest(reader, store):
    trust = tables.trust
    overall = sa.select(trust.c["week", "level"]).filter_by(view="revised", scope="overall")
    with store.read() as db:
        every = db.execute(overall.order_by(trust.c.as_of_week)).all()
    query = "SELECT week, level FROM dashboard_trust WHERE view = 'revised' AND scope = 'overall'"
    shown = reader.execute(query).fetchall()
    assert len(shown) < len(every)
    assert sorted(shown) == sorted(dict(map(tuple, every)).items())


def test_a_week_keeps_the_alert_bound_that_it_was_judged_by(reader):
    query = """
        SELECT week, level, alert_bound FROM dashboard_trust
        WHERE course = 'judged' ORDER BY week
    """
    assert reader.execute(query).fetchall() == [(1, 0.3, 0.15), (2, 0.4, 0.25)]


def test_a_course_name_with_quotes_stays_text_in_a_panel(reader):
    panels = grafana.DASHBOARDS["trustcast-school-year"]["panels"]
    (query,) = next(panel["targets"] for panel in panels if panel["title"] == "Alerts")
    assert len(reader.execute(grafana.fill(query["rawSql"], AWKWARD)).fetchall()) == 2
