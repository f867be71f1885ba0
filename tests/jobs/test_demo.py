import re

from jobs import demo
from jobs.weekly import summary
from service import tasks
from service.app import create_app
from service.pages.links import year_link
from tests.support import study_school, visiting
from tests.support.present import school
from trustcast import clock
from trustcast.store import overview


def test_every_past_year_of_the_demo_is_filled_once_and_no_other_year_is_stored(tmp_path):
    context = study_school.opened(f"sqlite:///{tmp_path}/demo.db")
    store, options = context.store, context.settings.options
    demo.fill(context.writer, school(courses=2, learners=60, weeks=4, fault=None))
    summary.refresh(store, options)
    manager = visiting.Visitor(create_app(context))
    manager.send_form("/sign-in/demo", role="manager")
    with store.read() as db:
        before = overview.years(db)
    past = [name for name, state in before.items() if state.phase == "history"]
    assert "Reload in a minute" in manager.get(year_link(past[0])).text

    assert sorted(demo.replay_past_years(store, options)) == past and len(past) == 4
    assert list(demo.replay_past_years(store, options)) == []
    for name in past:
        assert "Checked against final grades" in manager.get(year_link(name)).text
        assert manager.get(year_link(name, "report")).status_code == 200
    with store.read() as db:
        assert list(overview.years(db)) == list(before)


def test_the_demos_adviser_has_calls_and_sees_a_learner_in_every_course(tmp_path):
    context = study_school.opened(f"sqlite:///{tmp_path}/demo.db")
    small = {"courses": 2, "learners": 40, "weeks": 8, "past_years": 0, "fault": None}
    demo.fill(context.writer, school(**small, same_learners=True))
    tasks.run_due(context, clock.now(), force=True)
    demo.add_adviser(context.store)
    adviser = visiting.Visitor(create_app(context))
    assert "Sign in as an adviser" in adviser.get("/sign-in").text
    adviser.send_form("/sign-in/demo", role="adviser")
    first = re.search(r'href="(/advisees/[^"]+)"', adviser.get("/").text)[1]
    page = adviser.get(first).text
    assert "on your list" in page and "physics" in page and "history" in page
