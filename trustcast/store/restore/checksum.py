"""A checksum in a SQLite backup's header. SQLite's own check reads no cell's content.

It stands where SQLite leaves room for an application. A second one, of the header, shows that it
applies: SQLite changes the header when it writes to the file or copies it.
"""

import zlib
from pathlib import Path

_HEADER_BYTES, _COUNTERS = 100, slice(0, 60)
_OF_CONTENT, _OF_HEADER = slice(60, 64), slice(68, 72)  # user_version and application_id


def stamp(backup: Path) -> None:
    header, content = _read(backup)
    header[_OF_CONTENT], header[_OF_HEADER] = content, _bytes(zlib.crc32(header[_COUNTERS]))
    with backup.open("r+b") as file:
        file.write(header)


def is_wrong(backup: Path) -> bool:
    """False also for a file that has none, such as a store that was copied by hand."""
    header, content = _read(backup)
    applies = header[_OF_HEADER] == _bytes(zlib.crc32(header[_COUNTERS]))
    return applies and header[_OF_CONTENT] != content


def _read(backup: Path) -> tuple[bytearray, bytes]:
    """The header, and the checksum of the rest."""
    with backup.open("rb") as file:
        header, checksum = bytearray(file.read(_HEADER_BYTES)), 0
        while block := file.read(2**20):
            checksum = zlib.crc32(block, checksum)
    return header, _bytes(checksum)


def _bytes(checksum: int) -> bytes:
    return checksum.to_bytes(4)
