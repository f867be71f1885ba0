"""What real sites do to their courses, which the sample does not."""

import json
from datetime import UTC, date, datetime

import numpy as np
import pytest

from consumers.common.implied import enrolment_id
from jobs import retention
from jobs.weekly.scheduler import run_due
from tests.support.events import event
from tests.support.moodle_site import LOG
from tests.support.syncing import at, day, differences, of
from trustcast.course.options import CourseOptions
from trustcast.errors import InputError
from trustcast.events.batch import LoggedAccount, YearId
from trustcast.events.check import check_each
from trustcast.store import backup, notes
from trustcast.store.access_log.entries import Actor
from trustcast.store.access_log.recorder import Recorder
from trustcast.store.auth import users
from trustcast.store.auth.users import Grant
from trustcast.store.events import imports
from trustcast.store.moodle import courses, members
from trustcast.store.moodle.events import DOUBLED
from trustcast.store.privacy import consent
from trustcast.store.privacy.erasure import erase
from trustcast.store.privacy.export import export
from trustcast.store.restore.procedure import restore

SIMPLE = YearId("SIMPLE", "2024")
ANN, BEN = 792, 793  # 9000075 and 9000076, in SIMPLE


@pytest.fixture
def site(moodle):
    return moodle("SIMPLE")


@pytest.fixture
def follower(site, follow):
    return follow(site)


def as_one_sync_would_leave_it(follower, follow, **options):
    once = follow(follower.site)
    once.sync(**options)
    return differences(follower.contents(), once.contents()) == []


def enrolment(site, user, **values):
    changes = ", ".join(f"{name} = {value}" for name, value in values.items())
    site.run(f"UPDATE mdl_user_enrolments SET {changes} WHERE userid = {user}")


def left(follower, learner, course="SIMPLE"):
    return of(follower.year(course).final(), learner, "left")


def test_a_second_total_for_the_course_is_passed_over(site, follower, follow):
    follower.sync()
    site.run(
        "CREATE TEMP TABLE twin AS SELECT * FROM mdl_grade_items WHERE itemtype = 'course'",
        "UPDATE twin SET id = id + 10000",
        "INSERT INTO mdl_grade_items SELECT * FROM twin",
    )
    assert as_one_sync_would_leave_it(follower, follow)


def test_an_edited_gradebook_replaces_the_old_one(moodle, follow):
    site = moodle("NESTED")
    follower = follow(site)
    follower.sync()
    site.run(
        "UPDATE mdl_grade_items SET aggregationcoef = 50 WHERE id = 30",
        "DELETE FROM mdl_grade_items WHERE id = 27",
    )
    totals = follower.sync().courses[6].state.totals
    assert totals.mismatches > 15 and totals.largest > 1  # Moodle's stored totals are the old ones
    assert "Lab 1" not in follower.year("NESTED").final().titles
    assert as_one_sync_would_leave_it(follower, follow)
    site.run("UPDATE mdl_grade_items SET needsupdate = 1")
    assert follower.sync().courses[6].state.totals.stale


def test_a_hidden_mark_is_held_back_until_it_is_released(site, follower):
    site.run(
        f"UPDATE mdl_grade_grades SET hidden = 1 WHERE itemid = 33 AND userid = {ANN}",
        f"UPDATE mdl_grade_grades SET hidden = {day(100)} WHERE itemid = 33 AND userid = {BEN}",
        "UPDATE mdl_assign SET markingworkflow = 1 WHERE id = 25",
    )
    site.add("assign_user_flags", assignment=25, userid=ANN, workflowstate="inreview")

    def shown(learner, week):
        return np.isfinite(
            of(follower.year("SIMPLE").as_of_week(week), learner, "mark")[:2]
        ).tolist()

    assert not follower.sync().courses[7].state.totals.mismatches
    assert shown(9000075, 16) == [False, False]
    assert (shown(9000076, 14)[0], shown(9000076, 15)[0]) == (False, True)
    site.run("UPDATE mdl_grade_grades SET hidden = 0", "DELETE FROM mdl_assign_user_flags")
    follower.sync()
    assert shown(9000075, 16) == [True, True]


