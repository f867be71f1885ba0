"""A JSON file as messages: its lines, or the items of the one array that it holds."""

from collections.abc import Iterator

import msgspec

from consumers.files.source_file import BLOCK, SourceFile, read_document
from consumers.streams import decoding
from consumers.streams.decoding import Place
from consumers.tables import json_rows
from trustcast import limits
from trustcast.errors import InputError

_BY_LINE = (".jsonl", ".ndjson")
_ITEMS = 20_000


class _Statements(msgspec.Struct):
    """What a record store answers to a query."""

    statements: list[msgspec.Raw] | None = None


def recognises(file: SourceFile) -> bool:
    if file.head.startswith((b"PK\3\4", b"PAR1", b"\xd0\xcf")):
        return False
    if json_rows.recognises(file):
        return False
    start = file.opening.lstrip()
    if file.where.suffix.lower() in (".json", *_BY_LINE):
        return bool(start)
    return start.startswith("{") or (start[:1] == "[" and start[1:].lstrip()[:1] == "{")


def messages(file: SourceFile) -> Iterator[tuple[list[bytes], Place]]:
    """Some messages at a time, with a way to name each."""
    first, *others = file.opening.strip().splitlines()
    if others and not isinstance(decoding.objects(first.encode(), BLOCK), str):
        return _lines(file)
    opens_document = first.startswith("[") or first.strip() == "{"
    by_line = file.where.suffix.lower() in _BY_LINE and not opens_document
    return _lines(file) if by_line else _items(file)


def _lines(file: SourceFile) -> Iterator[tuple[list[bytes], Place]]:
    with file.open_text() as text:
        done = 0
        while block := text.read(8 * BLOCK):
            rest = text.readline(limits.MESSAGE_BYTES)
            lines = (block + rest).encode().splitlines()
            if len(rest) == limits.MESSAGE_BYTES:
                most = limits.MESSAGE_BYTES // 2**20
                raise InputError(f"{file}, line {done + len(lines)} is over {most} MiB long")
            numbers = [n for n, line in enumerate(lines, done + 1) if line and not line.isspace()]
            full = lines if len(numbers) == len(lines) else [lines[n - done - 1] for n in numbers]
            yield full, _naming(f"{file}, line", numbers)
            done += len(lines)


def _items(file: SourceFile) -> Iterator[tuple[list[bytes], Place]]:
    content = read_document(file)
    try:
        document = msgspec.json.decode(content, type=list[msgspec.Raw] | _Statements)
    except RecursionError:
        raise InputError(f"{file} is nested more than {limits.NESTING} deep") from None
    except ValueError as error:
        raise InputError(f"{file} cannot be read: {error}") from None
    items = document if isinstance(document, list) else document.statements
    if items is None:
        items = [msgspec.Raw(content)]
    for start in range(0, len(items), _ITEMS):
        some = list(map(bytes, items[start : start + _ITEMS]))
        yield some, _naming(f"{file}, item", list(range(start + 1, start + 1 + len(some))))


def _naming(prefix: str, numbers: list[int]) -> Place:
    return lambda position: f"{prefix} {numbers[position]}"
