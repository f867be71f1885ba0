"""Files that name learners, which only their owner may read."""

import os
import stat
from pathlib import Path
from typing import BinaryIO, Literal

_OWNER_ONLY = 0o600


def open_private(path: Path, mode: Literal["wb", "xb", "ab"] = "wb") -> BinaryIO:
    """Open a file for writing with mode 0600, whatever the umask or the mode that it had."""
    return open(path, mode, opener=_opener)


def _opener(path: str, flags: int) -> int:
    descriptor = os.open(path, flags, _OWNER_ONLY)
    mode = os.fstat(descriptor).st_mode
    if stat.S_ISREG(mode) and mode & (stat.S_IRWXG | stat.S_IRWXO):  # not a pipe or a terminal
        os.chmod(path, _OWNER_ONLY)  # noqa: PTH101
    return descriptor