def test_a_hidden_category_hides_its_marks_for_as_long_as_it_or_its_total_says(moodle, follow):
    follower = follow(site := moodle("DROPLOW"))

    def homework_is_shown(*weeks):
        follower.sync()
        year = follower.year("DROPLOW")
        snapshots = map(year.as_of_week, weeks)
        return [np.isfinite(s.mark[:, s.assessments == "item38"]).any() for s in snapshots]

    site.run(f"UPDATE mdl_grade_categories SET hidden = {day(100)} WHERE id = 11")
    assert homework_is_shown(14, 15) == [False, True]
    site.run("UPDATE mdl_grade_items SET hidden = 1 WHERE id = 37")
    assert homework_is_shown(16) == [False]


def test_an_overridden_course_total_wins_until_the_override_is_lifted(site, follower):
    follower.sync()
    before = of(follower.year("SIMPLE").final(), 9000075, "average")
    own = f"WHERE itemid = 32 AND userid = {ANN}"
    site.run(f"UPDATE mdl_grade_grades SET overridden = {day(111)}, finalgrade = 93 {own}")
    assert not follower.sync().courses[7].state.totals.mismatches
    assert of(follower.year("SIMPLE").final(), 9000075, "average") == pytest.approx(93)
    site.run(f"UPDATE mdl_grade_grades SET overridden = 0, finalgrade = {before} {own}")
    follower.sync()
    assert of(follower.year("SIMPLE").final(), 9000075, "average") == before


def test_locking_the_totals_does_not_excuse_missing_work(moodle, follow):
    site = moodle("DEFAULTS")
    site.run(f"UPDATE mdl_grade_grades SET locked = {day(120)}")
    follower = follow(site)
    follower.sync()
    final = follower.year("DEFAULTS").final()
    assert (final.average < 100 * final.gradebook_total - 5).any()


def test_a_formula_that_is_taken_away_leaves_none_of_its_totals(site, follower, follow):
    site.run("UPDATE mdl_grade_items SET calculation = '=##gi33##' WHERE id = 32")
    follower.sync()
    assert np.isfinite(follower.year("SIMPLE").final().outcome).any()
    site.run("UPDATE mdl_grade_items SET calculation = NULL")
    follower.sync()
    assert as_one_sync_would_leave_it(follower, follow)


def test_a_mark_keeps_the_maximum_that_it_was_given_under(site, follower):
    follower.sync()
    before = follower.year("SIMPLE").as_of(100).mark
    site.add("grade_items_history", oldid=33, courseid=7, grademax=30, timemodified=day(105))
    site.run("UPDATE mdl_grade_items SET grademax = 30 WHERE id = 33")
    follower.sync()
    year = follower.year("SIMPLE")
    np.testing.assert_array_equal(year.as_of(100).mark, before)
    np.testing.assert_allclose(year.final().mark[:, 0], before[:, 0] / 2)


def test_a_mark_dated_before_an_empty_history_is_not_moved_by_the_next_sync(site, follower):
    site.run(
        f"UPDATE mdl_grade_grades_history SET finalgrade = NULL, timemodified = {day(140)} "
        f"WHERE userid = {ANN}",
        f"DELETE FROM mdl_{LOG} WHERE relateduserid = {ANN} AND eventname LIKE '%user_graded'",
    )
    follower.sync()
    first = follower.contents()
    assert follower.sync(breaks=[(date(2000, 1, 1), date(2000, 1, 2))]).read
    assert differences(follower.contents(), first) == []


def test_what_moodle_prunes_stays(moodle, follow):
    site = moodle("NESTED", "NATURAL", "QUIZ")
    follower = follow(site)
    follower.sync()
    before = follower.contents()
    site.run(f"DELETE FROM mdl_{LOG}", "DELETE FROM mdl_grade_grades_history")
    assert follower.sync(breaks=[(date(2000, 1, 1), date(2000, 1, 2))]).read == {4, 6, 11}
    assert differences(follower.contents(), before) == []


