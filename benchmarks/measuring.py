"""Timing a process or a call, and the environments that peers run in."""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from statistics import median
from typing import NamedTuple

TRUSTCAST = Path(sys.executable).with_name("trustcast")
SHARED = Path(__file__).parents[2] / "shared"


class Cost(NamedTuple):
    seconds: float
    mebibytes: float
    printed: str
    processor: float  # seconds, with those of its children


class Row(NamedTuple):
    """A line of the table in docs/speed.md."""

    work: str
    ours: str
    beside: str
    ratio: str
    target: str


def run(*command: object, **variables: str) -> Cost:
    """A whole process: its time, its peak memory and its output."""
    with tempfile.TemporaryFile("w+") as errors:
        started = time.perf_counter()
        words, environment = [str(word) for word in command], os.environ | variables
        process = subprocess.Popen(words, stdout=subprocess.PIPE, stderr=errors, env=environment)
        assert process.stdout
        printed = process.stdout.read().decode()
        _, status, used = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - started
        if status:
            errors.seek(0)
            sys.exit(f"{' '.join(words)} failed:\n{printed}{errors.read()[-3000:]}")
    return Cost(seconds, used.ru_maxrss / 1024, printed, used.ru_utime + used.ru_stime)


def seconds(call: Callable[[], object], times: int = 5) -> float:
    """The median of several calls."""
    taken = []
    for _ in range(times):
        started = time.perf_counter()
        call()
        taken.append(time.perf_counter() - started)
    return median(taken)


def peer_python(name: str, *packages: str) -> Path:
    """An interpreter with these packages alone, made once in the user's cache."""
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    folder = cache / "trustcast" / f"peer-{name}"
    python = folder / "bin/python"
    if not (folder / "ready").exists():
        run(sys.executable, "-m", "venv", folder)
        run(python, "-m", "pip", "install", *packages)
        (folder / "ready").touch()
    return python
