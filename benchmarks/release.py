"""Version 0.1.0, taken from this repository's history, as a peer."""

import io
import subprocess
import sys
import tarfile
from compileall import compile_dir
from pathlib import Path

COMMIT = "2b67d37"


def unpack(folder: Path) -> list[str]:
    """Put its source in `folder`. Returns the start of a command that runs Python with it."""
    archive = subprocess.check_output(["git", "archive", COMMIT], cwd=Path(__file__).parents[1])
    with tarfile.open(fileobj=io.BytesIO(archive)) as files:
        files.extractall(folder)
    compile_dir(folder, quiet=2)
    return ["env", f"PYTHONPATH={folder}", sys.executable, "-P"]
