"""Every way out keeps the rule on small numbers, even for a reader who puts them all together.

Each reader lists the figures that it is shown, by week: (view, as_of_week, week, scope, column).
The attempt at subtraction is then given their exact values.
"""

import html
import json
import re
from collections import Counter, defaultdict
from datetime import date

import numpy as np
import pytest
from fastapi.testclient import TestClient
from prometheus_client.parser import text_string_to_metric_families

from service import tasks
from service.app import create_app
from service.pages.links import year_link
from tests.support import grafana, visiting
from tests.support.contacting import contact_some
from tests.support.page_figures import marked_figures
from tests.support.running import TOKEN, context_of, mailing
from tests.support.small_school import CLOSED, NOW, add_course, at
from tests.support.smtp_sink import SmtpSink
from tests.support.subtraction import exposed_by_sums, small_counts, small_remainder
from trustcast.events.batch import YearId

CLASSES = ["success", "medium_risk", "high_risk"]
KEYS = ("view", "as_of_week", "week", "scope")
EXEMPT = {"Authorization": f"Bearer {TOKEN}"}
METRICS = {"trust_level": "level", "trust_expected_level": "expected_level"}
METRICS |= {name: name for name in ("accuracy", "accuracy_low", "precision")}


def generated_courses():
    rng = np.random.default_rng(0)
    yield "one-started", {"learners": 12, "started": 1, "week": 3}
    for seed, (low, high) in enumerate(
        [(4, 10), (10, 16), (16, 30), (35, 60), (60, 90), (90, 130)]
    ):
        for week in (6, CLOSED):
            fault = rng.choice([None, "wrong_scale", "inflated_marks"])
            settings = {"learners": int(rng.integers(low, high)), "week": week, "fault": fault}
            yield f"course-{seed}-{week}", settings | {"seed": seed, "own_model": True}


COURSES = dict(generated_courses())
PROGRAMS = {
    "alone": {"courses": ["course-2-6"]},
    "running": {"courses": ["course-?-6"]},
    "all-but-one": {"courses": ["course-[!2]-6"]},
    "closed": {"courses": [f"course-?-{CLOSED}"]},
}


class School:
    def __init__(self, context, database, mails):
        app = create_app(context)
        self.api, self.database, self.mails = TestClient(app, context.settings.url), database, mails
        self.manager = visiting.signed_in(app, visiting.add_user(context, "m@a.example", "manager"))
        self.home = self.manager.get("/").text
        families = text_string_to_metric_families(self.api.get("/metrics").text)
        self.samples = [sample for family in families for sample in family.samples]


@pytest.fixture(scope="module")
def school(postgres):
    with SmtpSink() as smtp, at():
        own = {name: {"recipients": [f"m{n}@a.example"]} for n, name in enumerate(COURSES)}
        context = context_of(postgres.database(), **mailing(smtp), programs=PROGRAMS, courses=own)
        for course, settings in COURSES.items():
            add_course(context, course, **settings)
        tasks.run_due(context, NOW)
        for course in COURSES:
            contact_some(context, YearId(course, "2026"), every=2)
        tasks.run_due(context, NOW, force=True)
        tasks.send(context)
        with grafana.reader(postgres, context.store.url) as database:
            yield School(context, database, list(smtp.messages))
        context.store.engine.dispose()


