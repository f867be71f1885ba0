"""The files that the user names, on their own, in folders or in zips."""

import csv
import io
import lzma
import os
import zipfile
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path, PurePath
from typing import IO

import pyarrow as pa

from trustcast import limits, text
from trustcast.errors import InputError

BLOCK = 2**20
_READ_ERRORS = (
    csv.Error, EOFError, lzma.LZMAError, NotImplementedError, OSError, pa.ArrowException,
    zipfile.BadZipFile, zlib.error,
)  # fmt: skip
_DATA = (".csv", ".tsv", ".xlsx", ".xls", ".xlsb", ".ods", ".parquet", ".json", ".jsonl", ".ndjson")
_WORKBOOK_MEMBERS = {"xl/workbook.xml", "xl/workbook.bin", "content.xml"}


class UnknownFormatError(InputError):
    """A file is in none of the formats."""


@dataclass(frozen=True, eq=False)
class SourceFile:
    path: Path
    member: str | None = None  # its name inside the zip at `path`
    stated_encoding: str | None = None
    named: bool = True  # by the user, and not just found in a folder
    is_ascii: bool = False  # known to be, so that it need not be scanned for its encoding

    def __eq__(self, other: object) -> bool:
        return isinstance(other, SourceFile) and self._identity == other._identity

    def __hash__(self) -> int:
        return hash(self._identity)

    @cached_property
    def _identity(self) -> tuple[Path, str | None]:
        return self.path.resolve(), self.member

    @property
    def holds_data(self) -> bool:
        """Whether it is an error if this is in no known format."""
        return self.named or self.where.suffix.lower() in _DATA

    def __str__(self) -> str:
        return str(self.where).encode(errors="replace").decode()

    @property
    def where(self) -> PurePath:
        return self.path / self.member.lstrip("/") if self.member else self.path

    @property
    def size(self) -> int:
        if self.member is None:
            return self.path.stat().st_size
        with zipfile.ZipFile(self.path) as archive:
            return archive.getinfo(self.member).file_size

    @contextmanager
    def open(self) -> Iterator[IO[bytes]]:
        """The bytes. Whatever damage a library then finds in them becomes an `InputError`."""
        with _as_input_errors(self):
            if self.member is None:
                _check_size(self, self.size, limits.FILE_BYTES, "is")
                with self.path.open("rb") as stream:
                    yield stream
            else:
                with zipfile.ZipFile(self.path) as archive, archive.open(self.member) as stream:
                    yield stream

    @contextmanager
    def open_for_arrow(self) -> Iterator[IO[bytes] | pa.NativeFile]:
        """Like `open`. Arrow reads a file that is not in a zip without waiting for the GIL."""
        with self.open() as stream:
            yield stream if self.member else pa.OSFile(os.fsencode(self.path.absolute()))

    @property
    def head(self) -> bytes:
        with self.open() as stream:
            return stream.read(BLOCK)

    @cached_property
    def encoding(self) -> str:
        if self.is_ascii:
            return "utf-8"
        with self.open() as stream:
            return text.encoding_of(stream, self, self.stated_encoding)

    @contextmanager
    def open_text(self, errors: str = "strict") -> Iterator[IO[str]]:
        """The text, with its line ends as they are."""
        with self.open() as stream:
            yield io.TextIOWrapper(stream, self.encoding, errors, newline="")

    @property
    def opening(self) -> str:
        """The start of the text."""
        with self.open_text("replace") as stream:
            return stream.read(BLOCK)


def read_document(file: SourceFile) -> bytes:
    """A file that is one JSON document, as UTF-8."""
    if file.size > limits.DOCUMENT_BYTES:
        most = limits.DOCUMENT_BYTES // 2**20
        raise InputError(f"{file} is over {most:,} MiB of JSON: write one event to a line")
    with file.open_text() as stream:
        return stream.read().encode()


def listed(paths: Sequence[Path], encoding: str | None = None) -> list[SourceFile]:
    """Each file once, with folders and zips opened. Hidden files in them are left out."""
    found = []
    for path in paths:
        if not path.is_dir():
            found += _unzipped(SourceFile(path, None, encoding))
            continue
        inside = [each for each in sorted(path.rglob("*")) if _is_visible(each.relative_to(path))]
        for each in filter(Path.is_file, inside):
            file = SourceFile(each, None, encoding, named=False)
            found += _unzipped(file) if each.suffix.lower() == ".zip" else [file]
    return list(dict.fromkeys(found))


def _unzipped(file: SourceFile) -> list[SourceFile]:
    if file.head.startswith(b"\x1f\x8b"):
        raise InputError(f"{file} is packed with gzip: unpack it first")
    if not file.head.startswith(b"PK\3\4"):
        return [file]
    with zipped(file, limits.UNPACKED_BYTES) as archive:
        names = sorted({each.filename for each in archive.infolist() if each.file_size})
    if _WORKBOOK_MEMBERS.intersection(names):
        return [file]
    return [
        replace(file, member=name, named=False) for name in names if _is_visible(PurePath(name))
    ]


@contextmanager
def zipped(file: SourceFile, max_bytes: int) -> Iterator[zipfile.ZipFile]:
    """A zip that is safe to unpack: `zipfile` reads no more than the sizes that it declares."""
    with file.open() as stream, zipfile.ZipFile(stream) as archive:
        members = archive.infolist()
        check_unpacked_size(file, sum(each.file_size for each in members), max_bytes)
        if any(each.flag_bits & 1 for each in members):
            raise InputError(f"{file} is locked with a password")
        yield archive


def check_unpacked_size(file: SourceFile, size: int, max_bytes: int) -> None:
    _check_size(file, size, max_bytes, "unpacks to")


def _check_size(file: SourceFile, size: int, max_bytes: int, verb: str) -> None:
    if size > max_bytes:
        raise InputError(f"{file} {verb} more than {max_bytes // 2**20:,} MiB: split it")


def _is_visible(path: PurePath) -> bool:
    return not any(chunk.startswith((".", "~$", "__MACOSX")) for chunk in path.parts)


@contextmanager
def _as_input_errors(file: SourceFile) -> Iterator[None]:
    try:
        yield
    except UnicodeError:
        raise InputError(
            f"{file} is not {file.encoding} throughout: save it as UTF-8, or set {text.SETTING}"
        ) from None
    except _READ_ERRORS as error:
        cause = getattr(error, "strerror", None) or str(error)[:200]
        raise InputError(f"{file} cannot be read: {cause}") from None
