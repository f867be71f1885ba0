"""How much memory a workbook would take, told before calamine opens it.

A stray cell in a far corner, or one long text that many cells share, takes no room in the file.
"""

import io
import re
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import suppress
from itertools import chain
from typing import IO, NamedTuple
from xml.parsers import expat

from consumers.files import source_file
from consumers.files.source_file import SourceFile, UnknownFormatError
from trustcast import limits
from trustcast.errors import InputError

_OPEN_DOCUMENT = "content.xml"
_ROW = re.compile(rb"""row r=["'](\d{1,10})""")
_FAR_COLUMN = re.compile(rb""" r=["']([A-Z]{2,9})""")
_SHARED_TEXT = re.compile(rb"""t=["']s["'][^<>]*>\s*<(?:\w+:)?v>\s*(\d{1,10})\s*<""")
_OVERLAP = 256  # bytes that are read again, so that no tag is cut in two
_ROW_HEADER, _FILLED_CELLS, _SHARED_CELL, _SHARED_STRING = 0, range(2, 12), 7, 19  # in .xlsb


class _Size(NamedTuple):
    cells: int
    text_bytes: int


def check(file: SourceFile) -> None:
    sizes = list(_zipped(file) if file.head.startswith(b"PK") else _xls(file))
    if sum(size.cells for size in sizes) > limits.WORKBOOK_CELLS:
        raise InputError(f"{file} spans more than {limits.WORKBOOK_CELLS:,} cells: save it as CSV")
    if sum(size.text_bytes for size in sizes) > limits.TEXT_BYTES:
        raise InputError(
            f"{file} has more than {limits.TEXT_BYTES // 2**20} MiB of text in its cells: save it "
            "as CSV"
        )


def _zipped(file: SourceFile) -> Iterator[_Size]:
    with source_file.zipped(file, limits.WORKBOOK_BYTES) as archive:
        lengths = []
        for name in archive.namelist():
            if name.lower().endswith(("sharedstrings.xml", "sharedstrings.bin")):
                with archive.open(name) as texts:
                    lengths = (_xlsb_lengths if _is_binary(name) else _shared_lengths)(texts)
        for name in archive.namelist():
            if name == _OPEN_DOCUMENT:
                with archive.open(name) as content:
                    yield _ods(content)
            elif "worksheets/" in name:
                with archive.open(name) as sheet:
                    yield (_xlsb if _is_binary(name) else _xlsx)(sheet, lengths)


def _is_binary(name: str) -> bool:
    return name.lower().endswith(".bin")


def _xls(file: SourceFile) -> Iterator[_Size]:
    """xlrd holds a shared text once, and no cell after the last of a row."""
    import xlrd

    source_file.check_unpacked_size(file, file.size, limits.WORKBOOK_BYTES)
    with file.open() as stream:
        content = stream.read()
    try:
        book = xlrd.open_workbook(
            file_contents=content, logfile=io.StringIO(), encoding_override="latin-1",
            on_demand=True, ragged_rows=True, ignore_workbook_corruption=True,
        )  # fmt: skip
        for number in range(book.nsheets):
            sheet = book.sheet_by_index(number)
            cells = chain.from_iterable(map(sheet.row_values, range(sheet.nrows)))
            uses = Counter(cells).items()
            text_bytes = sum(len(c.encode()) * n for c, n in uses if isinstance(c, str))
            yield _Size(sheet.nrows * sheet.ncols, text_bytes)
            book.unload_sheet(number)
    except Exception as error:  # it raises whatever the damage leads to
        cause = str(error)[:200] if isinstance(error, xlrd.XLRDError) else "it is damaged"
        raise UnknownFormatError(f"{file} cannot be read as a workbook: {cause}") from None


def _xlsb_lengths(texts: IO[bytes]) -> list[int]:
    strings = (data for kind, data in _records(texts) if kind == _SHARED_STRING)
    return [len(data[5:].decode("utf-16-le", "replace").encode()) for data in strings]


