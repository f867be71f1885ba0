"""A version that changes with a module's source, so that nobody has to remember to raise it."""

import hashlib
import re
from collections.abc import Iterator
from functools import cache
from importlib import metadata
from os.path import isfile
from pathlib import Path

_ROOT = Path(__file__).parents[2]
_LIBRARIES = ("numpy", "pandas", "scipy", "scikit-learn")
# Parsing each file instead would take a tenth of a second in every process.
_IMPORT = re.compile(r"^ *(?:from +([\w.]+) +)?import +(\([^)]*\)|.*)", re.MULTILINE)
_PACKAGE = __name__.partition(".")[0]


@cache
def code_version(module: str, root: Path = _ROOT) -> str:
    """A hash of the module, of our modules that it imports, and of the libraries' versions.

    Imports are followed transitively, and also from inside functions.
    """
    sources: dict[str, str] = {}
    pending = [module]
    while pending:
        name = pending.pop()
        if name not in sources and (source := _source(name, root)) is not None:
            sources[name] = source
            pending += _own_imports(source)
    if not sources:
        raise FileNotFoundError(f"the source of {module} is not installed")
    return hashlib.sha256(repr((sorted(sources.items()), _library_versions())).encode()).hexdigest()


@cache
def _source(module: str, root: Path) -> str | None:
    stem = f"{root}/{module.replace('.', '/')}"
    for path in filter(isfile, (f"{stem}.py", f"{stem}/__init__.py")):
        return Path(path).read_text("utf-8")
    return None


@cache
def _own_imports(source: str) -> set[str]:
    return {name for name in _imports(source) if name.partition(".")[0] == _PACKAGE}


def _imports(source: str) -> Iterator[str]:
    """Every name that may be that of an imported module."""
    for package, names in _IMPORT.findall(source.replace("\\\n", " ")):
        yield package
        for name in re.findall(r"[\w.]+", names):
            yield f"{package}.{name}" if package else name


@cache
def _library_versions() -> tuple[str, ...]:
    return tuple(map(metadata.version, _LIBRARIES))
