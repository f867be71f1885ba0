"""What is slow to make is made once in a run of the tests, for all of its workers."""

import fcntl
import hashlib
import os
import pickle
from functools import cache, wraps
from pathlib import Path
from tempfile import TemporaryDirectory

VARIABLE = "TEST_RUN_FOLDER"


@cache
def _own_folder():
    return TemporaryDirectory(prefix="trustcast-run-")


def run_folder():
    """It goes when the run ends, so nothing in it outlives a change to the code."""
    return Path(os.environ.get(VARIABLE) or _own_folder().name)


def once_per_run(make):
    """`functools.cache` across workers. The arguments and the result must be picklable."""

    @cache
    @wraps(make)
    def shared(*given, **named):
        call = pickle.dumps((make.__module__, make.__qualname__, given, sorted(named.items())))
        with (run_folder() / hashlib.sha256(call).hexdigest()).open("a+b") as file:
            fcntl.flock(file, fcntl.LOCK_EX)
            file.seek(0)
            if saved := file.read():
                return pickle.loads(saved)
            made = make(*given, **named)
            file.write(pickle.dumps(made))
            return made

    return shared
