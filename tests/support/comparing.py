"""Checks that two stores, or a store and a replay, hold the same."""

import hashlib
from dataclasses import fields

import numpy as np
import pandas as pd
import sqlalchemy as sa

from trustcast.course.options import CourseOptions
from trustcast.store import tables
from trustcast.store.events import blocks, loading
from trustcast.store.runs import results


def assert_same_snapshot(one, other):
    for field in fields(one):
        np.testing.assert_equal(getattr(one, field.name), getattr(other, field.name), field.name)


def assert_same_rows(one, other, columns):
    one, other = (frame[list(columns)].reset_index(drop=True) for frame in (one, other))
    pd.testing.assert_frame_equal(one, other, check_dtype=False, check_categorical=False, atol=1e-9)


def assert_same_weeks(ours, theirs):
    """`theirs` may lack the columns that only the service adds."""
    assert [week.week for week in ours] == [week.week for week in theirs]
    for one, other in zip(ours, theirs, strict=True):
        assert_same_rows(one.predictions, other.predictions, other.predictions.columns)
        assert_same_trust(one.trust, other.trust)
        assert_same_trust(one.risks, other.risks)
        assert_same_trust(one.model_trust, other.model_trust)
        assert one.models.keys() == other.models.keys()
        for model, run in one.models.items():
            assert run.predicted == other.models[model].predicted
            assert [a.message for a in run.alerts] == [
                a.message for a in other.models[model].alerts
            ]
        assert [alert.message for alert in one.alerts] == [alert.message for alert in other.alerts]


def assert_same_trust(one, other):
    order = [name for name in ("model", "view", "week", "scope") if name in other]
    assert_same_rows(one.sort_values(order), other.sort_values(order), other.columns)


def assert_same_store(ours, theirs):
    """The same events once each, the same state, and the same published weeks."""
    with ours.read() as one, theirs.read() as other:
        assert _events(one) == _events(other)
        years = [loading.StoredYears(db, lambda _: CourseOptions()) for db in (one, other)]
        for name in years[1]:
            assert_same_snapshot(years[0][name].final(), years[1][name].final())
            assert_same_weeks(results.weeks(one, name), results.weeks(other, name))


def _events(db):
    held = db.execute(sa.select(tables.blocks))
    keys = np.concatenate([blocks.keys_of(b.key_bytes)[blocks.active_rows(b)] for b in held])
    stored = db.scalar(sa.select(tables.counters.c.total).where(tables.counters.c.name == "stored"))
    return stored, hashlib.sha256(np.sort(keys)).hexdigest()
