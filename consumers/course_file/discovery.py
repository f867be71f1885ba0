"""Finding course files, and the exports that they list."""

import glob
from functools import lru_cache
from pathlib import Path

from consumers.common.options import ReadingOptions
from consumers.course_file.schema import CourseFile, parse
from trustcast import text
from trustcast.errors import InputError


def named_in(options: ReadingOptions) -> list[CourseFile]:
    """The course files of the settings, as they are now: an edit needs no restart."""
    try:
        paths = [path for each in options.course_files for path in matching(Path(), each)]
        return [_loaded(path, path.stat().st_mtime_ns) for path in paths]
    except (OSError, UnicodeError) as error:
        raise InputError(f"reading.course_files: {error}") from None


@lru_cache(2**12)
def _loaded(path: Path, modified: int) -> CourseFile:
    return parse(text.read(path), path)


def matching(folder: Path, pattern: str) -> list[Path]:
    """A pattern may match nothing yet. A plain path is given even if it is not there."""
    if not glob.has_magic(pattern) or (folder / pattern).exists():
        return [folder / pattern]
    found = glob.glob(pattern, root_dir=folder, recursive=True)  # noqa: PTH207 (it may be absolute)
    return [folder / each for each in sorted(found)]
