import pytest
import sqlalchemy as sa

from trustcast.store import tables
from trustcast.store.privacy import mentions

PEOPLE = [("art", "1042", "Łukasz Żak"), ("art", "s.9", "王伟"), ("law", "l-1", "Will Long")]
PEOPLE += [("art", "p7", "Pupil 7")]


@pytest.mark.parametrize(
    ("courses", "comment", "shown"),
    [
        (["art"], "lukasz ZAK’s marks", "[…] […]’s marks"),
        (["art"], "Z\u0307ak left", "[…] left"),
        (["art"], "请联系王伟。", "请联系[…]。"),
        (["art"], "See /learners/1042, S.9 and l-1.", "See /learners/[…], […] and […]."),
        (["art"], "Ticket 10420, due 2026-11-20", "Ticket 10420, due 2026-11-20"),
        (["art"], "Ask x@home.example or +33 6 12 34 56 78.", "Ask […] or […]."),
        (["art"], "It will not be long, says Will", "It will not be long, says […]"),
        (["art"], "Pupil 7 since week 7", "[…] since week 7"),
        (None, "ask will", "ask […]"),
    ],
)
def test_a_comment_is_masked_where_it_may_name_a_learner(courses, comment, shown):
    with sa.create_engine("sqlite://").begin() as db:
        tables.roster.create(db)
        rows = [dict(zip(("course", "learner", "name"), each, strict=True)) for each in PEOPLE]
        db.execute(sa.insert(tables.roster).values(year="2026", withdrawn=False), rows)
        assert mentions.public(db, comment, courses) == shown
