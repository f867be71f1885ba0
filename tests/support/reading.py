"""What sources and messages hold, as plain values."""

import struct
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


def old_excel(path, texts, cells):
    """An .xls file. Each cell is a row, a column and the position of its text."""

    def record(kind, data=b""):
        return struct.pack("<HH", kind, len(data)) + data

    def begin(kind):
        return record(0x809, struct.pack("<HH12x", 0x600, kind))

    spelt = b"".join(struct.pack("<HB", len(text), 0) + text.encode() for text in texts)
    shared = record(0xFC, struct.pack("<II", len(cells), len(texts)) + spelt)
    head = begin(5) + record(0x42, struct.pack("<H", 1200)) + record(0xE0, bytes(20))
    start = len(head) + 13 + len(shared) + 4
    stream = head + record(0x85, struct.pack("<IHBB", start, 0, 1, 0) + b"S") + shared + record(10)
    stream += begin(16) + b"".join(record(0xFD, struct.pack("<HH2xI", *each)) for each in cells)
    path.write_bytes(_compound_file(stream + record(10)))
    return path


def _compound_file(stream):
    """The sectors hold the stream, the directory, and then the table that chains them."""
    count, end, free = max(-(-len(stream) // 512), 8), -2, -1
    tables = count // 127 + 1
    chains = [*range(1, count), end, end, *[-3] * tables]

    def entry(name, kind, child, first, size):
        named = (name.encode("utf-16-le"), 2 * len(name) + 2)
        return struct.pack("<64sHBB3i36xiI4x", *named, kind, 1, free, free, child, first, size)

    def numbers(values, size):
        return struct.pack(f"<{size}i", *values, *[free] * (size - len(values)))

    header = bytes.fromhex("d0cf11e0a1b11ae1") + struct.pack(
        "<16x5H10x2i4x5i", 62, 3, 0xFFFE, 9, 6, tables, count, 4096, end, 0, end, 0
    )
    directory = entry("Root Entry", 5, 1, end, 0) + entry("Workbook", 2, free, 0, 512 * count)
    parts = (stream.ljust(512 * count, b"\0"), directory.ljust(512, b"\0"))
    own = numbers(range(count + 1, count + 1 + tables), 109)
    return b"".join([header, own, *parts, numbers(chains, 128 * tables)])


def binary_excel(path, texts, cells):
    """The same as an .xlsb file."""

    def number(value):
        return bytes([value]) if value < 128 else bytes([value & 127 | 128]) + number(value >> 7)

    def record(kind, data=b""):
        return number(kind) + number(len(data)) + data

    def wide(text):
        return struct.pack("<I", len(text)) + text.encode("utf-16-le")

    filled = b"".join(
        record(0, struct.pack("<I21x", row)) + record(7, struct.pack("<I4xI", column, text))
        for row, column, text in cells
    )
    link = '<Relationship Id="r" Type="worksheet" Target="worksheets/sheet1.bin"/>'
    sheets = record(156, bytes(8) + wide("r") + wide("S")) + record(144) + record(157)
    shared = [record(159, struct.pack("<II", len(cells), len(texts)))]
    parts = {
        "xl/workbook.bin": sheets + record(132),
        "xl/_rels/workbook.bin.rels": f"<Relationships>{link}</Relationships>",
        "xl/sharedStrings.bin": b"".join(shared + [record(19, b"\0" + wide(t)) for t in texts]),
        "xl/worksheets/sheet1.bin": record(148, bytes(16)) + record(145) + filled + record(146),
    }
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in parts.items():
            archive.writestr(name, content)
    return path
