"""Reading quarantined events again, once what refused them is mended."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from itertools import groupby

from consumers.common.options import ReadingOptions
from consumers.course_file import discovery
from consumers.streams import decoding
from consumers.streams.messages import Reader
from trustcast.events.batch import Batch, Refusal
from trustcast.events.ids import Numbering
from trustcast.store.database import Connection
from trustcast.store.events import quarantine
from trustcast.store.events.quarantine import Choice, Quarantined
from trustcast.store.events.writer import EventWriter, IngestResult

# What is said of a payload that is no event, such as a row of a log. Its first reason says more.
_VAGUE = (decoding.NOT_JSON, decoding.EMPTY, decoding.NOT_OBJECT, "`type` is missing")


def retry(writer: EventWriter, options: ReadingOptions, choice: Choice) -> IngestResult:
    """What is now read leaves the quarantine, and counts as part of the import that it came in."""
    plans = discovery.named_in(options)
    numberings: defaultdict[int | None, Numbering] = defaultdict(Numbering)
    still: Counter[str] = Counter()
    with writer.transaction() as transaction:
        for page in quarantine.pages(transaction.db, choice):
            for transaction.import_id, together in groupby(page, lambda row: row.import_id):
                rows = list(together)
                reader = Reader(options, plans, of_files=transaction.import_id is not None)
                read = reader.read([row.payload for row in rows], str)
                transaction.append(
                    numberings[transaction.import_id](Batch(read.years, [], read.ignored))
                )
                if transaction.import_id:
                    transaction.append(Batch(reader.finish().years))
                still += _settle(transaction.db, rows, read.refused)
    transaction.result.refused += still  # the store's running total has counted these already
    return transaction.result


def _settle(db: Connection, rows: Sequence[Quarantined], refused: list[Refusal]) -> Counter[str]:
    again = {int(refusal.place): refusal.reason for refusal in reversed(refused)}
    if freed := [row.id for at, row in enumerate(rows) if at not in again]:
        quarantine.drop(db, Choice(freed))
    kept = defaultdict(list)
    for at, reason in again.items():
        kept[rows[at].reason if reason in _VAGUE else reason].append(rows[at].id)
    for reason, numbers in kept.items():
        quarantine.reword(db, numbers, reason)
    return Counter({reason: len(numbers) for reason, numbers in kept.items()})
