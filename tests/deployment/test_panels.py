"""What each panel shows, by Grafana's own libraries, of a real PostgreSQL and Prometheus."""

import re
from contextlib import contextmanager
from datetime import timedelta

import pandas as pd
import pytest

from jobs.replay.run import replay
from jobs.replay.saving import save
from service import tasks
from tests.support import grafana
from tests.support.contacting import contact_some
from tests.support.monitoring_servers import Prometheus
from tests.support.running import context_of
from tests.support.servers import or_skip
from tests.support.small_school import CLOSED, NOW, WEEKS, add_course, at
from tests.support.trustcast_server import Trustcast
from tests.support.waiting import wait_until
from trustcast.events.batch import YearId
from trustcast.store.alerting import acknowledgements, firing
from trustcast.store.events.loading import StoredYears
from trustcast.store.programs import results as programs
from trustcast.store.programs.outlook import outlooks
from trustcast.store.runs import models, results, risks, shown

WEEK = 6
RUNNING = {"course": """l'art "brut" & co""", "year": "2026/27"}
OVER = {"course": "over", "year": "2026"}
LOPSIDED = {"course": "lopsided", "year": "2026"}
TINY = {"course": "tiny", "year": "2026"}
CLASSES = ["success", "medium_risk", "high_risk"]
INTERVAL = ["At least", "At most"]
RECALL = "Of those who end in this class, how many are found?"
PRECISION = "Of those predicted in this class, how many end in it?"
OVERVIEW = "Can teachers rely on this week's predictions?"


@contextmanager
def viewer(postgres, url):
    variables = {"TRUSTCAST_DATABASE_URL": url, "TRUSTCAST_NOW": NOW.isoformat()}
    with (
        Trustcast(["serve", "--web-only"], variables) as service,
        or_skip(Prometheus, [service.address]) as prometheus,
        grafana.reader(postgres, url) as database,
    ):
        wait_until(lambda: prometheus.query("count_over_time(trustcast_events_total[1m]) > 1"))
        yield grafana.Grafana(prometheus, database)


@pytest.fixture(scope="module")
def store(postgres):
    context = context_of(postgres.database(), programs={"small": {"courses": ["lopsided"]}})
    add_course(context, **RUNNING, learners=300, week=WEEK, fault="harder_paper", own_model=True)
    add_course(context, **OVER, learners=250, week=CLOSED)
    add_course(context, **LOPSIDED, learners=24, week=WEEK)
    add_course(context, **TINY, learners=12, started=1, week=3)
    with at():
        tasks.run_due(context, NOW + timedelta(seconds=1))
        contact_some(context, YearId(**RUNNING), every=2)
        tasks.run_due(context, NOW + timedelta(seconds=1), force=True)
        with context.store.read() as db:
            past = replay(StoredYears(db, context.settings.options), YearId("over", "2025"))
        save(context.store, past)
        with context.store.write() as db:
            first, *others = [x.id for x in firing.of_year(db, YearId(**RUNNING))]
            comment = acknowledgements.Comment("Zoë says: $1 <b>", "[…] says: $1 <b>")
            acknowledgements.acknowledge(db, [first, *others], "m", comment)
            end = acknowledgements.mute_end(NOW.date())
            acknowledgements.acknowledge(db, [first], "m", comment, end)
    yield context.store
    context.store.engine.dispose()


@pytest.fixture(scope="module")
def panels(postgres, store):
    with viewer(postgres, store.url) as opened:
        return opened.render()


@pytest.fixture(scope="module")
def empty_panels(postgres):
    with viewer(postgres, postgres.database()) as opened:
        return opened.render()


def one(panels, dashboard, title, year=(), scope="high_risk"):
    chosen = dict(year, scope=scope).items()
    (found,) = [
        each
        for each in panels
        if (each.dashboard, each.panel["title"]) == (dashboard, title)
        and each.chosen.items() <= chosen
    ]
    return found


