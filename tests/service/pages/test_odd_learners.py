"""Every number and claim on the pages of odd learners, against a plain reading of their events."""

import re
from datetime import date, datetime, timedelta
from fractions import Fraction
from random import Random

import pytest

from tests.support.facts_course import START, TODAY, Course, at, section, table_rows, text

KINDS = ("steady", "late", "future", "absent", "returned", "unmarked", "excused", "done", "patchy")
BOUNDS = {2: [10], 3: [12, 8], 4: [15, 11, 7], 5: [16, 13, 10, 6]}


def add_learner(course, rng, learner, kind, dues, feeds):
    start = {"late": rng.randint(10, 30), "future": TODAY + 5}.get(kind, 0)
    course.add("enrolment", learner=learner, start=str(START + timedelta(days=start)))
    if kind == "returned":
        course.add("withdrawal", 12, learner=learner)
        course.add("enrolment", 20, learner=learner)
    if kind in ("absent", "future"):
        return
    for _ in range(rng.choice([0, 1, 8, 60]) * ("clicks" in feeds)):
        course.add("activity", rng.uniform(start, TODAY), learner=learner)
    for test, due in dues.items():
        day = min(due + rng.uniform(-3, 2), TODAY - 1)
        if kind != "done" and (not start <= due <= TODAY or rng.random() < 0.2):
            continue
        work = {"learner": learner, "assessment": test}
        if kind == "excused" and rng.random() < 0.5:
            course.add("mark", day, excused=True, **work)
            continue
        if "submissions" in feeds:
            course.add("submission", day, **work)
        for again in range({"unmarked": 0, "patchy": rng.randint(0, 2)}.get(kind, 1)):
            marked = min(day + 3, TODAY - 0.5) + again / 10
            course.add("mark", marked, score=rng.randint(0, 40), out_of=40, **work)