class Year:
    """The full figures of one year, and what each way out shows of them."""

    def __init__(self, school, course):
        self.school, self.course, self.path = school, course, f"/api/courses/{course}/2026"
        rows = school.api.get(f"{self.path}/trust", headers=EXEMPT).json()
        self.full = {tuple(row[key] for key in KEYS): row for row in rows}
        self.last = max(row["week"] for row in rows)
        self.closed = any(row["view"] == "realised" for row in rows)
        self.predicted = {
            week: Counter(
                row["predicted"]
                for row in school.api.get(
                    f"{self.path}/predictions?week={week}", headers=EXEMPT
                ).json()
            )
            for week in range(1, self.last + 1)
        }

    def figure(self, view, week, scope, column):
        return view, week if view == "live" else self.last, week, scope, column

    def headcount(self, week, scope):
        return self.figure("live", week, scope, "learners")

    def api(self):
        for row in self.school.api.get(f"{self.path}/trust").json():
            key = tuple(row.pop(name) for name in KEYS)
            del row["doubt"]
            yield from ((*key, column) for column, value in row.items() if value is not None)
        summary = self.summary()
        yield from (self.headcount(self.last, x) for x in CLASSES if x not in summary["withheld"])
        assert not summary["predicted"].keys() & summary["withheld"]
        if summary["training"]["recalibration"]:
            yield self.figure("live", self.last, "global", "n")

    def summary(self, **headers):
        years = self.school.api.get("/api/courses", headers=headers).json()
        return next(x for x in years if (x["course"], x["year"]) == (self.course, "2026"))

    def samples(self, name):
        return [
            sample
            for sample in self.school.samples
            if (sample.name, sample.labels.get("course")) == (f"trustcast_{name}", self.course)
        ]

    def metrics(self):
        weeks = {each.labels["view"]: int(each.value) for each in self.samples("trust_week")}
        for name, column in METRICS.items():
            for view, scope in ((x.labels["view"], x.labels["scope"]) for x in self.samples(name)):
                yield self.figure(view, weeks[view], scope, column)
        yield from (self.headcount(self.last, x.labels["class"]) for x in self.samples("learners"))
        yield from (
            self.headcount(self.last, "high_risk") for _ in self.samples("learners_at_risk")
        )

    def rows(self, columns, view):
        query = f"SELECT {columns} FROM dashboard_{view} WHERE course = %s AND year = '2026'"
        return self.school.database.execute(query, [self.course]).fetchall()

    def views(self):
        for column in ("level", "level_low", "accuracy", "precision"):
            rows = self.rows(f"view, week, scope, {column}", "trust")
            yield from (self.figure(*row[:3], column) for row in rows if row[3] is not None)
        counts = {row[:2]: row[2] for row in self.rows("week, predicted, learners", "classes")}
        for week, predicted in self.predicted.items():
            # A class that had no row would be known to be empty.
            yield from (
                self.headcount(week, x) for x in CLASSES if counts.get((week, x), 0) is not None
            )
            bands = [n for of, n in self.rows("week, learners", "predictions") if of == week]
            assert small_remainder(predicted.total(), bands) == []

    def marked(self, page):
        for (view, week, scope, column), _ in marked_figures(page):
            yield self.figure(view, week, scope, column)

    def pages(self):
        pages = [
            (
                self.last,
                self.school.home.partition(f">{self.course} 2026<")[2].partition("</tr>")[0],
            )
        ]
        pages += [
            (week, self.school.manager.get(f"/courses/{self.course}/2026?week={week}").text)
            for week in self.predicted
        ]
        for week, page in pages:
            yield from self.marked(page)
            yield from (self.headcount(week, x) for x in re.findall(r'headcount="(\w+)"', page))

    def report(self):
        response = self.school.manager.get(year_link((self.course, "2026"), "report"))
        assert response.status_code == 200
        page = response.text
        yield from self.marked(page)

        def best(week, scope, column):
            view = "realised" if self.closed else "live" if week == self.last else "revised"
            return self.figure(view, week, scope, column)

        body = re.sub(r"<script.*?</script>", "", page, flags=re.S)
        assert not re.search(r"\bnan\b", body, re.I)
        for title, chart in re.findall(r'aria-label="([^"]*)"><script[^>]*>(.*?)</script>', page):
            for trace in json.loads(chart)["data"]:
                weeks = [x for x, y in zip(trace["x"], trace["y"], strict=True) if y is not None]
                for scope, column in _drawn(html.unescape(title), trace.get("name", "")):
                    yield from (best(int(week), scope, column) for week in weeks)
        week = re.search(r"<h3>In week (\d+)</h3>(.*?)</table>", body, re.S)
        for scope in CLASSES if week else ():
            if re.search(rf"{scope.replace('_', ' ')}</th>\s*<td[^>]*>\d", week[2], re.I):
                yield best(int(week[1]), scope, "n")
        if "learners who ended at high risk had been" in body or "were ever flagged" in body:
            shown = {x for x in self.api() if x[0] == "realised" and x[3:] == ("high_risk", "n")}
            assert shown, "The year's total gives a count that every week withholds"

    def alerts(self):
        """The API's, which the views, the pages and the e-mails repeat."""
        alerts = self.school.api.get(f"{self.path}/alerts").json()
        messages = [alert["message"] for alert in alerts]
        assert sorted(text for (text,) in self.rows("message", "alerts")) == sorted(messages)
        messages += [alert["message"] for alert in self.summary()["firing"]]
        for mail in self.school.mails:
            if f"{self.course} 2026" in mail["Subject"]:
                numbers = re.findall(
                    r"\b\d+\.\d+\b(?!\.\d)", mail.get_body(("plain",)).get_content()
                )
                assert all(x in str(messages) for x in numbers if x != "0.1")
        for alert in (*alerts, *({**each, "week": self.last} for each in self.summary()["firing"])):
            facts, week = alert["facts"], alert["week"]
            if alert["kind"] == "trust_drop" and "observed" in facts:
                judged = facts["judged_week"]
                yield "live", judged, judged, alert["scope"], "level"
                yield "revised", week, judged, alert["scope"], "level"
            elif "observed" in facts:
                if alert["kind"] == "leavers":
                    assert facts["expected"] >= 10 and not 0 < facts["observed"] < 10
                yield self.figure("live", week, "global", "n")


