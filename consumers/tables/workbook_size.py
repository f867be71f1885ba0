"""How much memory a workbook would take, told from its XML before it is opened.

A stray cell in a far corner, or one long text that many cells share, takes no room in the file.
"""

import re
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from typing import IO, NamedTuple
from xml.parsers import expat

from consumers.files import source_file
from consumers.files.source_file import SourceFile
from trustcast import limits
from trustcast.errors import InputError

_OPEN_DOCUMENT = "content.xml"
_ROW = re.compile(rb"""row r=["'](\d{1,10})""")
_FAR_COLUMN = re.compile(rb""" r=["']([A-Z]{2,9})""")
_SHARED_TEXT = re.compile(rb"""t=["']s["'][^<>]*>\s*<(?:\w+:)?v>\s*(\d{1,10})\s*<""")
_OVERLAP = 256  # bytes that are read again, so that no tag is cut in two


class _Size(NamedTuple):
    cells: int
    text_bytes: int


def check(file: SourceFile) -> None:
    with source_file.zipped(file, limits.WORKBOOK_BYTES) as archive:
        lengths, sizes = [], []
        for name in archive.namelist():
            if name.lower().endswith("sharedstrings.xml"):
                with archive.open(name) as texts:
                    lengths = _shared_lengths(texts)
        for name in archive.namelist():
            if "worksheets/" in name or name == _OPEN_DOCUMENT:
                with archive.open(name) as sheet:
                    sizes.append(_ods(sheet) if name == _OPEN_DOCUMENT else _xlsx(sheet, lengths))
    if sum(size.cells for size in sizes) > limits.WORKBOOK_CELLS:
        raise InputError(f"{file} spans more than {limits.WORKBOOK_CELLS:,} cells: save it as CSV")
    if sum(size.text_bytes for size in sizes) > limits.TEXT_BYTES:
        raise InputError(
            f"{file} has more than {limits.TEXT_BYTES // 2**20} MiB of text in its cells: save it "
            "as CSV"
        )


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
