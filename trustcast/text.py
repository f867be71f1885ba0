"""The one place that decides how the bytes of a user's file become text."""

import logging
import re
from pathlib import Path
from typing import IO

DEFAULT_ENCODING = "cp1252"  # what spreadsheets write in Western Europe and the Americas
SETTING = "`encoding` under [reading] in the settings"
_BLOCK = 2**20
_ACCENTED_WORD = r"\w{0,20}[^\0-\x7f\s][\w\x80-\U0010ffff]{0,20}"  # slow to compile

_log = logging.getLogger(__name__)


def encoding_of(
    stream: IO[bytes], source: object, stated: str | None = None, *, private: bool = False
) -> str:
    """The codec for a file: its own if it is Unicode, and otherwise the one that is `stated`.

    With none stated, the user is told what was taken. No word of a `private` file is shown.
    """
    blocks = iter(lambda: stream.read(_BLOCK), b"")
    sample = next((block for block in blocks if not block.isascii()), None)
    if sample is None:
        return stated or "utf-8"
    import chardet

    detected = chardet.detect(sample, max_bytes=_BLOCK)["encoding"] or ""
    if detected.lower().startswith("utf"):
        return detected
    if not stated:
        advice = "If its accents come out wrong, save it as UTF-8"
        if not private and (
            word := re.search(_ACCENTED_WORD, sample.decode(DEFAULT_ENCODING, "replace"))
        ):
            advice = f"One word reads {word[0]!r}. If that is wrong, set {SETTING}"
        _log.warning("%s is not Unicode, and is read as %s. %s.", source, DEFAULT_ENCODING, advice)
    return stated or DEFAULT_ENCODING


def read(path: Path) -> str:
    """A small file that may hold secrets, such as the settings."""
    with path.open("rb") as stream:
        return path.read_text(encoding_of(stream, path, private=True))
