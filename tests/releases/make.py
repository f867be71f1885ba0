"""Have a release write the stores that later versions must open. All their data is simulated.

    python -m tests.releases.make CHECKOUT NAME

CHECKOUT is a copy of the release, and NAME the folder to write under `simulated_stores`.
The tests find every folder there.
"""

import json
import lzma
import os
import re
import sys
import tempfile
from importlib import import_module
from pathlib import Path

from tests.releases import school as s
from tests.releases.school import COURSE, PAGES, School, submit
from tests.releases.stores import STORES
from tests.support.postgres_server import Postgres
from tests.support.smtp_sink import SmtpSink

LAST_YEAR, BEFORE_THE_FAULT = "2025-11-10T12:00:00Z", "2026-10-26T12:00:00Z"
PARTICIPANTS = 11


def simulate(folder):
    file = folder / "school.jsonl"
    with School(f"sqlite:///{folder}/unused.db", folder, s.NEXT_WEEK) as school:
        size = ["--courses", 1, "--learners", 90, "--weeks", 12, "--past-years", 3]
        school.command("simulate", "--out", file, *size)
    return [json.loads(line) for line in file.read_text().splitlines()]


def between(events, start, end):
    return [event for event in events if start < event["time"] <= end]


def run_the_years(school, events, smtp):
    """One year is run and closed, one is replayed, and the last alert's e-mail is left unsent."""
    for number, (start, now) in enumerate([("", LAST_YEAR), (LAST_YEAR, BEFORE_THE_FAULT)]):
        school.move_to(now)
        school.import_events(f"events-{number}", between(events, start, now))
        school.command("run", smtp=smtp)
    school.command("replay", "--year", s.REPLAYED, "--save", "--out", school.folder / "replay")
    school.move_to(s.NOW)
    school.import_events("recent", between(events, BEFORE_THE_FAULT, s.NOW))
    school.command("run")


def add_imports(school, learner, token):
    """An undone import, one that repeats another, refused events, and an event sent by HTTP."""

    def click(kind):
        where = {"course": COURSE, "year": s.RUNNING, "learner": learner}
        return {"id": kind, "type": "activity", "time": s.NOW, "kind": kind} | where

    school.command("import", "--undo", school.import_events("undone", [click("undone")]))
    first = school.import_events("first", [click("first-only"), click("both")])
    second = school.import_events("second", [click("both"), click("second-only")])
    school.import_events("faulty", [click("faulty") | {"time": "never"}], exit_code=1)
    sent = [click("posted"), click("negative") | {"count": -1}]
    assert school.client(token).post("/api/events", json=sent).status_code == 200
    return {"first": first, "second": second}


def add_staff(school, group):
    school.command("user", "add", "ada@school.example", "--role", "administrator")
    school.command("user", "add", "mia@school.example", "--role", "manager", "--name", "Mia Roux")
    teacher = ["user", "add", "tom@school.example", "--role", "teacher", "--course"]
    school.command(*teacher, COURSE, "--group", group)
    school.command(*teacher, "art", "--year", s.RUNNING, "--every-group")
    reading = ["--scope", "learners:read", "--scope", "courses:read", "--days", 90]
    scopes = {"reader": reading, "writer": ["--scope", "events:write"], "revoked": reading}
    tokens = {name: school.command("token", "add", name, *scopes[name]).strip() for name in scopes}
    school.command("token", "revoke", "revoked")
    return tokens


def answer_screen(client, study, seed, then="next"):
    page = client.get(f"{PAGES}/me/study/{study}/screen")
    if page.status_code != 200:
        return False
    hidden = dict(re.findall(r'name="(screen|since)" value="([^"]+)"', page.text))
    items = sorted(set(re.findall(r'type="radio"[^>]*? name="([^"]+)"', page.text)))
    given = {item: 1 + (seed + place) % 5 for place, item in enumerate(items)}
    since = float(hidden["since"]) - 60
    fields = given | {"screen": hidden["screen"], "since": since, "then": then}
    submit(client, f"{PAGES}/me/study/{study}/screen", **fields)
    return True