def _drawn(title, name):
    """The figures that a trace of a report's chart gives."""
    for scope in CLASSES:
        words = scope.replace("_", " ")
        if title.endswith(f"Learners found: {words}") and name == "Found, with margin":
            yield from ((scope, "accuracy"), (scope, "margin"), (scope, "n"))
        if name == f"Wrongly {words}":
            yield scope, "precision"
        if title.startswith("Figure 5") and name == words:
            yield scope, "level"
    if title.endswith("flagged so far") and name == "The model":
        yield from (("high_risk", "accuracy"), ("high_risk", "precision"))
    if name.startswith("Right"):
        yield "overall", "accuracy"
    if name == "Trust index":
        yield "global", "level"


WAYS = (Year.api, Year.metrics, Year.views, Year.pages, Year.report, Year.alerts)


@pytest.fixture(scope="module")
def years(school):
    return {course: Year(school, course) for course in COURSES}


@pytest.fixture(scope="module")
def shown(years):
    return {
        course: {way.__name__: set(way(year)) for way in WAYS} for course, year in years.items()
    }


@pytest.mark.parametrize("course", COURSES)
def test_no_small_number_is_shown_or_can_be_worked_out(years, shown, course):
    year, tables, headcounts = years[course], defaultdict(dict), defaultdict(dict)
    for view, as_of_week, week, scope, column in set().union(*shown[course].values()):
        predicted = year.predicted[week]
        assert predicted.total() >= 10, (week, scope, column)
        if column == "learners":
            headcounts[week][scope] = predicted[scope]
            continue
        row = year.full[view, as_of_week, week, scope]
        described = predicted[scope] if column == "precision" else row["n"]
        assert round(described, 6) >= 10 or described == 0, (view, week, scope, column)
        if row[column] is not None:
            tables[view, as_of_week, week][scope, column] = row[column]
    for (view, as_of_week, week), figures in tables.items():
        total = year.predicted[week].total()
        assert small_counts(CLASSES, total, headcounts[week], figures) == {}, (view, week)
        sizes = [year.full[view, as_of_week, week, scope]["n"] for scope in CLASSES]
        if any(0 < size < 9.999 for size in sizes):
            assert ("global", "level") not in figures


def test_each_way_out_shows_some_figures_and_the_courses_have_small_ones_to_withhold(
    school, years, shown
):
    for way in WAYS:
        assert any(each[way.__name__] for each in shown.values()), way.__name__
    for way in ("api", "metrics", "views", "pages", "report"):
        columns = {figure[-1] for each in shown.values() for figure in each[way]}
        assert columns >= {"level", "accuracy", "precision"}, way
    assert school.mails
    for view in ("live", "revised", "realised"):
        sizes = Counter(
            (course, *figure[:3])
            for course, each in shown.items()
            for figure in each["api"]
            if figure[0] == view and figure[3] in CLASSES and figure[4] == "accuracy"
        )
        assert 1 in sizes.values(), f"No {view} week shows one class and withholds two"


def risks_shown(year):
    """What each way out shows of the risks, as (view, week, scope, column), its run and its value.

    The run is None where the latest is meant.
    """
    for row in year.school.api.get(f"{year.path}/risks").json():
        assert row["n"] is not None or (row["n_low"], row["n_high"]) == (None, None)
        for column in ("n", "level", "accuracy", "precision", "margin"):
            key = row["view"], row["week"], row["scope"], column
            yield "api", key, row["as_of_week"], row[column]
    for column, name in {"n": "learners", "level": "level", "precision": "precision"}.items():
        for *key, value in year.rows(f"view, week, scope, {name}", "risks"):
            yield "views", (*key, column), None, value
        weeks = {(x.labels["view"], x.labels["scope"]): x.value for x in year.samples("risk_week")}
        for sample in year.samples(f"risk_{name}"):
            view, scope = sample.labels["view"], sample.labels["scope"]
            yield "metrics", (view, weeks[view, scope], scope, column), None, sample.value