def test_with_no_log_an_unenrolled_learner_is_found_in_the_grade_history(moodle, follow):
    site = moodle("NESTED")
    site.run(f"DELETE FROM mdl_{LOG}")
    follower = follow(site)
    follower.sync()
    assert int(left(follower, 9000055, "NESTED")) == 50


def test_a_lifted_suspension_stays_as_an_absence(site, follower):
    enrolment(site, ANN, status=1, timemodified=day(20))
    follower.sync(day(21))
    enrolment(site, ANN, status=0, timemodified=day(30))
    follower.sync(day(31))
    final = follower.year("SIMPLE").final()
    assert np.isnan(final.left).all()
    assert [list(each) for each in final.absences] == [["9000075"], [20], [30]]


def test_a_learner_leaves_when_their_last_enrolment_ends_before_the_work_does(site, follower):
    other = site.add("enrol", courseid=7, status=0, timemodified=day(-9))
    times = {"timecreated": day(10), "timemodified": day(10), "timestart": 0, "status": 0}
    enrolment(site, ANN, status=1, timemodified=day(20))
    site.add("user_enrolments", enrolid=other, userid=ANN, timeend=day(45), **times)
    enrolment(site, BEN, timestart=day(14), timeend=day(111))
    enrolment(site, 794, status=1, timemodified=day(120))
    follower.sync()
    final = follower.year("SIMPLE").final()
    assert left(follower, 9000075) == 45 and np.isfinite(final.left).sum() == 1
    assert of(final, 9000076, "joined") == 14
    site.run(f"UPDATE mdl_enrol SET status = 1, timemodified = {day(40)} WHERE id = {other}")
    follower.sync()
    assert left(follower, 9000075) == 40


def test_a_class_that_is_unenrolled_after_its_last_work_has_not_withdrawn(site, follower):
    site.run(f"UPDATE mdl_course SET enddate = {day(365)} WHERE id = 7")
    site.run(f"UPDATE mdl_user_enrolments SET status = 1, timemodified = {day(130)}")
    enrolment(site, ANN, timemodified=day(33))
    follower.sync()
    assert list(filter(np.isfinite, follower.year("SIMPLE").final().left)) == [33]


def test_one_who_becomes_a_teacher_is_no_learner_and_one_who_loses_the_role_has_left(
    site, follower
):
    follower.sync(day(20))
    site.run(f"UPDATE mdl_role_assignments SET roleid = 4 WHERE userid = {ANN}")
    site.run(f"DELETE FROM mdl_role_assignments WHERE userid = {BEN}")
    site.log("role_unassigned", 7, day(25), objectid=5, relateduserid=BEN)
    follower.sync(day(30))
    assert "9000075" not in follower.year("SIMPLE").learners and left(follower, 9000076) == 25

    def teachers(time):
        with follower.store.read() as db:
            staff = courses.staff(db, datetime.fromtimestamp(time, UTC))[SIMPLE]
        return {each.email: each.editing for each in staff.teachers}

    assert teachers(day(30))["s9000075@school.example"] is False
    assert True in teachers(day(30)).values()
    enrolment(site, ANN, timeend=day(40))
    follower.sync(day(31))
    assert len(teachers(day(41))) == len(teachers(day(39))) - 1


def test_enrolling_again_does_not_bring_the_marks_back(moodle, follow):
    site = moodle("NESTED")
    ((user, context),) = site.run(
        f"SELECT relateduserid, contextid FROM mdl_{LOG} WHERE eventname LIKE '%enrolment_deleted'"
    )
    times = {"timecreated": day(70), "timemodified": day(70), "timestart": 0, "timeend": 0}
    ((method,),) = site.run("SELECT MIN(id) FROM mdl_enrol WHERE courseid = 6")
    site.add("user_enrolments", enrolid=method, userid=user, status=0, **times)
    site.add("role_assignments", roleid=5, contextid=context, userid=user)
    follower = follow(site)
    assert not follower.sync().courses[6].state.totals.mismatches
    year = follower.year("NESTED")
    assert np.isnan(left(follower, 9000055, "NESTED"))
    marked = [np.isfinite(of(year.as_of(each), 9000055, "mark")).any() for each in (60, 71)]
    assert marked == [True, False]