class Reading:
    """One learner's events, read with the standard library alone."""

    def __init__(self, events, learner, now, bounds):
        def of(kind, **match):
            found = (e for e in events if e["type"] == kind and match.items() <= e.items())
            return sorted(found, key=self.time)

        self.today, self.bounds = now.date(), bounds
        self.start = date.fromisoformat(of("enrolment", learner=learner)[0]["start"])
        self.has_clicks, self.has_submissions = bool(of("activity")), bool(of("submission"))
        self.visits = sorted({self.time(e).date() for e in of("activity", learner=learner)})
        self.all_marks = of("mark", learner=learner)
        self.work, self.late = [], []
        for test in sorted(of("assessment"), key=lambda test: test["due"]):
            own, due = {"learner": learner, "assessment": test["assessment"]}, test["due"]
            self.read_work(
                test, date.fromisoformat(due), of("mark", **own), of("submission", **own)
            )
        self.total = sum(weight for _, _, weight, _ in self.work)
        marked = [(weight, x) for _, _, weight, x in self.work if not isinstance(x, str)]
        self.earned = Fraction(sum(weight * x for weight, x in marked), self.total)
        self.open = 1 - Fraction(sum(weight for weight, _ in marked), self.total)
        self.average = self.earned / (1 - self.open) if marked else None
        self.handed_in = len(marked) + self.count("Waiting for its mark")

    @staticmethod
    def time(event):
        return datetime.fromisoformat(event["time"])

    def read_work(self, test, due, marks, submissions):
        weight = test["weight"]
        if marks and marks[-1].get("excused"):
            weight, state = 0, "Excused"
        elif marks:
            state = Fraction(marks[-1]["score"], 2)
        elif submissions:
            state = "Waiting for its mark"
        elif due < self.start:
            state = "Due before they joined"
        elif due < self.today:
            state = "Overdue" if self.has_submissions else "No mark yet"
        else:
            state = "Due today" if due == self.today else "To come"
        self.work.append((test["assessment"], due, weight, state))
        if submissions:
            self.late.append(self.time(submissions[0]).date() > due)

    def count(self, state):
        return sum(each == state for *_, each in self.work)

    def place(self, grade):
        return sum(grade < bound for bound in self.bounds)

    def needed(self, bound):
        tenths = (n for n in range(201) if self.earned + self.open * Fraction(n, 10) >= bound)
        if (lowest := next(tenths, None)) is None:
            return "More than the remaining work can give"
        return f"{lowest / 10:.1f}" if lowest else "Already reached"

    def shows(self, shown, grade):
        """Within a tenth, and in the same class."""
        near = abs(Fraction(shown) - grade) < Fraction(1, 10)
        return near and self.place(Fraction(shown)) == self.place(grade)

    def check(self, label, fact):
        """A fact that stands beside a topic, wherever it is printed."""
        numbers, recent = list(map(int, re.findall(r"\d+", fact))), timedelta(days=28)
        if label == "marks so far" and self.average is not None:
            assert self.shows(re.fullmatch(r"(\S+) out of 20 on average", fact)[1], self.average)
        elif label == "marks so far":
            assert fact == ("waiting for marks" if self.handed_in else "no marks yet")
        elif label == "work handed in":
            self.check_work(fact)
        elif label == "timing of work":
            assert self.has_submissions
            late = f"{sum(self.late)} of {len(self.late)} late"
            none = "none handed in late" if self.late else "nothing handed in"
            assert fact == (late if any(self.late) else none)
        elif not self.visits:
            assert fact == ("never visited" if self.has_clicks else "no activity data")
        elif label == "activity in recent weeks":
            days = sum(self.today - day < recent for day in self.visits)
            assert fact == f"active on {days or 'none'} of the last 28 days"
        elif label == "activity since the start":
            assert numbers == [len(self.visits)]
        else:
            days = (self.today - self.visits[-1]).days
            ago = {0: "today", 1: "yesterday"}.get(days, f"{days} days ago")
            assert (label, fact) == ("last visit", f"{spelt(self.visits[-1])}, {ago}")

    def check_work(self, fact):
        true = {
            "handed in": self.handed_in,
            "marked": self.handed_in,
            "overdue": self.count("Overdue"),
            "waiting for marks": self.count("Waiting for its mark"),
            "past due with no mark yet": self.count("No mark yet"),
        }
        claims = dict(claim.split(" ", 1)[::-1] for claim in re.split(", (?:and )?", fact))
        for what, number in claims.items():
            assert true[what] == (0 if number == "nothing" else int(number))
        assert "overdue" in claims or not true["overdue"]


def spelt(day):
    return f"{day.day} {day:%b %Y}"


def check_facts_card(page, truth):
    facts = dict(re.findall(r"<dt>(.*?)</dt><dd>(.*?)</dd>", section(page, "facts")))
    assert facts.pop("Started" if truth.start <= truth.today else "Starts") == spelt(truth.start)
    labels = {"Last visit": "last visit", "Work": "work handed in", "Marks": "marks so far"}
    for title, label in labels.items():
        truth.check(label, facts[title][0].lower() + facts[title][1:])
    rows = table_rows(page.replace("before you joined", "before they joined"), "work")
    for row, (title, due, weight, state) in zip(rows, truth.work, strict=True):
        assert row[:2] == [title, spelt(due)]
        assert abs(int(row[2].rstrip("%")) - 100 * weight / truth.total) <= 0.5001
        assert row[3] == (state if isinstance(state, str) else f"{float(state):.1f}")


def check_arithmetic(page, truth):
    if not truth.open:
        assert truth.shows(
            re.search(r"(?i)final grade:? (\S+) out of 20", text(page))[1], truth.earned
        )
        assert "eading for" not in page and "What it would take" not in page
    elif "eading for" in page:
        card = text(page.partition('data-explanation="needed"')[2].partition("</figure>")[0])
        for bound in truth.bounds:
            assert f"final grade {bound} or more {truth.needed(bound)}" in card
        earned, still_open = re.search(r"So far (\S+) points .* and (\d+)%", card).groups()
        assert abs(float(earned) - truth.earned) <= 0.0501
        assert abs(int(still_open) - 100 * truth.open) <= 0.5001


