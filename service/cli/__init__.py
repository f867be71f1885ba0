"""The command line. A command imports what it needs when it runs, so that `--help` is instant."""

import atexit
import gc
import signal
import sys
from importlib import import_module
from pkgutil import iter_modules

from service.cli.app import app
from trustcast.errors import InputError


def main() -> None:
    gc.set_threshold(100_000)  # events come by the million, and make no cycles
    atexit.register(gc.freeze)
    for module in iter_modules(__path__):  # each registers its commands on `app`
        import_module(f"{__name__}.{module.name}")
    # Unwind, so that a consumer leaves its group and the demo removes its store.
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    try:
        app()
    except (InputError, OSError) as error:
        sys.exit(f"Error: {error}")
