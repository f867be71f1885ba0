from datetime import timedelta

from trustcast.events.batch import YearId
from trustcast.store.auth import attempts, identities, launches, platform_courses, sources, users
from trustcast.store.auth.identities import Identity
from trustcast.store.auth.launches import Launch
from trustcast.store.auth.platform_courses import Registration
from trustcast.store.database import Store
from trustcast.store.restore.revocations import Revocations

ADA, BOB, HOUR = "ada@school.example", "bob@school.example", timedelta(hours=1)
ART, MATHS = YearId("art", "2026"), YearId("maths", "2026")
TOOL, IDENTITY = Registration("lms", "tool"), Identity("id", "ada")


def test_a_browser_keeps_one_persons_launches_under_a_secret_that_changes(store):
    with store.write() as db:
        secrets = [""]
        for year, role in ((ART, "instructor"), (MATHS, "instructor"), (ART, "assistant")):
            secrets.append(launches.add(db, Launch(*year, "lms", "1", role), HOUR, secrets[-1]))
        *earlier, last = (launches.of_browser(db, secret) for secret in secrets)
        assert not any(earlier)
        assert [each.role for each in last.values()] == ["assistant", "instructor"]
        other = launches.add(db, Launch(*ART, "lms", "2", "instructor"), HOUR, secrets[-1])
        assert list(launches.of_browser(db, other)) == [ART]


def test_a_restore_brings_back_no_identity_link_launch_role_or_removed_user(store, tmp_path):
    def fill(db):
        sources.replace_role(db, ADA, None, "administrator")
        users.add(db, users.User(BOB, None, "manager"))
        identities.link_user(db, IDENTITY, ADA)
        platform_courses.link(db, TOOL, "c1", ART)

    later = Store(f"sqlite:///{tmp_path}/later.db")
    with later.write() as db:
        fill(db)
        sources.replace_role(db, ADA, None, "adviser")
        users.remove(db, BOB)
        identities.unlink_user(db, ADA)
        platform_courses.unlink(db, TOOL, "c1")
        revocations = Revocations(db)
    with store.write() as db:
        fill(db)
        secret = launches.add(db, Launch(*ART, "lms", "1", "instructor"), HOUR, "")
        state = attempts.begin(db, "openid", attempts.Attempt("browser"))
        revocations.apply(db)
        sources.replace_role(db, BOB, None, "manager")
        assert [(user.email, user.role) for user in users.listed(db)] == [(ADA, "adviser")]
        assert not identities.user(db, IDENTITY) and not platform_courses.listed(db, TOOL)
        assert not launches.of_browser(db, secret) and not attempts.use_up(db, "openid", state)
