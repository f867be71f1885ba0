import html
import re
import shutil
import time
from dataclasses import asdict
from datetime import timedelta

import pytest
import sqlalchemy as sa

from jobs.weekly import summary
from jobs.weekly.scheduler import run_due
from service.app import create_app
from service.forms.submission import DRAFT_HEADER
from service.pages.links import year_link
from tests.support import events, study_school
from tests.support.present import NOW
from tests.support.study import WORDING
from tests.support.study import people as made_up
from tests.support.study_school import MARKUP, WEEK, finished_study
from tests.support.visiting import add_user, hidden_fields, signed_in
from trustcast.results import Alert
from trustcast.store import study as stored
from trustcast.store import tables
from trustcast.store.privacy import consent
from trustcast.store.tables import answers, participants
from trustcast.study.questionnaires import OUR_WORDING
from trustcast.study.records import ScreenAnswers

KEYS = ["force", "bars", "peers", "accuracy", "range"]


class School:
    def __init__(self, context, name):
        self.context, self.name, self.app = context, name, create_app(context)
        self.manager = signed_in(self.app, add_user(context, "head@school.example", "manager"))
        self.managed, self.here = year_link(name, "study"), year_link(name, "me/study/1")

    def start(self, **fields):
        form = {"explanation": KEYS, "confirm": "yes"} | fields
        return self.manager.send_form(self.managed, **form)

    def learner(self, number=0, join=True):
        learner = study_school.learners(self.context, self.name)[number]
        with self.context.store.write() as db:
            consent.give(db, self.name, learner)
        visitor = signed_in(self.app, learner=learner)
        if join:
            assert visitor.send_form(self.here + "/join", agree="yes").status_code == 303
        return visitor

    def screen(self, visitor):
        return re.search(r'name="screen" value="(\w+)"', visitor.get(self.here + "/screen").text)[1]

    def answer(self, visitor, **fields):
        form = dict.fromkeys(WORDING.columns(*WORDING.parts), "3")
        form |= {"since": time.time() - 60} | fields
        form["screen"] = form.get("screen") or self.screen(visitor)
        return visitor.send_form(self.here + "/screen", **form)

    def rows(self, table):
        with self.context.store.read() as db:
            return db.execute(sa.select(table)).all()


@pytest.fixture
def school(tmp_path_factory):
    return School(*study_school.copy(tmp_path_factory))


@pytest.fixture
def started(school):
    assert school.start().status_code == 303
    return school


def test_a_whole_study_runs_on_either_database(database_url):
    school = School(*study_school.copy_to(database_url))
    school.start()
    assert "already open" in school.start().text
    learner = school.learner()
    school.answer(learner, then="stop")
    for _ in range(len(KEYS) + 1):
        school.answer(learner)
    assert "That was the last screen" in learner.get(school.here).text
    sent = sorted(school.rows(answers), key=lambda row: row.id)
    assert [row.screen for row in sent] == school.rows(participants)[0].screens
    assert [len(row.given) for row in sent] == [20] * len(KEYS) + [10]
    assert re.search(r"1</b> joined.*1</b> finished", school.manager.get(school.managed).text, re.S)

    school.manager.send_form(school.managed + "/1/close", confirm="yes")
    assert "Too few learners" in school.manager.get(school.managed + "/1/report").text
    assert "withheld" in school.manager.get(school.managed + "/1/answers.csv").text
    school.manager.send_form(school.managed + "/1/delete", confirm="yes")
    assert school.rows(answers) == school.rows(participants) == []
    school.context.store.engine.dispose()


def test_learners_get_orders_of_their_own_within_the_two_blocks(started):
    for number in range(8):
        started.learner(number)
    orders = {tuple(row.screens) for row in started.rows(participants)}
    assert len(orders) > 1
    assert all(
        set(each[:3]) == {"force", "bars", "peers"} and each[5] == "usability" for each in orders
    )


def test_nothing_is_shown_or_kept_without_both_consents(started):
    learner = started.learner(join=False)
    assert learner.get(started.here + "/screen").headers["location"] == started.here
    assert learner.send_form(started.here + "/join").status_code == 400
    assert started.answer(learner, screen="bars").status_code == 400
    stranger = signed_in(
        started.app, learner=study_school.learners(started.context, started.name)[1]
    )
    refused = stranger.send_form(started.here + "/join", agree="yes")
    assert refused.headers["location"] == year_link(started.name, "me")
    assert started.rows(participants) == started.rows(answers) == []