def test_only_a_learners_own_views_are_clicks_even_from_before_they_enrolled(
    site, follower, follow
):
    follower.sync()
    before = follower.clicks("SIMPLE")
    site.view(7, ANN, day(5), realuserid=3)
    site.view(7, ANN, day(5), origin="cli")
    for user in (1, 3, 911):  # the guest, a teacher and a visitor
        site.view(7, user, day(5))
    assert follower.sync().stored == 0
    ((method, context),) = site.run(
        "SELECT MIN(e.id), MIN(x.id) FROM mdl_enrol e, mdl_context x "
        "WHERE courseid = 7 AND contextlevel = 50 AND instanceid = 7"
    )
    site.add("user_enrolments", enrolid=method, userid=911, status=0, timecreated=day(6))
    site.add("role_assignments", roleid=5, contextid=context, userid=911)
    follower.sync()
    assert follower.clicks("SIMPLE") == before + 1
    assert as_one_sync_would_leave_it(follower, follow)


def test_group_work_other_activities_and_work_for_another_group(moodle, follow):
    site = moodle("DEFAULTS")
    ((idle,),) = site.run("SELECT id FROM mdl_user WHERE idnumber = '9000132'")
    team = site.add("groups", courseid=9, name="Team")
    site.add("groups_members", groupid=team, userid=idle)
    site.add(
        "assign_submission",
        assignment=33,
        userid=0,
        groupid=team,
        status="submitted",
        timemodified=day(9),
    )
    only_others = json.dumps({"op": "!&", "c": [{"type": "group", "id": team}]})
    site.run(f"UPDATE mdl_course_modules SET availability = '{only_others}' WHERE instance = 34")
    site.run(f"CREATE TABLE mdl_lesson AS SELECT 1 AS id, 9 AS course, {day(40)} AS deadline")
    ((lesson,),) = site.run("SELECT id FROM mdl_modules WHERE name = 'lesson'")
    module = site.add("course_modules", course=9, module=lesson, instance=1, visible=1)
    site.run("UPDATE mdl_grade_items SET itemmodule = 'lesson', iteminstance = 1 WHERE id = 47")
    ended = {"eventname": "\\mod_lesson\\event\\lesson_ended", "contextlevel": 70}
    site.log("", 9, day(38), userid=idle, contextinstanceid=module, **ended)
    follower = follow(site)
    assert not follower.sync().courses[9].state.totals.mismatches
    final = follower.year("DEFAULTS").final()
    np.testing.assert_array_equal(of(final, 9000132, "handed_in"), [9, np.nan, 38, np.nan])
    assert of(final, 9000132, "excused").tolist() == [False, True, False, False]
    assert final.excused.sum() == 1 and set(final.due[:, 2]) == {40}


def test_with_no_id_number_a_learner_keeps_the_id_of_their_address_or_has_moodles(site, follower):
    site.run("UPDATE mdl_user SET idnumber = '' WHERE id IN (792, 793, 794)")
    site.run("UPDATE mdl_user SET idnumber = '794' WHERE id = 795")
    about = {"course": "art", "year": "2023", "time": "2023-01-01"}
    course = about | {"id": "c", "type": "course", "start": "2023-01-02", "weeks": 4}
    ann = {"id": "e", "type": "enrolment", "learner": "ann", "email": "S9000075@school.example"}
    follower.writer.append(check_each([course, about | ann]))
    follower.summarise()
    follower.sync()
    with follower.store.read() as db:
        found = [members.learner_of(db, user) for user in (792, 793, 794, 795)]
        assert found == ["ann", "793", "moodle-794", "794"] and courses.year_of(db, 7) == SIMPLE


def test_two_with_one_id_number_are_refused_until_that_is_mended(site, follower, follow):
    site.run(f"UPDATE mdl_user SET idnumber = '9000075' WHERE id = {BEN}")
    result = follower.sync()
    assert (
        result.shared == {(ANN, BEN)}
        and "2 learners are refused" in result.courses[7].state.problem
    )
    assert len(follower.year("SIMPLE").learners) == 23
    site.run(f"UPDATE mdl_user SET idnumber = '9000076' WHERE id = {BEN}")
    assert not follower.sync().problems and as_one_sync_would_leave_it(follower, follow)

    before = follower.contents()
    site.run(f"UPDATE mdl_user SET idnumber = '9000075' WHERE id = {BEN}")
    assert follower.sync().problems and differences(follower.contents(), before) == []


