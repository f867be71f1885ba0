from jobs import demo
from jobs.simulator.years import school
from jobs.weekly import summary
from service.app import create_app
from service.pages.links import year_link
from tests.support import study_school, visiting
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
