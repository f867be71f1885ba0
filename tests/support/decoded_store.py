"""Searching a whole store, with whatever is packed or compressed decoded."""

import zlib

import pyarrow as pa
import sqlalchemy as sa

_DEFLATED = {("access_lists", "data"), ("kept_summaries", "data")}


def all_tables(store):
    found = sa.MetaData()
    found.reflect(store.engine)
    return found.tables


def texts(store):
    """Each table as one text."""
    with store.read() as db:
        return {name: "\n".join(_cells(db, table)) for name, table in all_tables(store).items()}


def holding(store, *words):
    """The tables in which any of the words stands."""
    return {name for name, text in texts(store).items() if any(word in text for word in words)}


def _cells(db, table):
    for row in db.execute(sa.select(table)):
        for column, cell in row._asdict().items():
            yield _spelt(zlib.decompress(cell) if (table.name, column) in _DEFLATED else cell)


def _spelt(cell):
    if not isinstance(cell, bytes):
        return str(cell)
    if cell.startswith(b"ARROW1"):
        columns = [each.combine_chunks() for each in pa.ipc.open_file(cell).read_all().columns]
        values = (getattr(column, "dictionary", column) for column in columns)
        return str([each.to_pylist() for each in values if not pa.types.is_primitive(each.type)])
    return cell.decode(errors="replace")
