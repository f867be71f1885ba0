import pytest

from trustcast.errors import InputError
from trustcast.store.auth import sources, users
from trustcast.store.auth.users import Grant, User

ADA, BOB = "ada@school.example", "bob@school.example"
ART, MATHS = Grant("art", "2026"), Grant("maths", "2026", "A")


def staff(db):
    return {user.email: (user.role, user.grants) for user in users.listed(db)}


def test_a_source_takes_back_its_own_grants_and_users_and_nobody_elses(store):
    with store.write() as db:
        users.add(db, User(ADA, None, "manager", (ART,)))
        changes = sources.replace_grants(db, "sync", {ADA: [ART, MATHS], BOB: [ART]})
        assert changes == ([(ADA, ART), (ADA, MATHS), (BOB, ART)], [])
        assert staff(db) == {ADA: ("manager", (ART, MATHS)), BOB: ("teacher", (ART,))}
        assert sources.replace_grants(db, "other", {}) == ([], [])
        assert sources.replace_grants(db, "sync", {}, only=BOB) == ([], [(BOB, ART)])
        assert staff(db) == {ADA: ("manager", (ART, MATHS))}
        with pytest.raises(InputError, match="from sync"):
            users.take_back(db, ADA, [MATHS])
        sources.replace_grants(db, "sync", {})
        assert staff(db) == {ADA: ("manager", (ART,))}


def test_a_source_widens_a_role_and_never_narrows_one_given_by_hand(store):
    with store.write() as db:
        users.add(db, User(ADA, None, "manager"))
        for given, then in [("administrator",) * 2, ("teacher", "manager"), (None, "manager")]:
            sources.replace_role(db, ADA, None, given)
            assert staff(db) == {ADA: (then, ())}
        sources.replace_role(db, BOB, "Bob", "manager")
        assert staff(db)[BOB] == ("manager", ())
        sources.replace_role(db, BOB, "Bob", None)
        assert BOB not in staff(db)


def test_no_source_brings_back_a_removed_user_until_they_are_added_by_hand(store):
    with store.write() as db:
        sources.replace_grants(db, "sync", {ADA: [ART]})
        users.remove(db, ADA)
        assert sources.replace_grants(db, "sync", {ADA: [ART]}) == ([], [])
        sources.replace_role(db, ADA, None, "manager")
        assert staff(db) == {}
        users.add(db, User(ADA, None, "teacher"))
        sources.replace_grants(db, "sync", {ADA: [ART]})
        assert staff(db) == {ADA: ("teacher", (ART,))}