def check_reasons(course, learner, truth, listed, exported):
    bars = re.findall(
        r"<li><span>([^<]*)<small>(.*?)</small>.*?<b>(.*?)</b>",
        section(course.page(learner), "why"),
        re.S,
    )
    points = {label.lower(): text(each) for label, _, each in bars}
    assert len(bars) >= 5
    for label, fact, _ in bars:
        truth.check(label.lower(), text(fact))
    named = []
    for n in (n for n in (1, 2) if exported[f"reason_{n}"]):
        label, fact = exported[f"reason_{n}"], exported[f"reason_{n}_value"]
        truth.check(label, fact)
        assert float(exported[f"reason_{n}_points"]) == float(points[label].replace("−", "-"))
        named.append(f"{points[label]} {label.capitalize()} : {fact}")
    if truth.open:
        assert listed[5] == " ".join(named) or not (named or re.search(r"\d", listed[5]))
    sentences = text(section(course.page(learner, "sentences"), "why"))
    if praised := re.search(r"What helps(?: most)? is (.*?) \((.*?)\)", sentences):
        truth.check(*praised.groups())
        assert not re.search(
            r"no marks|nothing handed|never|no activity|\d overdue|none of", praised[2]
        )
    if blamed := re.search(r"room to gain in (.*?) \((.*?)\)", sentences):
        truth.check(*blamed.groups())
        assert not re.search(r"waiting|nothing overdue|none handed in late|no activity", blamed[2])


def check_export(row, truth, newer):
    visit = str(truth.visits[-1]) if truth.visits else "never" * truth.has_clicks
    assert (row["start"], row["last_visit"]) == (str(truth.start), visit)
    assert int(row["handed_in"]) == truth.handed_in
    for column, state in (("overdue", "Overdue"), ("waiting", "Waiting for its mark")):
        assert row[column] == (str(truth.count(state)) if truth.has_submissions else "")
    for column, value in (("average_mark", truth.average), ("final_grade", truth.earned)):
        known = value is not None and (column == "average_mark" or not truth.open)
        assert abs(float(row[column]) - value) < 1e-3 if known else row[column] == ""
    assert row["newer_marks"] == (str(newer).lower() if row["predicted"] else "")


@pytest.mark.parametrize(
    ("classes", "feeds"),
    [
        (2, "clicks submissions"),
        (3, ""),
        (4, "submissions"),
        (5, "clicks"),
        (5, "clicks submissions"),
    ],
)
def test_the_pages_of_odd_learners_agree_with_their_events(
    tmp_path_factory, monkeypatch, classes, feeds
):
    rng, bounds = Random(f"{classes} {feeds}"), BOUNDS[classes]
    lower = {f"class {n}": bound for n, bound in enumerate([*bounds, 0])}
    course = Course.opened(tmp_path_factory, monkeypatch, classes=lower)
    days = sorted({*rng.sample(range(3, 80), 5), TODAY, 82})
    dues = {f"t{n}": day for n, day in enumerate(days)}
    for test, day in dues.items():
        due = str(START + timedelta(days=day))
        course.add("assessment", assessment=test, weight=rng.randint(1, 4), due=due)
    learners = {f"{kind}{n}": kind for n, kind in enumerate([*KINDS, *rng.sample(KINDS, 4)])}
    for learner, kind in learners.items():
        add_learner(course, rng, learner, kind, dues, feeds)
    course.run()
    listed, exported = course.listed(), course.exported()
    assert set(listed) == set(exported) == set(learners)

    for learner, kind in learners.items():
        truth = Reading(course.events, learner, course.now, bounds)
        newer = any(truth.time(mark) >= at(42) for mark in truth.all_marks)
        check_export(exported[learner], truth, newer)
        for page in (course.page(learner), course.own_page(learner)):
            check_facts_card(page, truth)
            check_arithmetic(page, truth)
            assert ("Newer marks are not in" in page) == bool(newer and truth.open)
        if kind == "future":
            assert listed[learner][0] == f"No prediction: starts on {spelt(truth.start)}"
        else:
            check_reasons(course, learner, truth, listed[learner], exported[learner])
