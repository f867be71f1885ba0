"""Grading schemes, results and predictions, however they come, give a year or a clear refusal."""

import csv
import io
import warnings
import zipfile
from contextlib import suppress
from datetime import date

import numpy as np
import pytest
import tomlkit

from consumers.course_file import inference, rollover, schema
from consumers.course_file.survey import Survey
from consumers.exports.parsed import DateHints
from consumers.files import source_file
from tests.support.events import NAME, event, mark, plan, prediction
from tests.support.fuzzing import altered_bytes, altered_document, altered_table, for_each_seed
from tests.support.reading import binary_excel, old_excel, open_document, read, received, write
from trustcast.errors import InputError
from trustcast.state.in_memory import InMemoryYears
from trustcast.state.unused import unused

COURSE_FILE = {
    "course": "physics", "year": "2026", "start": date(2026, 9, 7), "weeks": 10, "scale": 20,
    "timezone": "Europe/Paris", "aggregation": "natural", "pass_mark": 10, "exclude_empty": True,
    "classes": {"pass": 10, "fail": 0}, "breaks": [[date(2026, 10, 5), date(2026, 10, 11)]],
    "letters": {"A": 90}, "marking_days": 7,
    "categories": [
        {"name": "Labs", "aggregation": "mean", "drop_lowest": 1, "out_of": 10, "weight": 30},
        {"name": "Oral", "parent": "Labs", "aggregation": "weighted_mean", "keep_highest": 1},
    ],
    "assessments": [
        {"name": "Lab", "category": "Labs", "out_of": 10, "minimum": -5, "due": date(2026, 9, 20)},
        {"name": "Talk", "category": "Oral", "out_of": 5, "weight": 2, "due": date(2026, 9, 27)},
        {"name": "Bonus", "out_of": 2, "extra_credit": True, "hidden_until": date(2026, 11, 1)},
        {"name": "Exam", "out_of": 20, "formula": "=max([[a]],1)", "due": date(2026, 11, 8)},
    ],
    "extensions": [{"assessment": "Lab", "group": "A", "due": date(2026, 9, 25)}],
    "tables": [
        {"type": "enrolment", "learner": "Id", "name": "Name", "group": "Set", "start": "Joined"},
        {"type": "mark", "learner": "Id", "assessment": "Test", "score": "Mark", "time": "Date"},
        {"type": "outcome", "learner": "Id", "average": "Final", "result": "Result"},
    ],
}  # fmt: skip
TABLES = {
    "roster": "Id,Name,Set,Joined\n7,Ada Byron,A,2026-09-07\n8,Bob Ray,B,2026-09-14\n",
    "marks": "Id,Test,Mark,Date\n7,Lab,5,2026-09-21\n8,Talk,A,2026-09-28\n7,Exam,EX,2026-11-09\n",
    "results": "Id,Final,Result\n7,12.5,Pass\n8,,Withdrawn\n",
    "predictions": "learner,week,model,p_pass,p_fail\n7,1,ours,0.7,0.3\n8,2,ours,0.1,0.9\n",
}
EVENTS = [
    event("category", category="course", aggregation="natural", exclude_empty=True),
    event("category", category="labs", parent="course", aggregation="median", weight=1, out_of=10),
    event("category", category="oral", parent="labs", aggregation="mean", drop_lowest=1),
    event("assessment", assessment="a", category="oral", out_of=5, minimum=-1, due_day=9),
    event("assessment", assessment="b", category="labs", out_of=2, extra_credit=True, hidden=True),
    event("extension", assessment="a", learner="ada", due="2026-09-30"),
    mark(10, 3, assessment="a", hidden_until="2026-10-01"),
    event("mark", 20, learner="ada", category="labs", score=4, out_of=10, override=True),
    event("outcome", 75, learner="ada", average=12, result="pass"),
    event("withdrawal", 30, learner="bob"),
    prediction(5),
    prediction(9, "bob", week=2),
]


def use(year):
    """As the summary and a weekly run would."""
    with warnings.catch_warnings():
        warnings.simplefilter("error", RuntimeWarning)
        for snapshot in (year.final(), year.as_of_week(3)):
            assert snapshot.scheme.unsupported or not np.isinf(snapshot.average).any()
        unused(year)
        year.enrolments.class_list(20)


def use_all(found):
    years = InMemoryYears(found.batches)
    for name in years:
        with suppress(InputError):
            use(years[name])


def toml(document):
    def stated(value):
        if isinstance(value, dict):
            return {key: stated(each) for key, each in value.items() if each is not None}
        return [stated(each or 0) for each in value] if isinstance(value, list) else value

    return tomlkit.dumps(stated(document))


def written(folder, document, tables):
    files = [write(folder / f"{name}.csv", text) for name, text in tables.items()]
    return write(folder / "physics.toml", toml(document)), *files


