"""Contacts made in bulk, and copies of a course, for tests of the manager's figures."""

from datetime import timedelta

import sqlalchemy as sa

from trustcast.store import tables

PUBLISHED = ("years", "runs", "trust", "risk_trust", "headcounts", "alerts", "call_lists", "calls")


def contact_some(context, name, every):
    """One in `every` of a year's learners was reached on its second day."""
    with context.store.write() as db:
        start = db.scalar(sa.select(tables.years.c.starts_at).filter_by(**name._asdict()))
        listed = sa.select(tables.roster.c.learner).filter_by(**name._asdict()).order_by("learner")
        note = {"author": "t", "kind": "contacted", "text": "", "at": start + timedelta(days=1)}
        rows = [name._asdict() | note | {"learner": x} for x in db.scalars(listed).all()[::every]]
        db.execute(sa.insert(tables.notes), rows)


def copy_course(store, course, names):
    """What a course has published, under other names. It spares the time of running them."""
    with store.write() as db:
        for table in (getattr(tables, name) for name in PUBLISHED):
            kept = [column for column in table.c if column.name not in ("course", "id")]
            columns = ["course", *(column.name for column in kept)]
            rows = sa.select(sa.bindparam("copy", type_=sa.Text), *kept)
            insert = sa.insert(table).from_select(columns, rows.where(table.c.course == course))
            db.execute(insert, [{"copy": name} for name in names])
