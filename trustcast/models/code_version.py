"""A version that changes with a module's source, so that nobody has to remember to raise it."""

import ast
import hashlib
from collections.abc import Iterator
from functools import cache
from importlib import metadata
from pathlib import Path

_ROOT = Path(__file__).parents[2]
_LIBRARIES = ("numpy", "pandas", "scipy", "scikit-learn")


@cache
def code_version(module: str, root: Path = _ROOT) -> str:
    """A hash of the module, of our modules that it imports, and of the libraries' versions.

    Imports are followed transitively, and also from inside functions.
    """
    sources: dict[str, str] = {}
    pending = [module]
    while pending:
        name = pending.pop()
        if name not in sources and (path := _path(name, root)):
            sources[name] = path.read_text("utf-8")
            pending += _imports(sources[name])
    if not sources:
        raise FileNotFoundError(f"the source of {module} is not installed")
    return hashlib.sha256(repr((sorted(sources.items()), _library_versions())).encode()).hexdigest()


def _path(module: str, root: Path) -> Path | None:
    stem = root.joinpath(*module.split("."))
    candidates = (stem.with_suffix(".py"), stem / "__init__.py")
    is_ours = module.partition(".")[0] == __name__.partition(".")[0]
    return next((path for path in candidates if is_ours and path.is_file()), None)


@cache
def _imports(source: str) -> tuple[str, ...]:
    return tuple(_imported(ast.parse(source)))


def _imported(node: ast.AST) -> Iterator[str]:
    if isinstance(node, ast.Import):
        yield from (alias.name for alias in node.names)
    elif isinstance(node, ast.ImportFrom) and node.module:
        yield node.module
        yield from (f"{node.module}.{alias.name}" for alias in node.names)
    elif not isinstance(node, ast.expr):  # an expression holds no import
        for child in ast.iter_child_nodes(node):
            yield from _imported(child)


@cache
def _library_versions() -> tuple[str, ...]:
    return tuple(map(metadata.version, _LIBRARIES))
