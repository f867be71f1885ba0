"""The command line. A command imports what it needs when it runs, so that `--help` is instant."""

import atexit
import gc
import os
import signal
import sys
from importlib import import_module
from pkgutil import iter_modules

from jobs.allocator import keep_freed_memory
from service.cli.app import app
from trustcast.errors import InputError


def main() -> None:
    gc.set_threshold(250_000)  # neither loading libraries nor reading events makes cycles to free
    atexit.register(gc.freeze)
    keep_freed_memory()
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # more would only spin: see `one_thread`
    os.environ.setdefault("PYDANTIC_DISABLE_PLUGINS", "1")  # the search opens every package
    _register(sys.argv[1] if sys.argv[1:] else "")
    # Unwind, so that a consumer leaves its group and the demo removes its store.
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    try:
        app()
    except (InputError, OSError) as error:
        sys.exit(f"Error: {error}")


def _register(command: str) -> None:
    """Each module puts its commands on `app`. The others are spared if one is a command's own."""
    modules = [module.name for module in iter_modules(__path__)]
    if command in modules:
        import_module(f"{__name__}.{command}")
        functions = [each.callback for each in app.registered_commands if not each.name]
        if any(function and function.__name__ == command for function in functions):
            return
    for name in modules:
        import_module(f"{__name__}.{name}")
