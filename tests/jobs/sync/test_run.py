"""The sample Moodle, whole and as it grew, through real servers."""

import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from itertools import count

import numpy as np
import pandas as pd
import pytest
import sqlalchemy as sa

from consumers.moodle.database import drivers
from consumers.moodle.database.grants import script
from consumers.moodle.database.site import Site
from jobs.sync import activity, changes, gradebooks, run
from jobs.sync.updates import want
from tests.support.moodle_site import LOG, as_they_stood, sample
from tests.support.programs import ROOT
from tests.support.syncing import AFTERWARDS, day, differences, of, on_both
from trustcast.errors import InputError
from trustcast.store.moodle import courses, progress


@on_both
def test_a_role_with_only_the_grants_gets_moodles_total_for_every_learner(
    moodle, follow, server, shared
):
    site = moodle(prefix="lms")
    with Site(site.options()) as opened:
        sql = "\n".join(line for line in script(opened).splitlines() if line[:2] != "--")
    site.run(*filter(str.strip, sql.split(";")))
    url = server.url(site.url.rpartition("/")[2], "trustcast", "CHANGE-ME")
    follower = follow(site)
    result = follower.sync(database_url=url)

    assert not result.problems and not result.notes
    assert sum(each.state.totals.compared for each in result.courses.values()) == 883
    assert not any(each.state.totals.mismatches for each in result.courses.values())
    for name, own in pd.read_csv(shared / "moodle/totals.csv").groupby("shortname"):
        year = follower.year(*name.split("-"))
        final = year.final()
        ours = pd.Series(final.average, final.learners)[own.idnumber.astype(str)]
        theirs = own.percent_missing_as_zero.fillna(own.percent).fillna(0)
        assert np.allclose(ours, theirs, atol=0.005), name
        left = pd.Series(final.left, final.learners)[own.idnumber.astype(str)].notna()
        assert list(left) == list(own.status == "suspended")
        assert year.calendar.timezone == "Europe/London"
    years = [follower.year("AAA", name).final() for name in ("2013J", "2014J")]
    assert [(len(y.learners), np.isfinite(y.left).sum()) for y in years] == [(383, 60), (365, 66)]
    assert sum(each.activity.sum() for each in years) == 350_298
    waits = np.concatenate([(each.marked - each.handed_in).ravel() for each in years])
    assert np.nanmax(np.abs(waits - 14)) < 1

    with Site(site.options(database_url=url)) as restricted:
        for column, table in (("password", "user"), ("value", "config"), ("ip", LOG)):
            with pytest.raises(drivers.MoodleUnavailableError, match="denied"):
                restricted.rows(f"SELECT {column} FROM {{{table}}}")
    with Site(site.options()) as owner, pytest.raises(OSError, match=r"(?i)read.only"):
        owner.rows("DELETE FROM {course}")


def test_what_happened_to_each_learner_is_dated_as_it_happened(moodle, follow):
    follower = follow(moodle("NATURAL", "NESTED", "MIXED", "QUIZ"))
    follower.sync()
    natural, nested, mixed, quiz = map(follower.year, ("NATURAL", "NESTED", "MIXED", "QUIZ"))

    deleted = natural.final()
    assert int(of(deleted, 9000004, "left")) == 60
    assert sorted(filter(np.isfinite, of(deleted, 9000004, "mark"))) == [8.5 / 20, 24.5 / 50]
    assert pd.isna(natural.roster().email["9000004"])
    assert natural.course.pass_mark == 50
    assert [int(of(nested.final(), each, "left")) for each in (9000054, 9000055)] == [50, 50]
    assert np.isfinite(of(nested.final(), 9000055, "mark")).any()

    project = list(mixed.final().titles).index("Project")
    assert of(mixed.as_of(108), 9000153, "mark")[project] == 0.5
    assert of(mixed.final(), 9000153, "mark")[project] == 0.88
    hidden = list(mixed.final().titles).index("Moderated test")
    assert np.isnan(mixed.as_of_week(16).mark[:, hidden]).all()

    final, groups = quiz.final(), quiz.roster().group
    essay, report = (list(final.titles).index(each) for each in ("Essay", "Report"))
    assert np.isnan(of(final, 9000178, "handed_in")[essay])
    assert of(final, 9000176, "due")[essay] > of(final, 9000177, "due")[essay]
    evening = (groups == "Evening").to_numpy()
    assert final.due[evening, report].min() > final.due[~evening, report].max()
    marks = {of(quiz.as_of(each), 9000180, "mark")[essay] * 40 for each in range(1, 112)}
    assert {each for each in marks if each > 0} == {18, 37}