def test_no_way_out_shows_a_risk_of_a_few_learners_or_of_all_but_a_few(years):
    seen = Counter()
    for year in years.values():
        full = {}
        for row in year.school.api.get(f"{year.path}/risks", headers=EXEMPT).json():
            for run in (row["as_of_week"], None):
                full[row["view"], row["week"], row["scope"], run] = row
        for way, (*key, column), run, value in risks_shown(year):
            seen[way, value is None] += 1
            if value is None:
                continue
            total = year.predicted[key[1]].total()
            row = full[*key, run]
            assert row[column] == pytest.approx(value)
            parts = [row["n"]]
            if column in ("accuracy", "precision") and row["precision"]:
                parts.append(row["n"] * row["accuracy"] / row["precision"])
            sizes = np.round([total, *parts, *(total - part for part in parts)], 5)
            assert total >= 10 and ((sizes >= 10) | (sizes == 0)).all(), (way, key, column)
    assert {way for way, withheld in seen if not withheld} == {"api", "views", "metrics"}
    assert seen["api", True] and seen["views", True]


def test_of_twelve_enrolled_the_one_who_has_started_is_not_shown(years, shown):
    year = years["one-started"]
    assert (year.summary()["learners"], year.predicted[3].total()) == (12, 1)
    assert not any(shown["one-started"].values())
    assert (year.summary()["predicted"], year.summary()["withheld"]) == ({}, CLASSES)
    assert year.school.api.get(f"{year.path}/trust").json() == []
    withheld = {(x.labels["scope"], x.labels["figure"]) for x in year.samples("withheld")}
    assert withheld >= {
        (x, figure) for x in CLASSES for figure in ("learners", "level", "accuracy")
    }


def test_a_token_that_may_read_learners_is_given_the_full_figures(years):
    for year in years.values():
        summary = year.summary(**EXEMPT)
        assert (summary["predicted"], summary["withheld"]) == (year.predicted[year.last], [])
        assert summary["training"]["recalibration"]


def test_a_class_has_either_a_series_or_a_sign_that_it_is_withheld(years):
    for year in years.values():
        for figure, metric in (("learners", "learners"), ("level", "trust_level")):
            labels = [x.labels for x in year.samples(metric)]
            labels += [x.labels for x in year.samples("withheld") if x.labels["figure"] == figure]
            live = [x.get("class") or x["scope"] for x in labels if x.get("view", "live") == "live"]
            assert sorted(x for x in live if x in CLASSES) == sorted(CLASSES)


def test_that_an_alert_fires_is_never_withheld(years):
    firing = 0
    for year in years.values():
        full = {(x["kind"], x["scope"]) for x in year.summary(**EXEMPT)["firing"]}
        series = [x.labels for x in year.samples("alert_firing") if x.value]
        assert {(x["kind"], x["scope"]) for x in year.summary()["firing"]} == full
        assert {(x["kind"], x["scope"]) for x in series} == full
        firing += bool(full and year.summary()["withheld"])
    assert firing


def program_rows(school, **headers):
    """By program, view, week and scope."""
    return {
        tuple(row[key] for key in ("program", "view", "week", "scope")): row
        for name in ("school", *PROGRAMS)
        for row in school.api.get(f"/api/programs/{name}/trust", headers=headers).json()
    }


def test_no_courses_withheld_size_can_be_had_from_the_programs(school, years, shown):
    rows, full = program_rows(school), program_rows(school, **EXEMPT)
    members = {x["program"]: x["courses"] for x in school.api.get("/api/programs").json()}
    public = {course: set().union(*ways.values()) for course, ways in shown.items()}
    outcomes = Counter()
    for view, sunday in {key[1:3] for key in rows if key[3] == "overall"}:
        ago = (NOW.date() - date.fromisoformat(sunday)).days // 7
        weeks = {course: COURSES[course]["week"] - ago for course in COURSES}
        figures = {
            course: [year.figure(view, weeks[course], scope, "n") for scope in CLASSES]
            for course, year in years.items()
            if year.figure(view, weeks[course], "overall", "n")[:4] in year.full
            and year.predicted[weeks[course]].total() >= 10
        }
        sizes = np.array([[years[c].full[x[:4]]["n"] for x in figures[c]] for c in figures])
        hidden = np.array([[x not in public[c] for x in figures[c]] for c in figures])
        names = [name for name in members if (name, view, sunday, "overall") in rows]
        keys = [[(name, view, sunday, scope) for scope in CLASSES] for name in names]
        given = np.array([[rows[key]["n"] is not None for key in row] for row in keys])
        membership = np.array([[course in members[name] for course in figures] for name in names])
        # A program that also counts a course of under ten has still more unknowns.
        counted = [full[name, view, sunday, "overall"]["courses"] for name in names]
        known = membership.sum(axis=1) == counted
        if known.any():
            assert exposed_by_sums(sizes, hidden, membership[known], given[known]) == []
            outcomes.update(given[known & (membership @ hidden.any(axis=1))].ravel().tolist())
    assert outcomes[True], "No program shows a figure that one of its courses withholds"
    assert outcomes[False]


