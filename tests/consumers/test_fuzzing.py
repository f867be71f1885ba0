"""Any input gives events or a refusal, never a crash. `FUZZ_EXAMPLES=500` makes a longer run."""

import copy
import csv
import io
import tomllib
import zipfile
from contextlib import suppress
from datetime import date

import msgspec
import pandas as pd
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from consumers.course_file import inference
from consumers.course_file.survey import Survey
from consumers.exports.parsed import DateHints
from consumers.files import source_file
from tests.support import platforms
from tests.support.events import NAME, click, mark, plan
from tests.support.fuzzing import AWKWARD, EXAMPLES
from tests.support.oulad import SIMULATED, folder_of
from tests.support.platforms import TEACHER, as_csv, logged
from tests.support.reading import course_file, jsonl, read, received, write
from trustcast.errors import InputError
from trustcast.state.in_memory import InMemoryYears

fuzzing = settings(max_examples=EXAMPLES, suppress_health_check=list(HealthCheck))
ADA = ("Ada Byron", 70)
ATTEMPT = {"id": "urn:try", "assignee": "urn:ada", "assignable": {"id": "urn:essay", "name": "E"}}
CLICKS = [
    platforms.statement("ada"),
    platforms.caliper_event("ada", membership={"roles": ["Learner"]}),
]
DOCUMENTS = [
    *CLICKS,
    *plan(classes={"pass": 10, "fail": 0}, breaks=[["2026-10-01", "2026-10-02"]]),
    mark(1, 10),
    click(1, days=7, count=3),
    platforms.scored("ada", 8, context={"instructor": platforms.agent("tess")}),
    platforms.statement("ada", "enrolled"),
    {"statement": platforms.voiding({"id": "x"}), "voided": False},
    platforms.envelope(
        platforms.caliper_event("ada", membership={"roles": ["Learner"]}),
        platforms.caliper_event(
            "t", "Graded", object=ATTEMPT, generated={"scoreGiven": 1, "maxScore": 2}
        ),
    ),
]
MAPPINGS = """tables = [
  { type = "mark", learner = "Student", assessment = "Test", score = "Mark", time = "Date" },
  { type = "activity", learner = "User", time = "Day", count = "Clicks", enrols = true },
]"""
TABLES = {
    "events": pd.DataFrame([*plan(), mark(1, 10), click(1, count=2)]).to_csv(index=False),
    "gradebook": platforms.moodle_gradebook(
        "2026-12-01",
        [("Ada Byron", 7, "12.5", "62.5 %", "-", ""), ("Bob Ray", 8, "EX", "-", "5", "Yes")],
        [
            "Assignment: Essay (Real)",
            "Assignment: Essay (Percentage)",
            "Quiz: Final (Real)",
            "Suspended",
        ],
    ),
    "log": platforms.moodle_log(
        [
            logged("23/09/26, 12:00", ADA),
            logged("24/09/26, 12:00", ADA, "submitted", "Assignment: Essay"),
            logged("25/09/26, 12:00", TEACHER, "graded", "Assignment: Essay", ADA),
        ]
    ),
    "canvas": "Student,ID,Section,Quiz: Final (1)\nPoints Possible,,,10\nAda,7,A,5\nBob,8,A,EX\n",
    "marks": "Student,Test,Mark,Date\n7,Quiz: Final,5,23/09/2026\n8,Quiz: Final,6,\n",
    "activity": "User,Day,Clicks\n7,2026-09-23,5\n8,2026-09-24,1\n",
}
words = st.sampled_from(AWKWARD) | st.text(max_size=8)
scalars = words | st.none() | st.booleans() | st.integers() | st.floats()
values = st.recursive(
    scalars, lambda v: st.lists(v, max_size=2) | st.dictionaries(words, v, max_size=2), max_leaves=3
)


@st.composite
def altered_documents(draw, among=DOCUMENTS):
    holder = [copy.deepcopy(draw(st.sampled_from(among)))]
    places, queue = [], [holder]
    for node in queue:
        for key in list(node) if isinstance(node, dict) else range(len(node)):
            places.append((node, key))
            queue += [node[key]] if isinstance(node[key], dict | list) else []
    for node, key in draw(st.lists(st.sampled_from(places), min_size=1, max_size=3)):
        node[key] = draw(values)
    return holder[0]


