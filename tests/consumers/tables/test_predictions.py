import json

import pandas as pd
import pytest

from consumers.files import sources
from tests.support.events import NAME, batch_of, plan, prediction, sent
from trustcast.errors import InputError
from trustcast.state.in_memory import InMemoryYears

EVENTS = [prediction(1), prediction(2, "bob", 0.25)]
AUDITED = "course,year,week,student_id,predicted,p_success,p_high_risk,actual\n"


def year_from(*paths):
    batches = list(sources.read(paths))
    assert [refusal for batch in batches for refusal in batch.refused] == []
    return InMemoryYears([batch_of(plan()), *batches])[NAME]


def spread(frame):
    columns = pd.DataFrame(frame.probabilities.tolist()).add_prefix("p_")
    return frame.drop(columns="probabilities").join(columns)


WRITERS = {
    "lines.jsonl": lambda frame, path: frame.to_json(path, orient="records", lines=True),
    "nested.parquet": lambda frame, path: frame.to_parquet(path),
    "spread.parquet": lambda frame, path: spread(frame).to_parquet(path),
    "spread.csv": lambda frame, path: spread(frame).to_csv(path, sep=";", decimal=","),
    "json.csv": lambda frame, path: frame.assign(
        probabilities=frame.probabilities.map(json.dumps)
    ).to_csv(path),
}


@pytest.mark.parametrize("name", WRITERS)
def test_every_format_gives_the_same_predictions(tmp_path, name):
    frame = pd.DataFrame(EVENTS)
    WRITERS[name](frame, tmp_path / name)
    assert sent(year_from(tmp_path / name), 1) == {"ada": 0.7, "bob": 0.25}


def test_other_events_can_share_a_table_with_predictions(tmp_path):
    (path := tmp_path / "events.csv").write_text(
        "type,course,year,time,learner,model,p_success,p_high_risk\n"
        "enrolment,physics,2026,2026-09-01,eve,,,\n"
        "prediction,physics,2026,2026-09-08,eve,theirs,0.6,0.4\n"
    )
    assert sent(year_from(path), 1) == {"eve": 0.6}


def test_the_table_that_audit_reads_gives_predictions_and_a_later_one_corrects_it(tmp_path):
    first, second = tmp_path / "1.csv", tmp_path / "2.csv"
    first.write_text(f"{AUDITED}physics,2026,3,ada,success,70%,30%,\nphysics,2026,3,bob,,1,0,\n")
    second.write_text(f"{AUDITED}physics,2026,3,bob,,0.5,0.5,\n")
    assert sent(year_from(first), 3, "outside") == {"ada": 0.7, "bob": 1}
    assert sent(year_from(first, second), 3, "outside") == {"ada": 0.7, "bob": 0.5}


def test_a_lone_probability_is_one_of_two(tmp_path):
    (path := tmp_path / "p.csv").write_text(
        "course,year,model,week,learner,p_not_pass\nphysics,2026,risk,1,ada,0.25\n"
    )
    (found,) = year_from(path).outside.of_week("risk", 1)
    assert (found.classes, found.probabilities.tolist()) == (("not_pass", "pass"), [[0.25, 0.75]])


def test_a_bad_row_is_refused_with_its_place(tmp_path):
    (path := tmp_path / "p.csv").write_text(f"{AUDITED}physics,2026,3,ada,,0.7,0.7,\n")
    (refusal,) = (each for batch in sources.read([path]) for each in batch.refused)
    assert refusal[:2] == (f"{path}, row 2", "`probabilities` do not sum to 1")


def test_a_table_that_names_no_course_takes_that_of_the_course_file_beside_it(tmp_path):
    (path := tmp_path / "p.csv").write_text("week,learner,p_success,p_high_risk\n1,ada,0.7,0.3\n")
    with pytest.raises(InputError, match="Add the column course and year"):
        list(sources.read([path]))
    (tmp_path / "course.toml").write_text(
        'course = "physics"\nyear = "2026"\nstart = 2026-09-07\nweeks = 10\n'
    )
    assert sent(year_from(tmp_path), 1, "outside") == {"ada": 0.7}
