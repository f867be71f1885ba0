"""A school's own model in the running service: the store, metrics, API, e-mails and revisions."""

import html
import re
from datetime import timedelta
from functools import cache, cached_property

import pytest
from fastapi.testclient import TestClient
from prometheus_client.parser import text_string_to_metric_families

from jobs.replay.run import replay
from jobs.simulator.years import school
from service import tasks
from service.app import create_app
from service.presentation import wording
from tests.support import visiting
from tests.support.comparing import assert_same_trust, assert_same_weeks
from tests.support.events import batch_of
from tests.support.running import TOKEN, context_of, mailing
from tests.support.small_school import NOW, at
from tests.support.smtp_sink import SmtpSink
from trustcast.events import export
from trustcast.events.batch import YearId
from trustcast.state.in_memory import InMemoryYears
from trustcast.store.auth import advisees
from trustcast.store.auth.users import Grant
from trustcast.store.privacy.erasure import erase
from trustcast.store.privacy.export import export as export_learner
from trustcast.store.runs import results, revisions

NAME, MODEL, WEEK = YearId("physics", "2026"), "in-house", timedelta(weeks=1)
PATH, EXEMPT = "/api/courses/physics/2026", {"Authorization": f"Bearer {TOKEN}"}
MONDAY = "2026-11-16"  # week 5 has ended


@cache
def events(fault=None):
    """A whole year of eight weeks, and the one before. A fault begins in week 5."""
    size = {"courses": 1, "learners": 80, "weeks": 8, "past_years": 1, "week": 15}
    batches = school(now=NOW + 10 * WEEK, own_model=True, fault=fault, fault_week=4, **size)
    return [event for batch in batches for event in export.events(batch)]


def so_far(fault=None):
    return [event for event in events(fault) if event["time"] < MONDAY]


def predictions(found, keep=True):
    return [event for event in found if (event["type"] == "prediction") == keep]


class Service:
    def __init__(self, database_url, smtp, **options):
        settings = mailing(smtp)
        settings["defaults"] |= options
        self.context, self.smtp = context_of(database_url, **settings), smtp
        self.api = TestClient(create_app(self.context), self.context.settings.url)

    def run(self, sent=(), now=NOW):
        with at(now):
            if sent:
                assert not self.context.writer.append(batch_of(sent)).refused
            assert not any(each.failed for each in tasks.run_due(self.context, now, force=True))
            tasks.send(self.context)
        return self

    def read(self, function):
        with self.context.store.read() as db:
            return function(db, NAME)

    def metrics(self, prefix):
        families = text_string_to_metric_families(self.api.get("/metrics").text)
        return {
            (sample.name.removeprefix(prefix), *sample.labels.values()): sample.value
            for family in families
            for sample in family.samples
            if sample.name.startswith(prefix)
        }

    def page(self, path=""):
        """Its text, as a manager who also teaches the course sees it."""
        response = self._manager.get(f"/courses/physics/2026{path}")
        assert response.status_code == 200
        text = re.sub(r"<(script|style).*?</\1>|<[^>]*>", " ", response.text, flags=re.S)
        assert not re.search(r"\bnan\b", text, re.I)
        return " ".join(text.split())

    @cached_property
    def _manager(self):
        user = visiting.add_user(self.context, "m@school.example", "manager", Grant("physics"))
        return visiting.signed_in(self.api.app, user)

    @property
    def mails(self):
        return [mail.get_body(("plain",)).get_content() for mail in self.smtp.messages]


@pytest.fixture
def start(database_url):
    started = []

    def service(**options):
        started.append(Service(database_url, smtp, **options))
        return started[-1]

    with SmtpSink() as smtp, at():
        yield service
    for each in started:
        each.context.store.engine.dispose()


@pytest.mark.parametrize("model", ["projection", MODEL])
def test_the_service_and_a_replay_agree_on_a_whole_year(start, model):
    service, closed = start(model=model).run(so_far("bad_join")), NOW + 10 * WEEK
    service.run(events("bad_join"), NOW + WEEK).run(now=closed)
    years = InMemoryYears([batch_of(events("bad_join"))], service.context.settings.options)
    replayed = replay(years, NAME, now=closed)
    assert_same_weeks(service.read(results.weeks), replayed.weeks)
    assert_same_trust(service.read(results.realised).model_trust, replayed.realised.model_trust)
    assert set(replayed.realised.model_trust.model) == {"projection", MODEL}
    (mail,) = service.mails
    assert f"Trust in the model “{MODEL}” has dropped" in mail
    assert ("treat this course’s predictions with caution" in mail) == (model == MODEL)


