import random
import zipfile

import numpy as np
import pandas as pd
import pytest

from tests.support.events import event, year_of
from tests.support.gradebooks import Reference, id_of, random_scheme, random_scores
from trustcast import limits
from trustcast.course.scheme import Scheme

MOODLE = {0: "mean", 10: "weighted_mean", 11: "simple_weighted_mean", 13: "natural"}


def as_arrays(scheme, nodes, learners):
    out_of = {id_of(node): node.get("out_of", 100) for node in nodes}
    ids = scheme.assessments + scheme.categories
    excused = np.array([[each.get(name) == "excused" for name in ids] for each in learners])
    numbers = [{k: v for k, v in each.items() if v != "excused"} for each in learners]
    marks = [[float(each.get(name, np.nan)) / out_of[name] for name in ids] for each in numbers]
    return np.array(marks), excused


def test_random_gradebooks_come_to_the_totals_of_a_plain_reference():
    for seed in range(300):
        rng = random.Random(seed)
        categories, items = random_scheme(rng)
        learners = [random_scores(rng, categories, items) for _ in range(8)]
        scheme = Scheme.of(categories + items)
        marks, excused = as_arrays(scheme, categories + items, learners)
        expected = np.array([Reference(categories, items).total(each) for each in learners], float)
        found = scheme.aggregate(scheme.fractions(marks), excused)
        assert found == pytest.approx(expected, nan_ok=True), seed


def test_random_gradebooks_come_to_the_same_totals_through_their_events():
    for seed in range(25):
        rng = random.Random(seed)
        categories, items = random_scheme(rng)
        learners = [random_scores(rng, categories, items) for _ in range(6)]
        events = [event("course", start="2026-09-07", weeks=10)]
        events += [event("category", **each) for each in categories]
        events += [event("assessment", **each) for each in items]
        for learner, scores in zip("abcdef", learners, strict=True):
            events.append(event("enrolment", learner=learner))
            for node in filter(lambda node: id_of(node) in scores, categories + items):
                score = scores[id_of(node)]
                stated = {"excused": True} if score == "excused" else {"score": float(score)}
                events.append(event("mark", 5, learner=learner, **node, **stated))
        expected = np.array([Reference(categories, items).total(each) for each in learners], float)
        assert year_of(events).final().gradebook_total == pytest.approx(expected, nan_ok=True), seed


def moodle_scheme(categories, items):
    by_id, events = categories.set_index("id"), []

    def name(number):
        return "course" if pd.isna(by_id.parent[number]) else f"c{number:.0f}"

    for item in items[items.gradetype.isin([1, 2])].itertuples():
        own = by_id.loc[item.iteminstance] if item.itemtype in ("course", "category") else None
        parent = item.categoryid if own is None else own.parent
        fields = {"out_of": item.grademax, "minimum": item.grademin}
        method = None if pd.isna(parent) else by_id.aggregation[parent]
        if method == 10 or (method == 13 and item.weightoverride):
            fields["weight"] = item.aggregationcoef if method == 10 else 100 * item.aggregationcoef2
        fields["extra_credit"] = method in (11, 13) and item.aggregationcoef > 0
        if own is None:
            events.append(fields | {"assessment": str(item.id), "category": name(parent)})
            continue
        fields |= {"aggregation": MOODLE[own.aggregation], "drop_lowest": int(own.droplow)}
        fields |= {"exclude_empty": bool(own.aggregateonlygraded)}
        fields |= {"parent": None if method is None else name(parent)}
        events.append(fields | {"category": name(item.iteminstance)})
    return Scheme.of(events)


def test_it_gives_every_total_that_a_real_moodle_gave(shared):
    with zipfile.ZipFile(shared / "moodle/tables.zip") as archive:
        courses, users, categories, items, grades = (
            pd.read_csv(archive.open(f"tables/mdl_{name}.csv"), dtype={"idnumber": str})
            for name in ("course", "user", "grade_categories", "grade_items", "grade_grades")
        )
    totals = pd.read_csv(shared / "moodle/totals.csv", dtype={"idnumber": str})
    grades["mark"] = grades.finalgrade / grades.itemid.map(items.set_index("id").grademax)
    assert len(totals) == 883
    for name, stated in totals.groupby(totals.columns[0]):
        course = courses.id[courses.shortname == name].item()
        scheme = moodle_scheme(*(each[each.courseid == course] for each in (categories, items)))
        whose = stated.idnumber.map(users.dropna(subset="idnumber").set_index("idnumber").id)
        marks, excused = (
            grades.pivot(index="userid", columns="itemid", values=field)
            .reindex(index=whose, columns=list(map(int, scheme.assessments)))
            .to_numpy(float)
            for field in ("mark", "excluded")
        )
        as_zero = stated.percent_missing_as_zero.fillna(stated.percent)
        assert not scheme.unsupported
        for rule, expected in (("gradebook", stated.percent), ("zero", as_zero)):
            found = 100 * scheme.total(marks, excused > 0, missing_work=rule)
            assert found == pytest.approx(expected.to_numpy(), abs=0.006, nan_ok=True), name


@pytest.mark.parametrize(
    ("events", "named"),
    [
        ([{"category": "c", "title": "Labs", "aggregation": "best of"}], "“Labs” is aggregated by"),
        ([{"category": "course", "formula": "=max(a, b)"}], "the course total is calculated"),
        ([{"assessment": "b", "formula": "=2*a"}], "“b” is calculated by a formula"),
        ([{"assessment": "b", "category": "c"}], "category “c”, which is not announced"),
        ([{"category": "c", "parent": "d"}, {"category": "d", "parent": "c"}], "is inside it"),
        ([{"category": "course"}, {"assessment": "b", "weight": 0}], "no assessment"),
    ],
)
def test_what_cannot_be_followed_is_named(events, named):
    (fault,) = Scheme.of(events).unsupported
    assert named in fault


@pytest.mark.parametrize("step", [1, -1])
def test_categories_that_are_nested_too_deep_are_named_and_lifted(step):
    chain = [{"category": f"c{n}", "parent": f"c{n - 1}" if n else None} for n in range(200)]
    scheme = Scheme.of([*chain[::step], {"assessment": "a", "category": "c199"}])
    above = np.arange(len(scheme.nodes))
    for _ in range(limits.NESTING + 1):
        above = np.append(scheme.parents, -1)[above]
    assert (above == -1).all() and "nested too deep" in scheme.unsupported[0]
