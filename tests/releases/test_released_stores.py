"""Today's product opens the stores that each release wrote, and nothing in them is lost."""

import html

import pytest

from tests.releases import school as s
from tests.releases.school import COURSE, NEXT_WEEK, NOW, PAGES, RUNNING, WEEK, School, submit
from tests.releases.stores import RELEASES, ReleasedStore

THIS_YEAR = f"/{COURSE}/{RUNNING}"
RISK_CLASSES = ("success", "medium_risk", "high_risk")


@pytest.fixture(params=RELEASES)
def released(request, database_url):
    return ReleasedStore(request.param, database_url.partition(":")[0])


@pytest.fixture
def keys(released):
    return released.recorded["keys"]


@pytest.fixture
def school(released, database_url, tmp_path):
    released.install(database_url)
    with School(database_url, tmp_path) as opened:
        yield opened


def differences(old, new, path=""):
    """Where `new` lacks or changes something of `old`. It may add keys."""
    if isinstance(old, dict) and isinstance(new, dict):
        for key, value in old.items():
            yield from differences(value, new.get(key, "<missing>"), f"{path}/{key}")
    elif isinstance(old, list) and isinstance(new, list):
        if len(old) != len(new):
            yield f"{path}: {len(old)} items became {len(new)}"
        else:
            for place, pair in enumerate(zip(old, new, strict=True)):
                yield from differences(*pair, f"{path}/{place}")
    elif new != (pytest.approx(old, abs=1e-9) if isinstance(old, float) else old):
        yield f"{path}: {old!r} became {new!r}"


def assert_kept(old, new):
    assert list(differences(old, new))[:20] == []


def may_be_withheld(series):
    """The running year has a class of under ten, which the rule on small numbers hides."""
    by_class = any(f'"{name}"' in series for name in (*RISK_CLASSES, "global"))
    return by_class and not series.startswith("trustcast_alert_firing")


def expected_answers(released):
    """The release's answers, but the alerts of a year that is over have ended with it."""
    answers = released.recorded["answers"]
    for year in (s.REPLAYED, s.CLOSED):
        results, name = answers["published"][year], f"{COURSE} {year}"
        ended = {"week": results["summary"]["week"], "state": "resolved"}
        for alert in results["summary"]["firing"]:
            results["alerts"].append(ended | {"kind": alert["kind"], "scope": alert["scope"]})
        results["summary"]["firing"] = []
        answers["listings"]["status"] = [
            line.rpartition(" ")[0] + " 0" if line.startswith(name) else line
            for line in answers["listings"]["status"]
            if not line.startswith(f"{name}:")
        ]
    return answers


def test_the_api_metrics_commands_and_exports_answer_as_the_release_did(school, released, keys):
    old, new = expected_answers(released), s.answers(school, keys)

    if any(series.startswith("trustcast_withheld") for series in new["metrics"]):
        for series in old["metrics"].keys() - new["metrics"].keys():
            if may_be_withheld(series) or series.startswith("trustcast_learners_at_risk"):
                del old["metrics"][series]
    for before, now in zip(
        *(each["downloads"]["learners.csv"] for each in (old, new)), strict=True
    ):
        # The CSV now has the screen's reasons, with their points rounded as they are there.
        reasons = {key: before.pop(key) for key in list(before) if key.startswith("reason_")}
        if reasons["reason_1"] and reasons["reason_1"] == now["reason_1"]:
            assert abs(float(reasons["reason_1_points"]) - float(now["reason_1_points"])) < 0.2
    for command, lines in old.pop("listings").items():
        printed = "\n".join(new["listings"][command])
        assert [line for line in lines if line not in printed] == []
    assert_kept(old, new)


def test_sessions_links_tokens_notes_consents_and_studies_still_work(school, keys):
    visitors = {role: school.client(cookies=jar) for role, jar in keys["cookies"].items()}
    manager, teacher, learner = visitors["manager"], visitors["teacher"], keys["exported"][0]

    def text(client, path):
        response = client.get(path)
        assert response.status_code == 200, path
        return html.unescape(response.text)

    assert s.NOTE in text(teacher, f"{PAGES}/learners/{learner}")
    assert manager.get(f"{PAGES}/learners/{learner}").status_code in (403, 404)
    assert 'name="answer" value="no"' in text(visitors["consenting"], f"{PAGES}/me")
    assert 'name="answer" value="yes"' in text(visitors["undecided"], f"{PAGES}/me")
    assert " checked" in text(visitors["consenting"], f"{PAGES}/me/study/2/screen")
    for year in (s.REPLAYED, s.CLOSED, RUNNING):
        assert COURSE in text(manager, f"/courses/{COURSE}/{year}")
    school.command("migrate")
    submit(visitors["undecided"], f"{PAGES}/me/consent", answer="yes")
    assert s.STUDY_NOTE in text(visitors["undecided"], f"{PAGES}/me/study/2")
    assert "As of today" in text(teacher, f"{PAGES}/learners/{learner}")
    assert COURSE in text(manager, f"/courses/{COURSE}/{s.CLOSED}/report")
    assert COURSE in text(manager, f"{PAGES}/study/1/report")

    submit(administrator := school.client(), "/sign-in/link", secret=keys["link"])
    assert "Mia Roux" in text(administrator, "/people")
    predictions = f"/api/courses{THIS_YEAR}/predictions"
    statuses = {
        name: school.client(token).get(predictions).status_code
        for name, token in keys["tokens"].items()
    }
    assert statuses == {"reader": 200, "writer": 401, "revoked": 401}