def test_a_watched_model_has_figures_under_new_names_and_changes_no_old_one(start):
    service = start().run(predictions(so_far("bad_join"), keep=False))

    def old_answers():
        prefixes = ("trust_", "accuracy", "precision", "learners", "alert_", "withheld")
        paths = (f"{PATH}/trust", f"{PATH}/alerts", f"{PATH}/predictions")
        answers = [service.api.get(path, headers=EXEMPT).json() for path in paths]
        return answers, [service.metrics(f"trustcast_{prefix}") for prefix in prefixes]

    before = old_answers()
    assert service.metrics("trustcast_model_") == {}
    service.run(predictions(so_far("bad_join")))
    assert old_answers() == before
    new = service.metrics("trustcast_model_")
    assert new["alert_firing", "physics", "trust_drop", MODEL, "overall", "2026"] == 1
    assert (
        new["agreement", "physics", MODEL, "2026"]
        < new["agreement_bound", "physics", MODEL, "2026"]
    )
    assert (new["served", "physics", MODEL, "2026"], new["coverage", "physics", MODEL, "2026"]) == (
        0,
        1,
    )
    rows = service.api.get(f"{PATH}/model-trust?view=live").json()
    (row,) = (x for x in rows if (x["model"], x["week"], x["scope"]) == (MODEL, 5, "overall"))
    assert row["accuracy"] == pytest.approx(
        new["accuracy", "physics", MODEL, "overall", "live", "2026"]
    )


@pytest.mark.parametrize("model", ["projection", MODEL])
def test_late_predictions_run_the_current_week_again_and_end_the_gap(start, model):
    service = start(model=model, language="fr").run(so_far("lost_predictions"))
    assert "n’a envoyé aucune prédiction" in service.mails[0]
    service.run(predictions(so_far()))
    assert [each.cause for each in service.read(revisions.published)] == ["late_data"]
    last = service.api.get(f"{PATH}/models").json()[-2]
    assert (last["model"], last["week"], last["coverage"], last["firing"]) == (MODEL, 5, 1, [])
    assert len(service.mails) == 2
    assert "RÉSOLU" in service.mails[1]


def test_predictions_that_are_posted_are_judged_like_those_of_a_file(start):
    service = start().run(predictions(so_far(), keep=False), NOW - 9 * WEEK)
    answer = service.api.post("/api/events", json=predictions(so_far()), headers=EXEMPT)
    assert answer.json()["stored"] == len(predictions(so_far()))
    years = InMemoryYears([batch_of(so_far())], service.context.settings.options)
    published = service.run().read(results.weeks)
    assert published[-1].models[MODEL].coverage == 1
    assert_same_weeks(published, replay(years, NAME, now=NOW).weeks)


def test_export_and_erasure_cover_what_was_kept_of_a_watched_model(start):
    service, learner = start().run(so_far()), "sim-physics-2026-0002"

    def held():
        sheets = service.read(lambda db, _: export_learner(db, learner))["held"]["sheets"]
        return {row["model"] for row in sheets if row["sheet"] == "models"}

    assert held() == {"projection", MODEL}
    erase(service.context.writer, [learner])
    assert held() == set()
    service.run([e for e in events() if e.get("learner") != learner], NOW + WEEK)
    assert service.read(results.weeks)[-1].week == 6


def test_the_few_learners_whom_a_model_misses_cannot_be_worked_out(start):
    missed = {f"sim-physics-2026-{number:04}" for number in (2, 3, 4)}
    sent = [e for e in events() if e["type"] != "prediction" or e["learner"] not in missed]
    service = start().run(sent).run(now=NOW + 10 * WEEK)
    assert {
        x["coverage"]
        for x in service.api.get(f"{PATH}/models").json()
        if (x["model"], x["week"]) == (MODEL, 3)
    } == {None}
    shown, full = (service.api.get(f"{PATH}/model-trust", headers=h).json() for h in ({}, EXEMPT))
    assert all(row["n"] is None and row["margin"] is None for row in shown)
    for row, whole in zip(shown, full, strict=True):
        assert whole["n"] >= 9.999 or (row["level"], row["accuracy"]) == (None, None)
        if (row["view"], row["week"]) == ("realised", 3):
            assert (row["accuracy"] is None) == (row["scope"] != "overall")


def test_a_watched_model_is_on_the_page_and_in_the_report_and_is_ranked_only_once_realised(start):
    service = start().run(so_far("bad_join"))
    for text in (service.page(), service.page("/report")):
        assert f"Trust in the model “{MODEL}” has dropped" in text
        assert "These figures are Trustcast’s estimate" in text
        assert "best first" not in text
    assert MODEL not in service.page("/learners")
    service.run(events("bad_join"), NOW + 10 * WEEK)
    for text in (service.page(), service.page("/report")):
        assert re.search(f"best first: “projection” \\d+% and “{MODEL}” \\d+%", text)