@st.composite
def altered_tables(draw, text):
    rows = list(csv.reader(io.StringIO(text)))
    for _ in range(draw(st.integers(1, 3))):
        row, column = draw(st.integers(0, len(rows) - 1)), draw(st.integers(0, len(rows[0]) - 1))
        change, word = draw(st.sampled_from(["cell", "cell", "column", "cut"])), draw(words)
        for each in {"cell": [rows[row]], "column": rows[1:], "cut": []}[change]:
            each[column] = word
        rows = rows[: row + 1] if change == "cut" else rows
    return as_csv(rows)


@st.composite
def damaged(draw, content):
    start = draw(st.integers(0, len(content)))
    end = start + draw(st.sampled_from([0, 1, 4, len(content)]))
    return content[:start] + draw(st.binary(max_size=4)) + content[end:]


def read_or_refuse(folder, *exports):
    """As `import` and as `init` would."""
    with suppress(InputError):
        found = read(course_file(folder, MAPPINGS), *exports, courses={"*": "physics"})
        InMemoryYears(found.batches)[NAME].final()
    with suppress(InputError):
        survey = Survey(source_file.listed(exports), DateHints(), None)
        tomllib.loads(inference.infer(survey, {}, date(2027, 6, 1)).text())


@settings(fuzzing, max_examples=8 * fuzzing.max_examples)
@given(st.lists(altered_documents() | st.binary(max_size=20) | st.none(), max_size=4))
def test_no_message_raises_or_spoils_its_neighbours(sent):
    found = received(click(1, "first"), *sent, click(2, "last"), courses={"*": "physics"})
    assert {"first", "last"} <= set(found.of("activity", "learner"))
    assert all(event["id"] for event in found.events)


@settings(fuzzing, max_examples=2 * fuzzing.max_examples)
@given(st.sampled_from(CLICKS).flatmap(lambda c: st.tuples(st.just(c), altered_documents([c]))))
def test_the_short_cut_reads_an_odd_click_as_the_long_way_does(pair):
    sent, mapped = [pair[0]] * 64 + [pair[1]], {"courses": {platforms.COURSE_ID: "physics"}}
    quick, slow = received(*sent, **mapped), received([], *sent, **mapped)
    assert quick.of("activity", "id", "learner", "time") == slow.of(
        "activity", "id", "learner", "time"
    )
    assert (quick.ignored, quick.refused) == (slow.ignored, slow.refused)


@fuzzing
@given(st.lists(altered_documents(), min_size=1, max_size=4))
def test_no_file_of_documents_crashes(tmp_path, documents):
    read_or_refuse(tmp_path, jsonl(tmp_path / "e.jsonl", documents))


@pytest.mark.parametrize("name", TABLES)
@fuzzing
@given(st.data())
def test_no_table_crashes(tmp_path, name, data):
    text = data.draw(altered_tables(TABLES[name]) | damaged(TABLES[name].encode()))
    roster = [write(tmp_path / "roster.csv", TABLES["gradebook"])] * (name == "log")
    read_or_refuse(tmp_path, write(tmp_path / "t.csv", text), *roster)


@pytest.mark.parametrize("name", SIMULATED)
@settings(fuzzing, max_examples=max(fuzzing.max_examples // 3, 1))
@given(st.data())
def test_no_copy_of_oulad_crashes(tmp_path, name, data):
    with suppress(InputError):
        read(folder_of(tmp_path, **{name: data.draw(altered_tables(SIMULATED[name]))}))


@pytest.fixture(scope="module")
def packed(tmp_path_factory):
    folder, frame = tmp_path_factory.mktemp("packed"), pd.DataFrame([*plan(), mark(1, 10)])
    frame.to_excel(folder / "e.xlsx")
    frame.to_parquet(folder / "e.parquet")
    write(folder / "e.json", msgspec.json.format(msgspec.json.encode(DOCUMENTS)))
    with zipfile.ZipFile(folder / "e.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr(zipfile.ZipInfo("e.csv"), TABLES["events"], zipfile.ZIP_DEFLATED)
    course_file(folder, MAPPINGS, name="e.toml")
    return {path.suffix: path.read_bytes() for path in folder.iterdir()}


@pytest.mark.parametrize("suffix", [".xlsx", ".parquet", ".json", ".zip", ".toml"])
@fuzzing
@given(st.data())
def test_no_damaged_file_crashes(tmp_path, packed, suffix, data):
    with suppress(InputError):
        read(write(tmp_path / f"e{suffix}", data.draw(damaged(packed[suffix]))))