def run_studies(manager, learners):
    """A closed study with answers, and an open one that the first learner has stopped in."""
    offered = re.findall(r'name="explanation" value="(\w+)"', manager.get(f"{PAGES}/study").text)
    start = {"confirm": "yes", "explanation": offered[:3], "note": s.STUDY_NOTE}
    submit(manager, f"{PAGES}/study", **start)
    for seed, client in enumerate(learners):
        submit(client, f"{PAGES}/me/consent", answer="yes")
        submit(client, f"{PAGES}/me/study/1/join", agree="yes")
        while answer_screen(client, 1, seed):
            pass
    submit(manager, f"{PAGES}/study/1/close", confirm="yes")
    submit(manager, f"{PAGES}/study", **start)
    submit(learners[0], f"{PAGES}/me/study/2/join", agree="yes")
    answer_screen(learners[0], 2, 0)
    answer_screen(learners[0], 2, 1, then="stop")


def populate(school, events, smtp):
    """Use every part of the product. Returns the secrets and names that the tests need."""
    run_the_years(school, events, smtp)
    this_year = [event for event in events if event["year"] == s.RUNNING]
    left = {event["learner"] for event in this_year if event["type"] == "withdrawal"}
    enrolled = [e for e in between(this_year, "", "2026-09-29") if e["type"] == "enrolment"]
    *people, erased = [e for e in enrolled if e["learner"] not in left][: PARTICIPANTS + 2]
    first, tokens = people[0]["learner"], add_staff(school, people[0]["group"])
    imports = add_imports(school, first, tokens["writer"])
    manager, teacher = school.sign_in("mia@school.example"), school.sign_in("tom@school.example")
    learners = [school.sign_in(person["email"]) for person in people]
    run_studies(manager, learners[:PARTICIPANTS])
    submit(teacher, f"{PAGES}/learners/{first}/notes", kind="contacted", text=s.NOTE)
    school.command("learner", "erase", erased["learner"], "--yes")
    school.command("status")
    clients = {"manager": manager, "teacher": teacher}
    clients |= {"consenting": learners[0], "undecided": learners[-1]}
    last_year = next(e for e in events if (e["type"], e["year"]) == ("enrolment", s.CLOSED))
    return {
        "tokens": tokens,
        "cookies": {role: dict(client.cookies) for role, client in clients.items()},
        "link": school.command("link", "ada@school.example").split("secret=")[1].strip(),
        "imports": imports,
        "exported": [first, last_year["learner"]],
        "erased": erased["learner"],
        "mailed": [message["Subject"] for message in smtp.messages],
    }


def write_store(url, folder, events, target):
    """The store as the release's own `backup` copies it, and what the release answers for it."""
    with School(url, folder) as school, SmtpSink() as smtp:
        keys = populate(school, events, smtp)
        recorded = {"keys": keys, "answers": s.answers(school, keys)}
        school.command("backup", backup := folder / f"{target.name}.backup")
        school.command("run", smtp=smtp)
        keys["unsent"] = [message["Subject"] for message in smtp.messages[len(keys["mailed"]) :]]
    assert keys["mailed"] and keys["unsent"], "the store needs e-mail of both kinds"
    target.with_suffix(".backup.xz").write_bytes(lzma.compress(backup.read_bytes()))
    target.with_suffix(".json.xz").write_bytes(lzma.compress(json.dumps(recorded).encode()))


def main(checkout, name):
    checkout, target = Path(checkout).resolve(), STORES / name
    sys.path.insert(0, str(checkout))
    assert Path(import_module("service").__file__).is_relative_to(checkout)
    target.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as temporary, Postgres() as postgres:
        os.chdir(temporary)  # no trustcast.toml is read, and imports are named without a path
        events = simulate(Path())
        (target / "events.json.xz").write_bytes(lzma.compress(json.dumps(events).encode()))
        write_store("sqlite:///trustcast.db", Path(), events, target / "sqlite")
        write_store(postgres.database(), Path(), events, target / "postgresql")


if __name__ == "__main__":
    main(*sys.argv[1:])