def test_pages_say_what_is_a_served_models_and_whom_it_missed(start):
    never, lately = "sim-physics-2026-0002", "sim-physics-2026-0003"

    def is_sent(event):
        missed = [never, *[lately] * (event["time"] > "2026-11-09")]
        return event["type"] != "prediction" or event["learner"] not in missed

    service = start(model=MODEL).run(list(filter(is_sent, so_far())))
    listed = service.page(f"/learners?search={never}")
    assert f"The classes come from your school’s model, “{MODEL}”" in listed
    assert f"No prediction: the model “{MODEL}” sent none" in listed
    assert f"The model “{MODEL}” sent none" in service.page(f"/learners/{never}")
    text = service.page(f"/learners/{lately}")
    assert "The school’s model sent no prediction for week 5" in text
    assert "this explains that grade alone" in text
    assert "How often right" not in text
    assert f"predicted by the school’s own model, {MODEL}" in service.page("/report")


@pytest.mark.parametrize(("model", "shown"), [("projection", True), (MODEL, False)])
def test_a_served_model_may_have_read_a_hidden_mark_so_its_prediction_is_paused(
    start, model, shown
):
    mark = next(e for e in so_far() if e["type"] == "mark" and e["year"] == NAME.year)
    sent = [e | {"hidden": True} if e is mark else e for e in so_far()]
    service = start(model=model, learner_page=True).run(sent)

    def own_page():
        visitor = visiting.signed_in(service.api.app, learner=mark["learner"])
        visitor.send_form("/courses/physics/2026/me/consent", answer="yes")
        return visitor.get("/courses/physics/2026/me").text

    paused = "Your prediction is not shown just now"
    page = own_page()
    assert (paused not in page, "Prediction of week 5" in page) == (shown, shown)
    service.run([mark | {"id": "released", "time": (NOW - timedelta(seconds=1)).isoformat()}])
    page = own_page()
    assert paused not in page and "Prediction of week 5" in page


def test_a_learner_whom_a_served_model_misses_keeps_our_risks(start):
    years = InMemoryYears([batch_of(so_far())], (service := start()).context.settings.options)
    ours = replay(years, NAME, now=NOW).weeks[-1].predictions.set_index("learner")
    missed = ours.risk_not_pass.nlargest(12)
    first, percent = missed.index[0], wording.percent(missed.iloc[0])
    sent = [e for e in so_far() if e["type"] != "prediction" or e["learner"] not in missed]
    service = start(model=MODEL).run(sent)

    def answer(query=""):
        rows = service.api.get(f"{PATH}/predictions{query}", headers=EXEMPT).json()
        return {row["learner"]: row for row in rows}

    live = service.read(results.weeks)[-1].live_risks
    assert live["not_pass"]["n"] == pytest.approx(ours.risk_not_pass.sum())
    assert answer().keys() == set(ours.index) - set(missed.index)
    others = answer("?missed=true")
    assert {x: row["risk_not_pass"] for x, row in others.items()} == pytest.approx(dict(missed))
    assert not any(name.startswith("p_") for name in others[first])
    assert f"Expect about {ours.risk_not_pass.sum():.0f} not to pass" in service.page("/learners")
    assert f"sent none {percent}" in html.unescape(service.page("/learners"))  # on its first page
    text = html.unescape(service.page(f"/learners/{first}"))
    assert f"Risk of not passing {percent}" in text
    assert f"of {len(ours)} In the course" in text

    adviser = visiting.add_user(service.context, "a@school.example", "adviser")
    with service.context.store.write() as db:
        advisees.give(db, "a@school.example", [first])
    visitor = visiting.signed_in(service.api.app, adviser)
    for path in ("/advisees", f"/advisees/{first}"):
        assert percent in html.unescape(visitor.get(path).text)

    erase(service.context.writer, [first])
    assert answer("?missed=true").keys() == set(missed.index[1:])


def test_pages_open_when_a_served_model_stops_and_put_no_data_in_doubt(start):
    service = start(model=MODEL).run(so_far("lost_predictions"))
    for path in ("", "/learners", "/learners/sim-physics-2026-0002", "/report"):
        assert (
            "has sent no predictions" in (text := service.page(path)) or "No prediction by" in text
        )
        assert "data seem to be missing" not in text
    assert re.search(r"Expect about \d\d not to pass", service.page("/learners"))
