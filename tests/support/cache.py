"""Where programs that tests fetch are kept between runs."""

import fcntl
import hashlib
import os
from contextlib import contextmanager
from pathlib import Path


@contextmanager
def installation(name, pins):
    """The folder for a program as the file `pins` describes it, locked against other test runs."""
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "trustcast"
    cache.mkdir(parents=True, exist_ok=True)
    with (cache / f"{name}.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield cache / f"{name}-{hashlib.sha256(pins.read_bytes()).hexdigest()[:12]}"