@pytest.mark.parametrize(
    ("server", "weeks", "history"),
    [("postgres", 1, True), ("mariadb", 5, False)],
    indirect=["server"],
)
def test_syncing_as_the_tables_grow_ends_equal_to_one_sync_at_the_end(
    moodle, follow, shared, weeks, history
):
    tables = sample(shared, "NATURAL", "NESTED", "MIXED", "QUIZ")
    unkept = {} if history else {"grade_grades_history": []}
    site = moodle(tables=as_they_stood(tables, day(-21)) | unkept)
    weekly = follow(site)
    for time in range(day(-21), day(112), day(7 * weeks) - day(0)):
        site.load(as_they_stood(tables, time) | unkept)
        assert not weekly.sync(time).problems
    assert weekly.clicks("QUIZ") and np.isfinite(weekly.year("QUIZ").final().mark).any()
    site.load(tables | unkept)
    once = follow(site)
    for each in (weekly, once):
        assert not any(c.state.totals.mismatches for c in each.sync().courses.values())
    assert differences(weekly.contents(), once.contents()) == []
    assert np.isfinite(of(once.year("NATURAL").final(), 9000004, "mark")).sum() == 2


@on_both
def test_rows_that_commit_after_later_ones_are_not_missed(moodle, follow, shared):
    tables = sample(shared, "SIMPLE")
    log = tables[LOG].assign(id=range(1, len(tables[LOG]) + 1))
    late = log[(log.crud == "r") & (log.id % 97 == 0)]
    site = moodle(tables=tables | {LOG: log.drop(late.index)})
    follower = follow(site)
    follower.sync()
    before = follower.clicks("SIMPLE")
    site.insert(LOG, late[::2])
    assert follower.sync().stored == len(late[::2])

    with site.connect() as slow, slow.cursor() as cursor:
        cursor.execute("BEGIN")
        cursor.execute(
            f"INSERT INTO mdl_{LOG} (id, crud, edulevel, anonymous, courseid, userid, timecreated) "
            f"VALUES ({len(log) + 1}, 'r', 2, 0, 7, 792, {day(3)})"
        )
        site.view(7, 793, day(4), id=len(log) + 2)
        assert follower.sync().stored == 1
        cursor.execute("COMMIT")
    site.insert(LOG, late[1::2])
    follower.sync()
    assert follower.clicks("SIMPLE") == before + len(late) + 2


def test_with_nothing_new_no_course_and_no_log_row_is_read(moodle, follow, monkeypatch):
    site = moodle("SIMPLE", "NESTED", "QUIZ")
    follower = follow(site)
    follower.sync()
    monkeypatch.setattr(changes, "IN_TURN", 1)
    with monkeypatch.context() as patched:
        patched.delattr(Site, "table")
        assert not follower.sync().read

    site.view(7, 792, day(100))
    result = follower.sync()
    assert (result.stored, result.read) == (1, set())
    site.run("UPDATE mdl_grade_items SET itemname = 'Renamed' WHERE id IN (27, 33, 56)")
    assert [len(follower.sync(AFTERWARDS + each).read) for each in range(1, 5)] == [1, 1, 1, 0]


class Killed(BaseException):
    pass


def test_stopped_before_any_one_commit_it_loses_and_doubles_nothing(
    moodle, follow, shared, monkeypatch
):
    monkeypatch.setattr(gradebooks, "MAX_COURSES", 1)
    monkeypatch.setattr(activity, "PART", 8192)
    tables = sample(shared, "NATURAL", "NESTED")
    site = moodle(tables=tables)
    follower, once = follow(site), follow(site)
    once.sync()
    for time, then in ((day(40), as_they_stood(tables, day(40))), (AFTERWARDS, tables)):
        site.load(then)
        for allowed in count():
            commits = count()

            def kill(db, allowed=allowed, commits=commits):
                if next(commits) == allowed:
                    db.connection.rollback()
                    raise Killed

            sa.event.listen(follower.store.engine, "commit", kill)
            try:
                follower.sync(time)
                break
            except Killed:
                pass
            finally:
                sa.event.remove(follower.store.engine, "commit", kill)
        assert allowed > 3
    assert differences(follower.contents(), once.contents()) == []


