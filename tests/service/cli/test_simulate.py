import json

from typer.testing import CliRunner

import service.cli.simulate  # noqa: F401
from service.cli.app import app


def test_simulate_writes_events_that_say_they_are_simulated(tmp_path):
    out = tmp_path / "school.jsonl"
    result = CliRunner().invoke(app, ["simulate", "--out", str(out), "--learners", "5"])
    events = [json.loads(line) for line in out.read_text().splitlines()]
    assert f"{len(events):,} simulated events" in result.output
    assert {event["course"].split("-")[0] for event in events} == {"simulated"}
