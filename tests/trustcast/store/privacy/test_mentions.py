import pytest
import sqlalchemy as sa

from trustcast.store import tables
from trustcast.store.privacy import mentions
from trustcast.store.privacy.names import Known, Names

PEOPLE = [("art", "1042", "Łukasz Żak"), ("art", "s.9", "王伟"), ("law", "l-1", "Will Long")]
PEOPLE += [("art", "p7", "Pupil 7"), ("art", "9000001", "Kemi Walsh"), ("art", "m", "Mark Moodie")]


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
        (["art"], "s9000001, id9000001, kwalsh3", "s[…], id[…], […]"),
        (["art"], "Kemmi Walsch, KWalsh, kemiwalsh, Walshes", "[…] […], […], […], […]"),
        (["art"], "We rang Luka, and then Bobby Walsh", "We rang […], and then […] […]"),
        (["art"], "Ring 020-7946-0958 or (555) 010-9999", "Ring […] or […]"),
        (["art"], "Marks from Moodle by 2026-11-20 12:00", "Marks from Moodle by 2026-11-20 12:00"),
        (["law"], "Ask Walsch, or Walsh", "Ask Walsch, or […]"),
        (None, "ask will", "ask […]"),
    ],
)
def test_a_comment_is_masked_where_it_may_name_a_learner(courses, comment, shown):
    with sa.create_engine("sqlite://").begin() as db:
        tables.roster.create(db)
        rows = [dict(zip(("course", "learner", "name"), each, strict=True)) for each in PEOPLE]
        db.execute(sa.insert(tables.roster).values(year="2026", withdrawn=False), rows)
        db.execute(sa.update(tables.roster).filter_by(learner="9000001").values(email="kwalsh3@x"))
        assert mentions.screen(db, comment, courses).public == shown


def test_a_whole_name_means_one_learner_and_a_first_name_all_who_have_it():
    names = Names([Known("1", "Kemi Walsh"), Known("2", "Kemi Cole"), Known("3", "Bo Walsh")])
    assert names.learners("Ask Kemi Wlash") == {"1"}
    assert names.learners("Ask Kemi") == {"1", "2"}