def test_a_changed_id_number_renames_the_learner_everywhere(site, follow, database_url):
    follower = follow(site, database_url)
    follower.sync(day(8))
    with at(day(8)):
        run_due(follower.store, lambda _: CourseOptions(), datetime.fromtimestamp(day(8), UTC))
    with follower.store.write() as db:
        notes.add(db, SIMPLE, "9000075", "t@school.example", "contacted", "Phoned")
        before = {name: len(rows) for name, rows in export(db, "9000075")["held"].items()}
    site.run(f"UPDATE mdl_user SET idnumber = 'A-1' WHERE id = {ANN}")
    assert follower.sync().renamed == 1 and before["sheets"]
    with follower.store.read() as db:
        assert not any(export(db, "9000075")["held"].values())
        after = {name: len(rows) for name, rows in export(db, "A-1")["held"].items()}
    assert all(after[name] >= rows for name, rows in before.items())
    assert as_one_sync_would_leave_it(follower, follow)


def test_an_erased_learner_stays_erased_under_a_new_id_number_and_after_a_restore(
    site, follower, follow, tmp_path
):
    follower.sync()
    follower.summarise()
    backup.back_up(follower.store, tmp_path / "backup")
    erase(follower.writer, ["9000075"])
    site.run(f"UPDATE mdl_user SET idnumber = 'new', email = 'n@home.example' WHERE id = {ANN}")
    site.view(7, ANN, day(100))
    site.view(7, BEN, day(100))
    assert follower.sync().erased == {ANN}
    before = follower.contents()
    assert len(follower.year("SIMPLE").learners) == 24

    follower.store.engine.dispose()
    restore(follower.store.url, tmp_path / "backup")
    restored = follow(site, follower.store.url)
    assert restored.sync().stored == 1
    assert differences(restored.contents(), before) == []


def test_one_erased_from_an_exported_log_does_not_return_by_sync_nor_the_other_way(site, follower):
    def import_leaver(user, name):
        alias, old = f"moodle-{user}", {"course": "old", "year": "2020"}
        batch = check_each([event("enrolment", learner=alias, name=name, **old)])
        batch.accounts = [LoggedAccount(YearId(**old), alias, alias, name.lower())]
        return imports.run(follower.writer, [batch], "log.csv")[1]

    site.run(f"UPDATE mdl_user SET firstname = 'Ann', lastname = 'Lee' WHERE id = {ANN}")
    import_leaver(ANN, "Ann Lee")
    erase(follower.writer, [f"moodle-{ANN}"])
    assert follower.sync().erased == {ANN}
    erase(follower.writer, ["9000076"])
    assert import_leaver(BEN, "Ben Roy").stored == 0


def test_an_anonymised_year_is_not_read_again(site, follower):
    follower.sync()
    policy = retention.Policy(1, lambda _: CourseOptions(), (), lambda *_: {})
    log = Recorder(follower.store, Actor("retention", "job"))
    later = datetime.fromtimestamp(day(400), UTC)
    assert [each.obstacle for each in retention.apply(follower.store, policy, later, log)] == [None]
    before = follower.contents()
    site.view(7, ANN, day(100))
    site.run("UPDATE mdl_grade_items SET itemname = 'Renamed'")
    result = follower.sync(day(401))
    assert "keep_personal_days" in result.courses[7].state.left_out and not result.problems
    assert differences(follower.contents(), before) == []
    with follower.store.read() as db:
        assert members.learner_of(db, ANN) is None and not courses.staff(db, later)