def stored(store, year, view, column, scope="high_risk"):
    """A figure's latest value for each week."""
    with store.read() as db:
        rows = results.trust(db, YearId(**year), view)
    return rows[rows.scope == scope].drop_duplicates("week", keep="last")[column].tolist()


def headcounts(store, year, scope):
    with store.read() as db:
        counts = shown.predicted(db, YearId(**year))
    return [counts.get((week, scope), 0) for week in sorted({week for week, _ in counts})]


def test_every_panel_draws_or_says_in_a_sentence_why_it_is_empty(panels, empty_panels):
    for each in (*panels, *empty_panels):
        if each.message and each.panel["type"] != "stat":
            assert each.message == each.panel["fieldConfig"]["defaults"]["noValue"], each
            assert re.fullmatch(r"[A-Z].* .*\.", each.message), each


def test_an_empty_store_leaves_only_the_services_own_figures(empty_panels):
    drawn = {each.panel["title"] for each in empty_panels if each.message is None}
    assert drawn == {
        "Replicas down", "Events of unknown courses", "Oldest unsent e-mail",
        "Events a minute", "Events in quarantine", "E-mails waiting to leave",
    }  # fmt: skip
    assert one(empty_panels, "overview", OVERVIEW).message == "No course is running."


@pytest.mark.parametrize(("year", "weeks"), [(RUNNING, WEEK), (OVER, None)], ids=["open", "closed"])
def test_every_trend_runs_from_week_one_to_the_end_in_whole_weeks(panels, store, year, weeks):
    weeks = weeks or len(stored(store, year, "live", "n"))
    assert weeks in range(WEEK, WEEKS + 4)
    ours = [each for each in panels if each.chosen.items() >= year.items()]
    trends = [each for each in ours if each.panel["type"] == "trend" and not each.message]
    assert len({each.panel["id"] for each in trends}) == (9 if year is RUNNING else 10)
    for each in trends:
        last = weeks - (each.panel["title"] == "Checked by later marks")
        first = 1
        if each.panel["title"].startswith("Of those predicted in this class"):
            known = pd.notna(stored(store, year, "live", "precision", each.chosen["scope"]))
            first += known.argmax()  # it is undefined until someone is predicted in the class
        assert each.axis("Week") == (first, last), each
        assert each.fields["Week"]["texts"] == list(map(str, range(first, last + 1))), each
        assert not {"min", "max", "unit"} & each.fields["Week"]["config"].keys(), each


def test_the_realised_view_of_an_open_year_says_when_it_will_be_known(panels):
    message = one(panels, "school-year", "As it turned out", RUNNING).message
    assert message == "This is known once the year has closed."


@pytest.mark.parametrize(
    ("year", "title", "view", "column", "names"),
    [
        (RUNNING, "As estimated that week", "live", "level", ["Level", *INTERVAL, "Expected"]),
        (
            RUNNING,
            "Checked by later marks",
            "revised",
            "level",
            ["Level", *INTERVAL, "Expected", "Alert below"],
        ),
        (RUNNING, RECALL, "live", "accuracy", ["Found", *INTERVAL]),
        (RUNNING, PRECISION, "live", "precision", ["Right"]),
        (OVER, "As it turned out", "realised", "level", ["Level"]),
        (OVER, RECALL, "realised", "accuracy", ["Found", *INTERVAL]),
        (OVER, PRECISION, "realised", "precision", ["Right"]),
        (OVER, "This year over earlier ones", "live", "level", ["2026", "2025"]),
    ],
)
def test_a_classs_trends_show_the_stored_figures(panels, store, year, title, view, column, names):
    chart = one(panels, "school-year", title, year, "success")
    assert list(chart.fields) == ["Week", *names]
    assert {chart.axis(name) for name in names} == {(0, 1)}
    line = chart.fields[names[0]]
    assert line["values"] == pytest.approx(stored(store, year, view, column, "success"))
    form = r"[01]\.\d\d" if column == "level" else r"\d+%"
    assert all(re.fullmatch(form, text) for text in line["texts"])
    if "At most" in names:
        assert chart.fields["At most"]["config"]["custom"]["fillBelowTo"] == "At least"


