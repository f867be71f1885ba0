"""What sources and messages hold, as plain values."""

import zipfile
from collections import Counter

import msgspec

from consumers.common.options import ReadingOptions
from consumers.files import sources
from consumers.streams import messages
from trustcast.events import export
from trustcast.state.in_memory import InMemoryYears

COURSE = """
course = "physics"
year = "2026"
start = 2026-09-07
weeks = 10
"""
TESTS = """
[[assessments]]
name = "Assignment: Essay"
weight = 1
out_of = 20
due = 2026-09-20

[[assessments]]
name = "Quiz: Final"
weight = 1
out_of = 10
due = 2026-11-08
"""


class Outcome:
    def __init__(self, batches):
        self.batches = list(batches)
        self.events = [event for batch in self.batches for event in export.events(batch)]
        self.refusals = [refusal for batch in self.batches for refusal in batch.refused]
        self.refused = Counter(refusal.reason for refusal in self.refusals)
        self.ignored = sum((batch.ignored for batch in self.batches), Counter())

    def of(self, kind, *fields):
        found = [event for event in self.events if event["type"] == kind]
        picked = [tuple(event.get(name) for name in fields) for event in found]
        return sorted((row[0] for row in picked) if len(fields) == 1 else picked, key=str)

    @property
    def marks(self):
        return self.of("mark", "learner", "assessment", "score", "out_of")

    @property
    def year(self):
        (only,) = InMemoryYears(self.batches).values()
        return only

    @property
    def learners(self):
        return self.year.final().learners.tolist()


def read(*paths, **options):
    return Outcome(sources.read(paths, ReadingOptions(**options)))


def received(*sent, **options):
    encoded = [m if m is None or isinstance(m, bytes) else msgspec.json.encode(m) for m in sent]
    return Outcome([messages.read(encoded, "message {}".format, ReadingOptions(**options))])


def write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(text if isinstance(text, bytes) else text.encode())
    return path


def course_file(folder, more="", assessments=TESTS, name="physics.toml"):
    return write(folder / name, COURSE + more + "\n" + assessments)


def jsonl(path, documents):
    return write(path, msgspec.json.Encoder().encode_lines(documents))


def marks_seen(year, week):
    """The marks that the run for a week sees, as fractions."""
    now = year.as_of_week(week)
    return {
        (learner, assessment): round(float(mark), 6)
        for learner, row in zip(now.learners, now.mark, strict=True)
        for assessment, mark in zip(now.assessments, row, strict=True)
        if mark == mark
    }


def open_document(path, rows):
    """A spreadsheet of these rows, each with the number of times that it is repeated."""
    cell = '<table:table-cell office:value-type="string"><text:p>{}</text:p></table:table-cell>'
    row = '<table:table-row table:number-rows-repeated="{}">{}</table:table-row>'
    body = "".join(row.format(times, "".join(map(cell.format, cells))) for cells, times in rows)
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        archive.writestr("META-INF/manifest.xml", "<manifest/>")
        archive.writestr(
            "content.xml", f'<all><table:table table:name="S">{body}</table:table></all>'
        )
    return path