def test_two_at_once_take_turns(moodle, follow, database_url):
    site = moodle("NESTED")
    followers, once = [follow(site, database_url) for _ in range(2)], follow(site)
    options = site.options()
    with ThreadPoolExecutor(2) as pool:
        results = list(pool.map(lambda each: run.sync(each.writer, options), followers))
    assert sorted(each.stored for each in results) == [0, once.sync().stored]
    assert differences(followers[0].contents(), once.contents()) == []


def test_a_second_total_of_a_course_changes_nothing(moodle, follow):
    site = moodle("SIMPLE")
    before = follow(site)
    before.sync()
    site.run("INSERT INTO mdl_grade_items SELECT 999, " + ", ".join(
        name for (name,) in site.run(
            "SELECT column_name FROM information_schema.columns WHERE table_name = "
            "'mdl_grade_items' AND column_name <> 'id' ORDER BY ordinal_position"
        )) + " FROM mdl_grade_items WHERE id = 32")  # fmt: skip
    after = follow(site)
    assert not after.sync().problems
    assert differences(before.contents(), after.contents()) == []


def test_a_course_that_cannot_be_read_stops_no_other_and_is_read_once_mended(moodle, follow):
    def fail_on_one(updates, reader):
        if any(each.match.course.short_name == "SIMPLE" for each in updates):
            raise ValueError("no damage is known that still does this")
        want(updates, reader)

    site = moodle("SIMPLE", "NESTED", "QUIZ")
    follower = follow(site)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("jobs.sync.gradebooks.want", fail_on_one)
        result = follower.sync()
    assert [each.state.short_name for each in result.problems] == ["SIMPLE"]
    assert follower.names() == {"NESTED 2024", "QUIZ 2024"}
    with follower.store.read() as db:
        assert progress.status(db).error is None
        assert [bool(each.checked_at) for each in courses.every(db)] == [True, False, True]

    assert not follower.sync().problems
    once = follow(site)
    once.sync()
    assert differences(follower.contents(), once.contents()) == []


@on_both
def test_a_failure_is_recorded_and_shows_no_password(moodle, follow, server):
    site = moodle("SIMPLE")
    follower = follow(site)
    follower.sync(day(1))
    wrong = site.url.replace(server.password, "not-the-p@ss/word")
    with pytest.raises(OSError, match="Cannot read Moodle at") as failure:
        follower.sync(day(2), database_url=wrong)
    with follower.store.read() as db:
        status = progress.status(db)
    assert (status.succeeded_at.timestamp(), status.attempted_at.timestamp()) == (day(1), day(2))
    assert status.error == str(failure.value) and "word" not in status.error.replace("password", "")

    site.run("CREATE TABLE old_grade_grades (id int)")
    with pytest.raises(InputError, match=r"Set moodle\.prefix.*'mdl_', 'old_'"):
        follower.sync()
    site.run("DROP TABLE mdl_quiz", "DROP TABLE mdl_grade_grades_history")
    assert not follower.sync(prefix="mdl_").problems
    site.run("DROP TABLE mdl_enrol")
    with pytest.raises(InputError, match="mdl_enrol is missing"):
        follower.sync(prefix="mdl_")


def test_one_setting_and_two_commands_give_a_report(moodle, tmp_path):
    site = moodle("DROPLOW", "SIMPLE")
    site.run("UPDATE mdl_course SET shortname = 'DROPLOW-2024B' WHERE shortname = 'SIMPLE'")
    (secret := tmp_path / "url").write_text(site.url.replace("postgresql", "postgres"))
    variables = {"TRUSTCAST_MOODLE__DATABASE_URL_FILE": str(secret), "PYTHONPATH": str(ROOT)}

    def trustcast(*words):
        command = [sys.executable, "-c", "from service.cli import main; main()", *words]
        return subprocess.check_output(command, cwd=tmp_path, env=os.environ | variables, text=True)

    shown = trustcast("sync", "--dry-run").splitlines()[2].split()
    assert shown == ["8", "DROPLOW", "DROPLOW", "2024", "2024-09-02", "16", "25"]
    assert [each.name for each in tmp_path.iterdir()] == ["url"]
    assert "50 of 50 totals equal Moodle's" in trustcast("sync")
    trustcast("replay", "--all")
    rows = pd.concat(map(pd.read_csv, (tmp_path / "replay").rglob("predictions.csv")))
    grades = rows.astype({"year": str}).groupby(["course", "year", "learner"]).actual_grade.first()
    counts = grades.groupby(["course", "year"]).count().to_dict()
    assert counts == {("DROPLOW", "2024"): 25, ("DROPLOW", "2024B"): 25}