@pytest.mark.parametrize("year", [RUNNING, OVER], ids=["open", "closed"])
def test_the_headcounts_have_a_line_and_a_colour_for_each_class(panels, store, year):
    for dashboard in ("school-year", "course"):
        chart = one(panels, dashboard, "Learners by predicted class", year)
        assert chart.fields["success"]["texts"][-1] == str(headcounts(store, year, "success")[-1])
        assert {chart.axis(name)[0] for name in CLASSES} == {0}
        assert len({chart.fields[name]["colours"][-1] for name in CLASSES}) == 3


@pytest.mark.parametrize("year", [RUNNING, OVER, LOPSIDED], ids=["open", "closed", "lopsided"])
def test_the_bars_of_each_week_add_up_to_its_learners(panels, store, year):
    chart = one(panels, "school-year", "How sure were the predictions?", year)
    bands = ["90% or more", "70% to 90%", "50% to 70%", "Under 50%", "Withheld"]
    assert [(name, field["type"]) for name, field in chart.fields.items()] == [
        ("Week", "string"),
        *((name, "number") for name in bands),
    ]
    stacks = zip(*(chart.fields[name]["values"] for name in bands), strict=True)
    totals = stored(store, year, "live", "n", "overall")
    assert [sum(filter(None, stack)) for stack in stacks] == pytest.approx(totals)
    assert chart.fields["Week"]["texts"] == [str(week + 1) for week in range(len(totals))]


@pytest.mark.parametrize("year", [RUNNING, OVER], ids=["open", "closed"])
def test_the_count_of_those_who_will_not_pass_has_its_interval_and_then_the_fact(
    panels, store, year
):
    with store.read() as db:
        rows = risks.table(db, YearId(**year)).query("scope == 'not_pass' and week <= @WEEK")
    live, realised = (rows[rows["view"] == view] for view in ("live", "realised"))
    chart = one(panels, "school-year", "How many will not pass?", year)
    assert chart.fields["Expected"]["values"][:WEEK] == pytest.approx(live.n.tolist())
    assert chart.fields["At most"]["values"][:WEEK] == live.n_high.tolist()
    assert chart.fields.get("In fact", {"values": []})["values"][:WEEK] == realised.n.tolist()
    if year is RUNNING:
        running = one(panels, "course", "How many will not pass?", year).fields["Expected"]
        assert running["texts"][-1] == f"{live.n.iloc[-1]:.0f}"


@pytest.mark.parametrize("dashboard", ["overview", "course"])
def test_an_answered_alert_is_listed_with_its_mute_and_its_masked_comment(panels, dashboard):
    table = one(panels, dashboard, "Acknowledged and muted alerts", RUNNING).fields
    assert list(table) == ["About", "Alert", "Scope", "State", "Comment"]
    assert set(table["Comment"]["texts"]) == {"[…] says: $1 <b>"}
    assert set(table["State"]["texts"]) == {"Acknowledged", "Muted until 2026-11-18"}
    assert all(" ".join(RUNNING.values()) in text for text in table["About"]["texts"])


def test_the_alerts_are_listed_in_words(panels):
    table = one(panels, "school-year", "Alerts", RUNNING)
    assert list(table.fields) == ["Week", "Alert", "About", "State", "What happened"]
    assert "data gap" in table.fields["Alert"]["texts"]
    assert any("wrong scale" in text for text in table.fields["What happened"]["texts"])
    assert one(panels, "school-year", "Alerts", TINY).message == "No alert has fired in this year."