def test_a_learner_resumes_with_their_ticks_their_time_and_the_same_weeks_prediction(started):
    learner = started.learner()
    first = started.screen(learner)
    started.answer(learner, then="stop", trust_2="6", trust_3="")
    later = NOW + timedelta(days=7)
    assert run_due(started.context.store, started.context.settings.options, later)[0].published

    page = started.learner().get(started.here + "/screen").text  # on another device
    assert f'name="screen" value="{first}"' in page and f"In week {WEEK} " in page
    assert 'name="trust_2" value="6" checked' in page and page.count(" checked") == 19
    assert time.time() - float(re.search(r'name="since" value="(.*?)"', page)[1]) >= 60
    assert started.rows(answers) == []


def test_blanks_are_pointed_out_once_and_may_be_left(started):
    learner = started.learner()
    first = started.screen(learner)
    asked_again = started.answer(learner, trust_1="", satisfaction_8="")
    assert "You left 2 statements blank" in learner.get(asked_again.headers["location"]).text
    started.answer(learner, trust_1="", then="skip")
    assert started.rows(answers)[0].given == [None] + [3] * 19
    page = learner.get(started.here + "/screen").text
    assert f'value="{first}"' not in page and " checked" not in page


def test_a_screen_sent_again_moves_nobody_on_and_cannot_fill_the_store(started):
    learner = started.learner()
    first, second = started.rows(participants)[0].screens[:2]
    for _ in range(2):
        started.answer(learner, screen=first)
    assert len(started.rows(answers)) == 1
    for changed in "124567":
        started.answer(learner, screen=first, trust_1=changed)
    assert started.screen(learner) == second and len(started.rows(answers)) == 3


@pytest.mark.parametrize(
    "fields",
    [
        {"trust_1": "8"},
        {"satisfaction_1": "6"},
        {"since": "nan"},
        {"screen": "usability"},
        {"screen": "x"},
    ],
)
def test_an_answer_out_of_range_or_out_of_turn_is_refused(started, fields):
    assert started.answer(started.learner(), **fields).status_code == 400
    assert started.rows(answers) == []


def test_a_closed_study_takes_nothing_more_and_a_learner_can_still_leave_it(started):
    staying, leaving = started.learner(0), started.learner(1)
    started.answer(staying)
    started.answer(leaving)
    screen = started.screen(leaving)
    started.manager.send_form(started.managed + "/1/close", confirm="yes")
    assert "has been closed" in started.answer(leaving, screen=screen).text
    gone = leaving.send_form(started.here + "/leave", confirm="yes")
    assert "have been deleted" in leaving.get(gone.headers["location"]).text
    kept = study_school.learners(started.context, started.name)[:1]
    assert [row.learner for row in started.rows(answers)] == kept
    assert [row.learner for row in started.rows(participants)] == kept


def test_results_wait_until_the_study_is_closed(started):
    for page in ("/1/report", "/1/answers.csv"):
        assert "Close it first" in started.manager.get(started.managed + page).text


def test_a_learner_cannot_manage_a_study_and_real_data_gets_no_simulated_answers(started):
    learner = started.learner()
    for action in ("", "/1/close", "/1/delete", "/1/simulate"):
        assert learner.send_form(started.managed + action, confirm="yes").status_code == 403
    assert started.manager.send_form(started.managed + "/1/simulate").status_code == 404


@pytest.mark.parametrize(
    ("fields", "why"),
    [
        ({"explanation": ["bars", "unknown"]}, "at least two"),
        ({"explanation": []}, "at least two"),
        ({"wording": "../wording"}, "no questionnaires of that name"),
        ({"confirm": ""}, "confirm"),
    ],
)
def test_a_study_that_cannot_start_says_why(school, fields, why):
    refused = school.start(**fields)
    assert refused.status_code == 400 and why in refused.text


def test_no_study_starts_where_learners_are_not_shown_predictions(tmp_path_factory):
    school = School(*study_school.copy(tmp_path_factory, defaults={}))
    assert "learner_page = true" in school.manager.get(school.managed).text
    assert school.start().status_code == 400


def test_a_schools_wording_is_asked_as_text_and_stays_as_it_was_at_the_start(
    tmp_path_factory, tmp_path
):
    trust = shutil.copytree(OUR_WORDING, tmp_path / "fr") / "trust.toml"
    trust.write_text(trust.read_text().replace("All in all", MARKUP).replace('"en"', '"fr"'))
    school = School(*study_school.copy(tmp_path_factory, questionnaires=tmp_path))
    school.start(wording="fr", note=MARKUP)
    trust.unlink()
    pages = [school.learner(join=False).get(school.here).text]
    pages.append(school.learner().get(school.here + "/screen").text)
    assert all("<img src=x" not in page for page in pages)
    assert f'"note">{html.escape(MARKUP)}' in pages[0]
    assert f"{html.escape(MARKUP)}, I believe it." in pages[1] and 'lang="fr"' in pages[1]


