"""A simulated school's installation, driven only through commands and HTTP, as its users drive it.

The same code asks a release and today's product the same questions. The product is imported late,
so that `make` can choose the checkout.
"""

import csv
import io
import json
import os
import re
from functools import cached_property
from importlib import import_module
from pkgutil import iter_modules
from unittest.mock import patch

from fastapi.testclient import TestClient
from prometheus_client.parser import text_string_to_metric_families
from typer.testing import CliRunner

COURSE = "simulated-physics"
OLDEST, REPLAYED, CLOSED, RUNNING = "2023", "2024", "2025", "2026"
WEEK = 6  # the last one that the release published
NOW, NEXT_WEEK = "2026-11-09T12:00:00Z", "2026-11-16T12:00:00Z"
PAGES = f"/courses/{COURSE}/{RUNNING}"
NOTE, STUDY_NOTE = "Rang home: café <b>closed</b>", "Approved by the simulated board"
SETTINGS = {
    "recipients": ["head@school.example"],
    "learner_page": True,
    "floors": {"medium_risk": {"level": 0.99, "from_week": 3}},
}


class School:
    """Use it in a `with` block, which holds the settings in the environment."""

    def __init__(self, database_url, folder, now=NOW):
        self.folder = folder
        self._environment = patch.dict(
            os.environ,
            TRUSTCAST_DATABASE_URL=database_url,
            TRUSTCAST_NOW=now,
            TRUSTCAST_DEFAULTS=json.dumps(SETTINGS),
        )

    def __enter__(self):
        self._environment.start()
        return self

    def __exit__(self, *_):
        if "app" in self.__dict__:
            self.app.state.context.store.engine.dispose()
        self._environment.stop()

    def move_to(self, now):
        os.environ["TRUSTCAST_NOW"] = now

    def command(self, *words, exit_code=0, smtp=None):
        cli = import_module("service.cli")
        for module in iter_modules(cli.__path__):
            import_module(f"service.cli.{module.name}")
        mail = smtp and {"TRUSTCAST_SMTP__HOST": smtp.host, "TRUSTCAST_SMTP__PORT": str(smtp.port)}
        app = import_module("service.cli.app").app
        result = CliRunner().invoke(app, list(map(str, words)), env=mail, catch_exceptions=False)
        assert result.exit_code == exit_code, result.output
        return result.stdout

    def import_events(self, name, events, exit_code=0):
        """Import them as a file, and return the import's number."""
        file = self.folder / f"simulated-{name}.jsonl"
        file.write_text("".join(json.dumps(event) + "\n" for event in events))
        printed = self.command("import", file, exit_code=exit_code)
        return int(re.search(r"Import (\d+)", printed)[1])

    @cached_property
    def app(self):
        context = import_module("service.context").Context.open()
        return import_module("service.app").create_app(context)

    def client(self, token=None, cookies=None):
        headers = {"Authorization": f"Bearer {token}"} if token else {}
        url = "http://127.0.0.1:8000"
        return TestClient(self.app, url, headers=headers, cookies=cookies, follow_redirects=False)

    def sign_in(self, email):
        client, secret = self.client(), self.command("link", email).split("secret=")[1].strip()
        submit(client, "/sign-in/link", secret=secret)
        return client

    def api(self, token, path="", **query):
        response = self.client(token).get(f"/api/courses{path}", params=query)
        assert response.status_code == 200, response.text
        return response.json()

    def export(self, learner):
        return json.loads(self.command("learner", "export", learner))["held"]


def submit(client, path, **fields):
    token = re.search(r'name="csrf" value="(\w+)"', client.get("/sign-in").text)[1]
    response = client.post(path, data={"csrf": token} | fields)
    assert response.status_code == 303, response.text


def published(school, keys):
    """Each year's trust, alerts and predictions, from the API. Three learners stand for all."""
    token, years = keys["tokens"]["reader"], {}
    for year in school.api(token):
        path = f"/{COURSE}/{year['year']}"
        weeks = {
            str(week): school.api(token, f"{path}/predictions", week=week)
            for week in range(1, (year["week"] or 0) + 1)
        }
        years[year["year"]] = {
            "summary": year,
            "trust": school.api(token, f"{path}/trust"),
            "alerts": school.api(token, f"{path}/alerts"),
            "predicted": {
                week: {row["learner"]: row["predicted"] for row in rows}
                for week, rows in weeks.items()
            },
            "predictions": {week: rows[:3] for week, rows in weeks.items()},
        }
    return years


def metrics(school, keys):
    exposition = school.client(keys["tokens"]["reader"]).get("/metrics").text
    return {
        f"{sample.name} {json.dumps(sample.labels, sort_keys=True)}": sample.value
        for family in text_string_to_metric_families(exposition)
        for sample in family.samples
    }


def listings(school):
    """The lines that the reading commands print, but for the store's address."""
    commands = ["status", "user list", "token list", "study list", "quarantine export"]
    return {
        command: [
            " ".join(line.split())
            for line in school.command(*command.split()).splitlines()
            if not line.startswith("Store:")
        ]
        for command in commands
    }


def exports(school, keys):
    """Two learners' exports, without what is kept only for the next run or for an undo."""
    found = {learner: school.export(learner) for learner in keys["exported"]}
    for held in found.values():
        events = [event for event in held["events"] if not event.get("repeat")]
        held["events"] = sorted(events, key=lambda e: (e["year"], e["time"], e["type"]))
        sheets = [row for row in held["sheets"] if row["sheet"] in ("predictions", "outcomes")]
        held["sheets"] = sorted(sheets, key=lambda row: (row["year"], row["week"]))
    return found


def downloads(school, keys):
    """The teacher's class list and the closed study's answers, through the release's sessions."""
    files = {"teacher": "learners.csv", "manager": "study/1/answers.csv"}
    found = {}
    for role, file in files.items():
        response = school.client(cookies=keys["cookies"][role]).get(f"{PAGES}/{file}")
        assert response.status_code == 200, response.text
        found[file] = list(csv.DictReader(io.StringIO(response.content.decode("utf-8-sig"))))
    return found


def answers(school, keys):
    return {
        "published": published(school, keys),
        "metrics": metrics(school, keys),
        "listings": listings(school),
        "exports": exports(school, keys),
        "downloads": downloads(school, keys),
    }