def test_a_programs_other_ways_out_show_only_what_the_api_does(school):
    rows = program_rows(school)
    assert all(row["n"] is None or not 0 < row["n"] < 9.999 for row in rows.values())
    columns = ("n", "predicted", "accuracy", "precision", "level")
    query = f"SELECT program, view, week::text, scope, {', '.join(columns)} FROM dashboard_programs"
    assert {row[:4]: row[4:] for row in school.database.execute(query)} == {
        key: tuple(row[name] for name in columns) for key, row in rows.items()
    }
    latest = [row for each in school.api.get("/api/programs").json() for row in each["trust"]]
    for metric, column in (("size", "n"), ("accuracy", "accuracy"), ("trust_level", "level")):
        assert {
            (x.labels["program"], x.labels["view"], x.labels["scope"]): x.value
            for x in school.samples
            if x.name == f"trustcast_program_{metric}"
        } == {
            (x["program"], x["view"], x["scope"]): x[column]
            for x in latest
            if x[column] is not None
        }
    live = {(x["program"], x["scope"]): x["n"] for x in latest if x["view"] == "live"}
    on_page = re.findall(r'data-program="([^"]*)"(.*?)</tr>', school.home, re.S)
    assert on_page
    for program, row in on_page:
        for scope, cell in re.findall(r'data-scope="(\w+)">(.*?)</td>', row, re.S):
            assert ("About" in cell) == (live[program, scope] is not None)


def test_no_way_out_gives_a_small_count_of_the_contacted_or_the_others(school):
    programs = {x["program"]: x["contacts"] for x in school.api.get("/api/programs").json()}
    courses = {x: school.api.get(f"/api/courses/{x}/2026/contacts").json() for x in COURSES}
    rows = [row for each in (programs | courses).values() for row in each["trust"]]
    assert {row["n"] is None for row in rows} == {True, False}
    for row in rows:
        assert not 0 < (row["learners"] or 0) < 10
        for count in {row["n"], row["expected"]} - {None}:
            assert not small_remainder(row["learners"], [round(count, 6)])
    for course, found in courses.items():
        page = school.manager.get(year_link(YearId(course, "2026"))).text
        for stratum, view, cells in re.findall(
            r'stratum="(\w+)" [\w-]+="(\w+)"(.*?)</tr', page, re.S
        ):
            own = [x for x in found["trust"] if (x["stratum"], x["view"]) == (stratum, view)]
            assert ("About" in cells) in {x["expected"] is not None for x in own}
    assert {
        (x.labels["program"], x.labels["view"], x.labels["stratum"]): x.value
        for x in school.samples
        if x.name == "trustcast_program_stratum_size"
    } == {
        (program, x["view"], x["stratum"]): x["n"]
        for program, each in programs.items()
        for x in each["trust"]
        if x["n"] is not None
    }


@pytest.mark.parametrize("course", COURSES)
def test_no_figure_of_an_outside_model_is_about_too_few_or_gives_a_size(years, course):
    year = years[course]
    shown, full = (
        year.school.api.get(f"{year.path}/model-trust", headers=h).json() for h in ({}, EXEMPT)
    )
    assert bool(full) == ("own_model" in COURSES[course])
    visible, served = set(), set(year.api())
    for row, whole in zip(shown, full, strict=True):
        assert (row["n"], row["margin"]) == (None, None)
        for column in ("level", "accuracy"):
            if row[column] is not None:
                assert round(whole["n"], 6) >= 10, row
                visible.add((row["model"], row["view"], row["week"], row["scope"], column))
                if row["model"] == "projection":  # it is also served, so both must withhold
                    assert (*(row[key] for key in KEYS), column) in served
    for metric, column in (("model_trust_level", "level"), ("model_accuracy", "accuracy")):
        for labels in (sample.labels for sample in year.samples(metric)):
            assert (labels["model"], labels["view"], year.last, labels["scope"], column) in visible
    assert not year.samples("model_agreement") or year.predicted[year.last].total() >= 10