@pytest.mark.parametrize("year", [RUNNING, OVER], ids=["open", "closed"])
def test_the_course_dashboard_shows_each_level_with_its_interval(panels, store, year):
    live = one(panels, "course", "$scope: this week's predictions", year, "success")
    revised = one(
        panels, "course", "$scope: recent predictions, checked by later marks", year, "success"
    )
    assert list(live.fields) == ["Time", "Level", *INTERVAL, "Expected"]
    assert list(revised.fields) == [*live.fields, "Alert below"]
    assert {revised.axis(name) for name in list(revised.fields)[1:]} == {(0, 1)}
    assert not {"min", "max"} & live.fields["Time"]["config"].keys()
    assert (
        live.fields["Level"]["texts"][-1]
        == f"{stored(store, year, 'live', 'level', 'success')[-1]:.2f}"
    )


def test_the_overview_has_a_row_for_each_running_course_and_the_faulty_one_first(panels, store):
    table = one(panels, "overview", OVERVIEW)
    by_class = [f"{title}: {name}" for title in ("Level", "Against expected") for name in CLASSES]
    assert set(table.fields) == {
        "course", "year", "Alerts", "Learners at risk", *by_class, "Last run", "Run late by",
        "Expected not to pass", "Expected to leave", "In doubt",
    }  # fmt: skip
    assert list(table.fields)[:4] == ["course", "year", "Alerts", "Learners at risk"]
    courses = table.fields["course"]
    assert courses["texts"][0] == RUNNING["course"]
    assert sorted(courses["texts"][1:]) == ["lopsided", "tiny"]
    link = "/d/trustcast-course?var-course=l'art%20%22brut%22%20%26%20co&var-year=2026%2F27&"
    assert courses["links"][0].startswith(link)

    first = {name: field["texts"][0] for name, field in table.fields.items()}
    assert first["Learners at risk"] == str(headcounts(store, RUNNING, "high_risk")[-1])
    assert all(re.fullmatch(r"-?[01]\.\d\d", first[name]) for name in by_class)
    assert re.match(r"\d+ (second|minute|hour|day|week|month|year)", first["Last run"])
    assert first["Run late by"] == "0 s"
    assert table.fields["In doubt"]["texts"] == ["yes", "no", "no"]


def test_the_overview_has_a_row_for_each_program_with_what_is_shown_of_it(panels, store):
    table = one(panels, "overview", "How is each program doing?")
    with store.read() as db:
        states = programs.states(db)
    assert sorted(table.fields["program"]["texts"]) == ["school", "small"]
    columns = {
        "Learners": ("overall", "learners", "{:.0f}"),
        "Not to pass": ("not_pass", "n", "{:.0f}"),
        "To leave, at most": ("leave", "n_high", "{:.0f}"),
        "Found: high risk": ("high_risk", "accuracy", "{:.0%}"),
        "Level: high risk": ("high_risk", "level", "{:.2f}"),
    }
    seen = set()
    for row, name in enumerate(table.fields["program"]["texts"]):
        for title, (scope, column, form) in columns.items():
            value = getattr(states[name].figure("live", scope), column)
            seen.add(value is None)
            expected = "withheld" if value is None else form.format(value)
            assert table.fields[title]["texts"][row] == expected, (name, title)
    assert seen == {True, False}


def test_the_overview_has_the_trend_the_calls_and_the_contacted_apart(panels, store):
    with store.read() as db:
        school = outlooks(db)["school"]

    def rows(title):
        fields = one(panels, "overview", title).fields
        texts = zip(*(field["texts"] for field in fields.values()), strict=True)
        every = [dict(zip(fields, row, strict=True)) for row in texts]
        return [row for row in every if row["program"] == "school"]

    def text(value, form="{:.0f}"):
        return "withheld" if value is None else form.format(value)

    (row,) = rows("How is each program doing?")
    trend = school.trends.get("not_pass")
    assert row["Not to pass, trend"] == text(trend and trend.change, "{:.1%}")
    assert row["Courses in doubt"] == "1"
    (row,), (calls,) = rows("How many on the lists were contacted?"), school.contacts.calls
    assert (row["Listed"], row["Reached"]) == (text(calls.listed), text(calls.reached))
    apart = rows("How far can predictions be trusted for the contacted, and for the others?")
    assert len(apart) == 4
    assert {(x["view"], x["stratum"]): (x["Learners"], x["Not to pass"]) for x in apart} == {
        (x.view, x.stratum): (text(x.learners), text(x.n)) for x in school.contacts.trust
    }


