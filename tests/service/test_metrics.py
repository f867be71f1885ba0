from datetime import UTC, datetime, timedelta

from prometheus_client.parser import text_string_to_metric_families

from jobs.simulator.years import school
from service import metrics, tasks
from tests.support import events
from tests.support.call_school import START, CallSchool
from tests.support.running import context_of
from trustcast.events.batch import YearId
from trustcast.store.events import imports

NOW = datetime(2026, 11, 18, 12, tzinfo=UTC)


def test_a_course_s_series_go_as_soon_as_its_import_is_undone(database_url, monkeypatch):
    monkeypatch.setenv("TRUSTCAST_NOW", NOW.isoformat())
    context = context_of(database_url)
    batches = school(courses=1, learners=40, weeks=6, past_years=1, fault=None, week=2)
    imports.run(context.writer, batches, "school.csv")
    tasks.run_due(context, NOW)
    assert b'trustcast_trust_level{course="physics"' in metrics.exposition(context)
    imports.undo(context.writer)
    assert b"physics" not in metrics.exposition(context)


def test_a_process_that_has_been_scraped_before_answers_as_a_new_one_does(
    database_url, monkeypatch
):
    odd = YearId('the "art" of \\ é', "2026")
    school = CallSchool(database_url, monkeypatch).add_course(odd)
    web, seen = context_of(database_url), []

    def scrape():
        text = metrics.exposition(web)
        assert text == metrics.exposition(context_of(database_url))
        families = text_string_to_metric_families(text.decode())
        samples = [x for family in families for x in family.samples if "view" in x.labels]
        assert samples not in seen
        seen.append(samples)
        return {(x.labels["course"], x.labels["view"]) for x in samples if "course" in x.labels}

    school.run(1)
    assert scrape() == {(odd.course, "live")}
    school.run(2)
    scrape()
    for learner in range(1, 20):  # late data, and the clock stands still
        when = (START + timedelta(days=3)).isoformat()
        gone = events.event("withdrawal", **odd._asdict(), learner=f"s{learner}") | {"time": when}
        school.context.writer.append(events.batch_of([gone]))
    school.run()
    scrape()
    school.run(20)
    assert (odd.course, "realised") in scrape()
    for learner in range(20, 40):
        school.add_event("outcome", odd, learner=f"s{learner}", average=1)
    school.run()
    scrape()