def test_a_year_that_an_import_fills_is_refused_until_that_is_undone(site, follower, follow):
    about = {"course": "SIMPLE", "year": "2024", "time": "2024-09-03", "learner": "9000075"}
    click = check_each([about | {"id": "1", "type": "activity"}])
    result = check_each([about | {"id": "2", "type": "outcome", "result": "fail"}])
    for batch in (click, result):
        imports.run(follower.writer, [batch], "file")
    assert "would count twice" in follower.sync().courses[7].state.problem
    imports.undo(follower.writer, 1)
    assert not follower.sync().problems
    assert of(follower.year("SIMPLE").final(), 9000075, "not_pass")

    course = check_each([about | {"id": "3", "type": "course", "start": "2024-09-02", "weeks": 9}])
    with pytest.raises(InputError, match="SIMPLE 2024 is read from Moodle's database"):
        imports.run(follower.writer, [course, click], "course file")
    imports.undo(follower.writer)
    assert as_one_sync_would_leave_it(follower, follow)


def test_a_stream_cannot_double_a_followed_years_work_and_clicks(follower):
    follower.sync()
    before = follower.clicks("SIMPLE")
    about = {"course": "SIMPLE", "year": "2024", "time": "2024-09-03", "learner": "9000075"}
    sent = [
        {"type": "activity"},
        {"type": "activity", "kind": "viewed"},
        {"type": "mark", "assessment": "task-1", "score": 1, "out_of": 2},
        {"type": "enrolment", "id": enrolment_id("ann@school.example")},
        {"type": "outcome", "result": "fail"},
        {"type": "prediction", "model": "own", "probabilities": {"a": 0.5, "b": 0.5}},
        {"type": "activity", "year": "2025"},
    ]
    batch = check_each([about | {"id": str(n)} | each for n, each in enumerate(sent)])
    result = follower.writer.append(batch)
    assert (result.stored, result.refused) == (3, {DOUBLED: 4})
    assert follower.clicks("SIMPLE") == before
    follower.sync(courses={"SIMPLE": {"skip": True}})
    assert follower.writer.append(batch).stored == 4


def test_what_people_entered_moves_with_a_year_that_is_renamed(site, follow, database_url):
    follower, new = follow(site, database_url), YearId("Maths", "2024")
    follower.sync()
    follower.summarise()
    with follower.store.write() as db:
        notes.add(db, SIMPLE, "9000075", "t@school.example", "contacted", "Phoned")
        users.add(db, users.User("t@school.example", None, "teacher", (Grant(*SIMPLE),)))
        consent.give(db, SIMPLE, "9000075")
    follower.sync(courses={"SIMPLE": {"course": "Maths"}})
    with follower.store.read() as db:
        held = export(db, "9000075")["held"]
        assert [row["course"] for row in held["notes"] + held["consents"]] == ["Maths"] * 2
        assert [list(user.grants) for user in users.listed(db)] == [[Grant(*new)]]


def test_a_learner_in_two_tutors_groups_is_in_one_that_both_teach(site, follower):
    (context,), *_ = site.run("SELECT id FROM mdl_context WHERE contextlevel=50 AND instanceid=7")
    (enrol,), *_ = site.run("SELECT id FROM mdl_enrol WHERE courseid = 7 AND status = 0")
    times = dict.fromkeys(("status", "timestart", "timeend", "timecreated", "timemodified"), 0)
    for name, learners in {"Lab": [ANN], "Evening": [ANN, BEN], "Choir": []}.items():
        group = site.add("groups", courseid=7, name=name)
        account = {"firstname": name, "lastname": "Tutor", "deleted": 0, "suspended": 0}
        tutor = site.add("user", email=f"{name}@school.example", **account)
        site.add("role_assignments", roleid=4, contextid=context, userid=tutor)
        site.add("user_enrolments", enrolid=enrol, userid=tutor, **times)
        for user in (tutor, *learners):
            site.add("groups_members", groupid=group, userid=user)
    teachers = follower.sync().courses[7].state.teachers
    groups = follower.year("SIMPLE").roster().group
    seen = {t.name: set(groups.index[groups.isin(t.groups)]) for t in teachers if not t.editing}
    both = {"9000075", "9000076"}
    assert seen == {"Lab Tutor": {"9000075"}, "Evening Tutor": both, "Choir Tutor": set()}
    assert groups["9000075"] == "Lab + Evening"