def test_the_overview_shades_only_what_is_wrong(panels):
    table = one(panels, "overview", OVERVIEW)
    wrong = {"Alerts": lambda count: count >= 1, "Run late by": lambda seconds: seconds >= 7200}
    wrong |= {f"Against expected: {name}": lambda gap: gap < -0.1 for name in CLASSES}
    for name, is_wrong in wrong.items():
        field = table.fields[name]
        shaded = [not re.fullmatch("#.{6}00", colour) for colour in field["colours"]]
        assert shaded == [value is not None and is_wrong(value) for value in field["values"]], name
    assert table.fields["Alerts"]["values"][0] >= 1


def test_a_withheld_figure_is_called_so_and_is_never_zero(panels):
    table = one(panels, "overview", OVERVIEW)
    for course in ("tiny", "lopsided"):
        row = table.fields["course"]["texts"].index(course)
        for name in (
            "Learners at risk",
            "Expected to leave",
            "Level: high_risk",
            "Against expected: high_risk",
        ):
            assert table.fields[name]["texts"][row] == "withheld"
    charts = [each for each in panels if each.chosen.items() >= TINY.items() and not each.message]
    assert {each.dashboard for each in charts} == {"course", "school-year"}
    for each in charts:
        assert list(each.fields)[1:] == ["Withheld"], each
        assert set(each.fields["Withheld"]["texts"]) == {"too few learners"}, each
        assert each.fields["Withheld"]["config"]["custom"]["axisPlacement"] == "hidden", each
    assert "withheld" in one(panels, "school-year", "How sure were the predictions?", TINY).message


def test_the_operations_dashboard_names_its_series_and_gives_their_units(panels):
    ours = {each.panel["title"]: each for each in panels if each.dashboard == "operations"}
    figures = {
        title: each.message or [*each.fields.values()][-1]["texts"][-1]
        for title, each in ours.items()
        if each.panel["type"] == "stat"
    }
    assert figures == {
        "Replicas down": "0",
        "Failing runs": "0",
        "Longest wait for a run": "0 s",
        "Events of unknown courses": "0",
        "Messages lost": "–",
        "Oldest unsent e-mail": "0 s",
        "Last sync with Moodle": "Not connected",
        "Failing or stale syncs": "Not connected",
        "Moodle courses to look at": "Not connected",
    }
    years = {" ".join(year.values()) for year in (RUNNING, OVER, LOPSIDED, TINY)}
    for title, names, unit in [
        ("Events a minute", {"stored", "repeated", "ignored", "refused"}, "short"),
        ("Events in quarantine", {"Events"}, "short"),
        ("Slowest weekly runs", years, "s"),
        ("Late weekly runs", years, "s"),
        ("E-mails waiting to leave", {"E-mails"}, "short"),
    ]:
        chart = ours[title]
        assert set(chart.fields) - {"Time"} >= names
        assert {(chart.fields[x]["config"]["unit"], chart.axis(x)[0]) for x in names} == {(unit, 0)}
    assert ours["Messages waiting in Kafka"].message == "No Kafka topic was read in this period."


def test_an_outside_models_panels_show_its_stored_figures_beside_ours(panels, store):
    with store.read() as db:
        run = models.by_week(db, YearId(**RUNNING))[WEEK]["in-house"]
    drawn = {x.panel["title"]: x for x in panels if x.dashboard == "models" and not x.message}
    assert len(drawn) == 4
    fields = drawn["$model: agreement with what Trustcast knows"].fields
    assert fields["Agreement"]["values"][-1] == pytest.approx(run.agreement.observed)
    assert fields["Alert below"]["values"][-1] == pytest.approx(run.agreement.bound)
    assert {"projection", "in-house"} <= drawn["Every model: estimated accuracy"].fields.keys()
