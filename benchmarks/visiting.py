"""One page, in a process of its own: its processor time, and the memory that it adds."""

import gc
import re
import sys
import time
from pathlib import Path
from statistics import median

from benchmarks.measuring import run

TOKEN = "a-token-for-benchmarks"
_SLOW_SECONDS = 2  # such a page is asked for only once


def cost(path: str, user: str, **variables: str) -> tuple[float, float]:
    """Seconds and MiB. `user` is an address, a learner's id, or TOKEN."""
    printed = run(sys.executable, "-m", __name__, path, user, **variables).printed
    seconds, mebibytes = map(float, printed.split())
    return seconds, mebibytes


def _peak() -> float:
    """Unlike `getrusage`, this does not count the memory of the process that started this one."""
    return int(re.findall(r"VmHWM:\s+(\d+)", Path("/proc/self/status").read_text())[0]) / 1024


def _visit(path: str, user: str) -> None:
    from service.app import create_app
    from service.context import Context
    from tests.support.visiting import Visitor, signed_in

    gc.set_threshold(100_000)  # as the command line does
    app = create_app(Context.open())
    if user == TOKEN:
        (visitor := Visitor(app)).headers["authorization"] = f"Bearer {TOKEN}"
    else:
        visitor = signed_in(app, user) if "@" in user else signed_in(app, learner=user)
    before, taken = _peak(), list[float]()
    while len(taken) < 5 and sum(taken) < _SLOW_SECONDS:
        started = time.process_time()
        visitor.get(path).raise_for_status()
        taken.append(time.process_time() - started)
    print(median(taken), _peak() - before)


if __name__ == "__main__":
    _visit(*sys.argv[1:])