def _xlsb(sheet: IO[bytes], lengths: list[int]) -> _Size:
    rows = columns = text_bytes = row = 0
    for kind, data in _records(sheet):
        if kind == _ROW_HEADER:
            row = int.from_bytes(data[:4], "little")
        elif kind in _FILLED_CELLS:
            rows, columns = max(rows, row + 1), max(columns, int.from_bytes(data[:4], "little") + 1)
            if kind == _SHARED_CELL and (at := int.from_bytes(data[8:12], "little")) < len(lengths):
                text_bytes += lengths[at]
    return _Size(rows * columns, text_bytes)


def _records(part: IO[bytes]) -> Iterator[tuple[int, bytes]]:
    """A part of an .xlsb file: each record's type and size have seven bits to a byte."""

    def number(most_bytes: int) -> int:
        value = 0
        for shift in range(0, 7 * most_bytes, 7):
            byte = stream.read(1)[0]
            value |= (byte & 127) << shift
            if byte < 128:
                break
        return value

    stream = io.BytesIO(part.read())
    with suppress(IndexError):  # its end
        while True:
            yield number(2), stream.read(number(4))


def _shared_lengths(texts: IO[bytes]) -> list[int]:
    lengths: list[int] = []

    def start(tag: str, attributes: dict[str, str]) -> None:
        if tag.rpartition(":")[2] == "si":
            lengths.append(0)

    def characters(text: str) -> None:
        if lengths:
            lengths[-1] += len(text.encode())

    _parse(texts, start, characters)
    return lengths


def _xlsx(sheet: IO[bytes], lengths: list[int]) -> _Size:
    rows, columns, text_bytes, tail = 0, 26, 0, b""
    while more := sheet.read(source_file.BLOCK):
        block = tail + more
        rows = max(rows, 0, *map(int, _ROW.findall(block)))
        for letters in set(_FAR_COLUMN.findall(block)):
            place = sum((letter - 64) * 26**power for power, letter in enumerate(letters[::-1]))
            columns = max(columns, place)
        text_bytes += _shared_bytes(block, lengths) - _shared_bytes(tail, lengths)
        tail = block[-_OVERLAP:]
    return _Size(rows * columns, text_bytes)


def _shared_bytes(xml: bytes, lengths: list[int]) -> int:
    uses = Counter(_SHARED_TEXT.findall(xml))
    return sum(lengths[int(at)] * n for at, n in uses.items() if int(at) < len(lengths))


def _ods(content: IO[bytes]) -> _Size:
    """OpenDocument repeats rows, cells and spaces by a count. Empty cells at the end are free."""
    row = column = rows = columns = rows_above = text_bytes = 0
    row_repeats = copies = 1

    def start(tag: str, attributes: dict[str, str]) -> None:
        nonlocal row, column, rows, columns, rows_above, row_repeats, copies, text_bytes
        if tag == "table:table-row":
            row_repeats = int(attributes.get("table:number-rows-repeated", 1))
            row, column = row + row_repeats, 0
        elif tag.endswith("table-cell"):
            repeats = int(attributes.get("table:number-columns-repeated", 1))
            column, copies = column + repeats, 0
            if any("value" in name for name in attributes):
                rows, columns, copies = (
                    rows_above + row,
                    max(columns, column),
                    repeats * row_repeats,
                )
                characters(attributes.get("office:string-value", ""))
        elif tag == "text:s":
            text_bytes += copies * int(attributes.get("text:c", 1))
        elif tag == "table:table":
            rows_above, row = rows, 0

    def characters(text: str) -> None:
        nonlocal text_bytes
        text_bytes += copies * len(text.encode())

    _parse(content, start, characters)
    return _Size(rows * columns, text_bytes)


def _parse(
    xml: IO[bytes], start: Callable[[str, dict[str, str]], None], characters: Callable[[str], None]
) -> None:
    parser = expat.ParserCreate()
    parser.buffer_text = True
    parser.StartElementHandler, parser.CharacterDataHandler = start, characters
    with suppress(expat.ExpatError, ValueError):  # calamine will say what is wrong
        parser.ParseFile(xml)
