"""Following a table by its ids, without missing a row that commits after a later one.

Ids are counted in buckets. A bucket that lacks some is remembered with its count, and read again
if that changes. Reading a row twice does no harm.
"""

from collections.abc import Iterator
from dataclasses import dataclass

from consumers.moodle.database.site import Site
from trustcast.store.moodle.records import Gap, Watermark

BUCKET = 1024
MAX_GAPS = 1024  # buckets; the oldest are forgotten first
GAP_SECONDS = 30 * 86_400
Span = tuple[int, int]  # the first id and the last


@dataclass(frozen=True)
class Unread:
    """What a table has beyond a watermark, and the watermark once that is read."""

    late: list[Span]
    after: int
    watermark: Watermark

    @property
    def spans(self) -> list[Span]:
        head = self.watermark.position
        return self.late + [(self.after + 1, head)] * (head > self.after)

    def parts(self, site: Site, table: str, size: int) -> Iterator["Unread"]:
        """The same in steps of at most `size` new ids, a multiple of the bucket."""
        late, after, head = self.late, self.after, self.watermark.position
        while late or after < head:
            first = site.rows(f"SELECT MIN(id) FROM {{{table}}} WHERE id > {after}")[0][0] or head
            last = min(first // BUCKET * BUCKET + size - 1, head)
            gaps = [gap for gap in self.watermark.gaps if gap.bucket * BUCKET <= last]
            yield Unread(late, after, Watermark(last, gaps))
            late, after = [], last


def within(column: str, spans: list[Span]) -> str:
    ranges = " OR ".join(f"{column} BETWEEN {first} AND {last}" for first, last in spans)
    return f"({ranges or '1 = 0'})"


def unread(site: Site, table: str, known: Watermark, now: int) -> Unread:
    """Call it before reading the rows: whatever commits after it is then found the next time."""
    if not site.has(table):
        return Unread([], known.position, known)
    with site.snapshot():
        head = int(site.rows(f"SELECT MAX(id) FROM {{{table}}}")[0][0] or 0)
        after = min(known.position, head)  # lower after Moodle is restored from a backup
        old = {gap.bucket: gap for gap in known.gaps if gap.bucket * BUCKET <= after}
        counts = _counts(site, table, _spans(sorted(old), after))
        late = [bucket for bucket, gap in old.items() if counts.get(bucket, 0) != gap.rows]
        recent = range(max(after // BUCKET, head // BUCKET - MAX_GAPS + 1), head // BUCKET + 1)
        if head > after:
            counts |= dict.fromkeys(recent, 0) | _counts(site, table, _spans(list(recent), head))
    fresh = set(recent) if head > after else set()
    seen = {b: g.seen for b, g in old.items() if now - g.seen < GAP_SECONDS}
    gaps = [
        Gap(bucket, counts.get(bucket, 0), since)
        for bucket, since in sorted((seen | dict.fromkeys(fresh, now)).items())
        if counts.get(bucket, 0) < _size(bucket, head)
    ]
    return Unread(_spans(sorted(late), after), after, Watermark(head, gaps[-MAX_GAPS:]))


def _size(bucket: int, head: int) -> int:
    return min((bucket + 1) * BUCKET - 1, head) - max(bucket * BUCKET, 1) + 1


def _spans(buckets: list[int], head: int) -> list[Span]:
    spans: list[Span] = []
    for bucket in buckets:
        first = bucket * BUCKET
        if spans and spans[-1][1] == first - 1:
            first = spans.pop()[0]
        spans.append((first, min((bucket + 1) * BUCKET - 1, head)))
    return spans


def _counts(site: Site, table: str, spans: list[Span]) -> dict[int, int]:
    if not spans:
        return {}
    bucket = f"id {site.driver.divide} {BUCKET}"
    sql = f"SELECT {bucket}, COUNT(*) FROM {{{table}}} WHERE {within('id', spans)} GROUP BY 1"
    return {int(number): count for number, count in site.rows(sql)}