def test_names_stay_when_moodle_renames_and_move_when_a_setting_does(moodle, follow):
    site = moodle("SIMPLE", "NESTED")
    site.run("UPDATE mdl_course SET shortname = 'PHYS 2024', visible = 0 WHERE id = 6")
    site.run("UPDATE mdl_course SET shortname = 'PHYS-2024' WHERE id = 7")
    follower = follow(site)
    follower.sync()
    site.run("UPDATE mdl_course SET shortname = 'Old physics' WHERE id = 6")
    follower.sync()
    assert follower.names() == {"PHYS 2024", "PHYS 2024-09"}

    clash = {"phys-2024": {"course": "PHYS", "year": "2024"}}
    assert "already Moodle's course 6" in follower.sync(courses=clash).courses[7].state.problem
    corrected = {"7": {"course": "Maths", "weeks": 20}, "6": {"course": "Art"}, "typo": {}}
    result = follower.sync(courses=corrected)
    assert follower.names() == {"Art 2024", "Maths 2024"} and "'typo'" in result.notes[0]
    assert follower.year("Maths").weeks == 20
    assert as_one_sync_would_leave_it(follower, follow, courses=corrected)


def test_categories_choose_courses_and_one_that_comes_back_catches_up(moodle, follow):
    site = moodle("SIMPLE", "NESTED")
    inner = site.add("course_categories", name="Inner", path="/2/4")
    site.run(f"UPDATE mdl_course SET category = {inner} WHERE id = 7")
    follower = follow(site)
    follower.sync(categories=["open courses"])
    assert follower.names() == {"SIMPLE 2024"}
    site.view(7, ANN, day(100))
    follower.sync(categories=[3])
    with follower.store.read() as db:
        assert set(courses.checked(db)) == {YearId("NESTED", "2024")}
    follower.sync()
    assert as_one_sync_would_leave_it(follower, follow)
    with pytest.raises(InputError, match="no category 'Arts'"):
        follower.sync(categories=["Arts"])
    with pytest.raises(InputError, match=r"moodle\.classes"):
        follower.sync(classes={"pass": 120, "fail": 0})

    before = follower.contents()
    site.run(
        "DELETE FROM mdl_course WHERE id = 7", "DELETE FROM mdl_grade_items WHERE courseid = 6"
    )
    follower.sync()
    assert differences(follower.contents(), before) == []


def test_dates_that_are_missing_or_corrected(site, follower):
    site.run("UPDATE mdl_course SET startdate = 0, enddate = 0")
    assert "no start date" in follower.sync().courses[7].state.left_out and not follower.names()
    site.run(f"UPDATE mdl_course SET startdate = {day(-364)}")
    assert "no end date" in follower.sync().courses[7].state.notes[0]
    assert follower.names() == {"SIMPLE 2023"}
    site.run(f"UPDATE mdl_course SET startdate = {day(0)}")
    follower.sync()
    final = follower.year("SIMPLE").final()
    assert follower.names() == {"SIMPLE 2024"}
    assert final.course.calendar.weeks == np.ceil(final.due.max() / 7)


def test_a_course_that_is_reset_and_used_again_keeps_its_past_year(site, follower):
    follower.sync()
    before = follower.contents()
    site.run("DELETE FROM mdl_grade_grades", "DELETE FROM mdl_assign_submission")
    site.run(f"DELETE FROM mdl_user_enrolments WHERE userid > 9 AND userid <> {ANN}")
    site.log("course_reset_ended", 7, day(300))
    assert "was reset on 2025-06-29" in follower.sync(day(301)).courses[7].state.left_out

    site.run(f"DELETE FROM mdl_role_assignments WHERE userid > 9 AND userid <> {ANN}")
    site.run(f"UPDATE mdl_course SET startdate = {day(364)}, enddate = {day(476)} WHERE id = 7")
    site.view(7, ANN, day(365))
    follower.sync(day(366))
    final = follower.year("SIMPLE", "2025").final()
    assert list(final.learners) == ["9000075"] and final.activity.sum() == 1
    assert np.isnan(final.mark).all() and np.isnan(final.handed_in).all()
    old = {key: table for key, table in follower.contents().items() if key[1] == "2024"}
    assert differences(old, before) == []