def test_what_is_altered_below_is_valid_to_begin_with(tmp_path):
    for found in (read(*written(tmp_path, COURSE_FILE, TABLES)), received(*plan(), *EVENTS)):
        assert not found.refused and found.year.name == NAME
        assert all(found.of(kind) for kind in ("mark", "outcome", "prediction", "extension"))


def test_each_event_of_a_scheme_is_taken_or_refused_and_its_year_can_be_used():
    def check(rng):
        sent = [altered_document(rng, e) if rng.random() < 0.4 else e for e in (*plan(), *EVENTS)]
        found = received(*sent)
        assert len(found.events) + found.refused.total() + found.ignored.total() == len(sent)
        use_all(found)

    for_each_seed(check)


def test_no_course_file_crashes_an_import_or_a_rollover(tmp_path):
    def check(rng):
        files = written(tmp_path, altered_document(rng, COURSE_FILE), TABLES)
        with suppress(InputError):
            use_all(read(*files))
        with suppress(InputError):
            old = schema.load(source_file.SourceFile(files[0]))
            tomlkit.parse(rollover.roll_over(old, None, None, []).text())

    for_each_seed(check, 0.5)


def test_no_roster_or_table_of_marks_results_or_predictions_crashes_or_loses_a_row(tmp_path):
    def check(rng):
        name = rng.choice(list(TABLES))
        text = altered_table(rng, TABLES[name])
        with suppress(InputError):
            found = read(*written(tmp_path, COURSE_FILE, TABLES | {name: text}))
            use_all(found)
            if name == "predictions":
                _, *rows = csv.reader(io.StringIO(text))
                told = len(found.of("prediction")) + found.refused.total() + found.ignored.total()
                assert told >= sum(any(cell.strip() for cell in row) for row in rows)

    for_each_seed(check, 0.5)


def test_no_export_of_moodle_crashes_init_or_the_import_of_what_init_wrote(tmp_path, shared):
    def check(rng):
        folder = rng.choice(sorted((shared / "moodle/exports").glob("[DMNQS]*")))
        patterns = (rng.choice(["real-percentage/*", "default/*"]), "*participants.csv", "logs*")
        paths = [min(folder.glob(pattern)) for pattern in patterns]
        texts = ["\n".join(each.read_text("utf-8-sig").splitlines()[:150]) for each in paths]
        which = rng.choice([0, 0, 0, 1, 2])
        texts[which] = altered_table(rng, texts[which])
        files = [write(tmp_path / each.name, text) for each, text in zip(paths, texts, strict=True)]
        stated = {"course": "physics", "year": "2024", "start": date(2024, 9, 2), "weeks": 16}
        with suppress(InputError):
            survey = Survey(source_file.listed(files), DateHints("day-first"), None)
            draft = inference.infer(survey, stated, date(2025, 6, 1)).text()
            tomlkit.parse(draft)
            use_all(read(write(tmp_path / "c.toml", draft), *files, date_order="day-first"))

    for_each_seed(check, 0.1)


@pytest.mark.parametrize("suffix", ["xls", "xlsb", "ods"])
def test_no_damaged_workbook_crashes(tmp_path, suffix):
    rows = [["type", "course", "year", "time"], ["activity", "art", "2026", "2026-10-05"]]
    path, cells = tmp_path / f"e.{suffix}", [(*divmod(n, 4), n) for n in range(8)]
    if suffix == "ods":
        open_document(path, [(row, 1) for row in rows])
    else:
        (old_excel if suffix == "xls" else binary_excel)(path, [*rows[0], *rows[1]], cells)
    content = path.read_bytes()

    def check(rng):
        with suppress(InputError):
            read(write(path, altered_bytes(rng, content)))

    for_each_seed(check)


def test_a_table_that_was_sorted_with_its_header_is_refused(tmp_path):
    rows = sorted([*TABLES["predictions"].splitlines(), "zoe,1,ours,0.5,0.5"])
    with pytest.raises(InputError, match="rows of data above its header, in row 3"):
        read(*written(tmp_path, COURSE_FILE, {"predictions": "\n".join(rows)}))


def test_a_workbook_that_makes_its_library_panic_is_refused(tmp_path):
    path = binary_excel(tmp_path / "e.xlsb", ["type"], [(0, 0, 0)])
    with zipfile.ZipFile(path) as archive:
        parts = {name: archive.read(name) for name in archive.namelist()}
    with zipfile.ZipFile(path, "w") as archive:
        for name, content in parts.items():
            archive.writestr(name, content.replace(b"\x9f\x01\x08", b"\x9f\x01\x00"))
    with pytest.raises(InputError, match="it is damaged"):
        read(path)