def test_an_adviser_cannot_read_the_notes_that_teachers_wrote_under_the_release(school, keys):
    learner, adviser = keys["exported"][0], "adviser@staff.example"
    school.command("user", "add", adviser, "--role", "adviser")
    school.command("adviser", "give", adviser, learner)
    secret = school.command("link", adviser).split("secret=")[1].strip()
    submit(client := school.client(), "/sign-in/link", secret=secret)
    teacher = school.client(cookies=keys["cookies"]["teacher"])

    def seen():
        pages = [client.get(path) for path in ("/", "/advisees", f"/advisees/{learner}")]
        assert [page.status_code for page in pages] == [200] * 3
        return html.unescape("".join(page.text for page in pages))

    before = seen()
    assert s.NOTE not in before and "Someone else has recently been in touch" in before
    submit(teacher, f"{PAGES}/learners/{learner}/notes", kind="contacted", text="Since the upgrade")
    after = seen()
    assert "Since the upgrade" in after and s.NOTE not in after


def test_the_releases_imports_can_be_undone_and_its_ids_and_erasures_hold(school, released, keys):
    def clicks():
        kinds = {event.get("kind") for event in school.export(keys["exported"][0])["events"]}
        return kinds & {"undone", "first-only", "both", "second-only", "posted"}

    assert clicks() == {"first-only", "both", "second-only", "posted"}
    school.command("import", "--undo", keys["imports"]["first"])
    assert clicks() == {"both", "second-only", "posted"}
    school.command("import", "--undo", keys["imports"]["second"])
    assert clicks() == {"posted"}

    stored = [event for event in released.events if event["time"] <= NOW]
    assert any(event.get("learner") == keys["erased"] for event in stored)
    this_year = [event for event in stored if event["year"] == RUNNING]
    response = school.client(keys["tokens"]["writer"]).post("/api/events", json=this_year)
    assert response.json()["stored"] == 0
    with pytest.raises(ValueError, match="holds nothing"):
        school.export(keys["erased"])


def frozen(published, last_week):
    """What was shown in each week that is over."""
    kept = {}
    for year, results in published.items():
        last = last_week if year == RUNNING else 1000
        kept[year] = {
            "trust": [
                row for row in results["trust"] if row["view"] == "live" and row["week"] <= last
            ]
            if year == RUNNING
            else results["trust"],
            "alerts": [alert for alert in results["alerts"] if alert["week"] <= last],
            "predicted": {w: v for w, v in results["predicted"].items() if int(w) <= last},
            "predictions": {w: v for w, v in results["predictions"].items() if int(w) <= last},
        }
    return kept


def firing(year):
    return {(alert["kind"], alert["scope"]) for alert in year["summary"]["firing"]}


@pytest.fixture(scope="module")
def fresh_runs():
    return {}


@pytest.fixture
def fresh(released, keys, fresh_runs, tmp_path_factory):
    """The running year a week later, from a store that today's product has made."""
    if released.release not in fresh_runs:
        folder = tmp_path_factory.mktemp("fresh")
        with School(f"sqlite:///{folder}/trustcast.db", folder, NEXT_WEEK) as school:
            school.import_events("school", released.events)
            school.command("learner", "erase", keys["erased"], "--yes")
            school.command("run")
            scopes = ["--scope", "learners:read", "--scope", "courses:read"]
            token = school.command("token", "add", "reader", *scopes).strip()
            fresh_runs[released.release] = s.published(school, {"tokens": {"reader": token}})
    return fresh_runs[released.release][RUNNING]


def test_the_next_week_runs_as_on_a_fresh_store_and_no_alert_is_sent_again(
    fresh, school, released, keys, smtp
):
    old = expected_answers(released)["published"]

    printed = school.command("run", smtp=smtp)
    assert f"{COURSE} {s.CLOSED}: published the realised view" in printed  # by today's rules
    assert [message["Subject"] for message in smtp.messages] == keys["unsent"]
    shown = s.published(school, keys)
    assert_kept(frozen(old, WEEK - 1), frozen(shown, WEEK - 1))
    calls = school.api(keys["tokens"]["reader"], f"{THIS_YEAR}/calls")
    assert {call["week"] for call in calls} == {WEEK} and calls[0]["rank"] == 1

    school.move_to(NEXT_WEEK)
    late = [e for e in released.events if e["time"] > NOW and e.get("learner") != keys["erased"]]
    school.import_events("next-week", late)
    school.command("run", smtp=smtp)
    new = s.published(school, keys)
    assert_kept(frozen(shown, WEEK), frozen(new, WEEK))

    year, week = new[RUNNING], str(WEEK + 1)
    ours, theirs = year["predicted"][week], fresh["predicted"][week]
    assert ours.keys() == theirs.keys()
    assert sum(ours[learner] == theirs[learner] for learner in ours) >= 0.9 * len(ours)
    assert year["predictions"][week][0].keys() == fresh["predictions"][week][0].keys()

    def latest_trust(results):
        rows = [row for row in results["trust"] if row["as_of_week"] == WEEK + 1]
        return {(row["view"], row["week"], row["scope"]): row["accuracy"] for row in rows}

    assert latest_trust(year).keys() == latest_trust(fresh).keys()
    overall = ("live", WEEK + 1, "overall")
    assert latest_trust(year)[overall] == pytest.approx(latest_trust(fresh)[overall], abs=0.05)

    assert ("data_gap", "marks") in firing(year) & firing(fresh) & firing(old[RUNNING])
    changes = year["alerts"][len(old[RUNNING]["alerts"]) :]
    started = {(a["kind"], a["scope"]) for a in changes if a["state"] == "firing"}
    assert not started & firing(old[RUNNING])
    assert len(smtp.messages) - len(keys["unsent"]) <= min(len(changes), 1)