def test_a_manager_downloads_answers_that_name_nobody(school):
    study = finished_study(school.context, school.name, {"day": 12})
    export = school.manager.get(f"{school.managed}/{study.id}/answers.csv").text
    with school.context.store.read() as db:
        assert len(export.splitlines()) == 1 + len(stored.screen_answers(db, study))
    people = school.rows(participants)
    assert all(row.pseudonym in export and row.learner not in export for row in people)


def test_no_study_starts_in_a_year_that_has_ended(school):
    last = year_link(school.name._replace(year=str(int(school.name.year) - 1)), "study")
    refused = school.manager.send_form(last, explanation=KEYS, confirm="yes")
    assert refused.status_code == 400 and "has ended" in refused.text


def test_a_prediction_made_while_an_alert_fired_comes_with_a_warning(started):
    learner, warning = started.learner(), "please do not rely on this prediction"
    assert warning not in learner.get(started.here + "/screen").text
    alert = asdict(Alert(WEEK, "data_gap", "marks", "firing", "Marks are missing."))
    with started.context.store.write() as db:
        db.execute(sa.insert(tables.alerts), started.name._asdict() | alert)
    assert warning in learner.get(started.here + "/screen").text


def test_a_mistyped_folder_is_not_quietly_replaced_by_our_wording(tmp_path_factory, tmp_path):
    school = School(*study_school.copy(tmp_path_factory, questionnaires=tmp_path / "mistyped"))
    refused = school.start()
    assert refused.status_code == 400 and "mistyped, which has no subfolder" in refused.text


@pytest.mark.parametrize("then", ["stop", "next", "skip"])
def test_a_stale_screen_on_another_device_blanks_no_answer(started, then):
    learner, columns = started.learner(), WORDING.columns(*WORDING.ratings)
    started.answer(learner, then="stop", **dict.fromkeys(columns[15:], ""))
    started.answer(started.learner(), then=then, **dict.fromkeys(columns, "") | {"trust_1": "7"})
    kept = [row.given for row in started.rows(answers)] or [
        started.rows(participants)[0].draft["given"]
    ]
    assert kept == [[7] + [3] * 14 + [None] * 5]


@pytest.mark.parametrize("ending", ["leave", "close"])
def test_unsent_ticks_go_when_a_learner_leaves_or_the_study_closes(started, ending):
    learner, screen = started.learner(), started.here + "/screen"
    ticked = hidden_fields(learner.get(screen).text, "/screen") | {"trust_1": "7"}
    learner.post(screen, data=ticked, headers={DRAFT_HEADER: "1"})
    assert [row.learner for row in started.rows(tables.drafts)] == [
        started.rows(participants)[0].learner
    ]
    if ending == "leave":
        learner.send_form(started.here + "/leave", confirm="yes")
    else:
        started.manager.send_form(started.managed + "/1/close", confirm="yes")
    assert started.rows(tables.drafts) == []


@pytest.mark.parametrize("obstacle", ["no consent", "withdrawn", "closed year"])
def test_only_a_learner_who_can_take_part_is_invited(started, obstacle, monkeypatch):
    learner, own_page = started.learner(join=False), year_link(started.name, "me")
    assert "Read about the study" in learner.get(own_page).text
    if obstacle == "no consent":
        learner.send_form(own_page + "/consent", answer="no")
    elif obstacle == "withdrawn":
        who = study_school.learners(started.context, started.name)[0]
        left = events.event("withdrawal", learner=who, **started.name._asdict())
        started.context.writer.append(events.batch_of([left | {"time": NOW.isoformat()}]))
        summary.refresh(started.context.store, started.context.settings.options)
    else:
        monkeypatch.setenv("TRUSTCAST_NOW", (NOW + timedelta(days=300)).isoformat())
        learner = started.learner(join=False)
    pages = [learner.get(each, follow_redirects=True) for each in (own_page, started.here)]
    assert [page.status_code for page in pages] == [200, 200]
    assert not any("Read about the study" in p.text or "Take part<" in p.text for p in pages)
    assert learner.send_form(started.here + "/join", agree="yes").status_code == 303
    assert started.rows(participants) == []


@pytest.mark.parametrize(("real", "status"), [(0, 400), (1, 400), (9, 400), (10, 200)])
def test_the_answers_are_offered_and_released_for_ten_real_respondents(started, real, status):
    with started.context.store.write() as db:
        study = stored.find(db, 1)
        for number, person in enumerate(made_up(12)):
            stored.join(db, study, person)
            given = (3 if number < real else None,) * 20
            for screen in person.screens[: 2 if real else 0]:
                stored.send(db, study, person, ScreenAnswers(screen, 60, given))
        stored.close(db, study)
    assert ("answers.csv" in started.manager.get(started.managed).text) == (status == 200)
    assert started.manager.get(started.managed + "/1/answers.csv").status_code == status
