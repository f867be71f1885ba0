"""Running the command-line tools that check the deployment's files."""

import subprocess
from pathlib import Path

from tests.support.process import find_program
from tests.support.servers import or_skip

ROOT = Path(__file__).parents[2]
SOURCES = {
    "amtool": "Debian's prometheus-alertmanager",
    "docker-compose": "conda-forge's docker-compose",
    "helm": "conda-forge's kubernetes-helm",
    "node": "conda-forge's nodejs",
    "promtool": "Debian's prometheus",
}


class FailedError(AssertionError):
    """A program exited with an error; the message is what it printed."""


def output(name, *arguments, **more):
    """What a program prints when run in the checkout. The test is skipped if it is missing."""
    program = or_skip(find_program, name, install=SOURCES.get(name, "see docs/deployment.md"))
    done = subprocess.run([program, *arguments], cwd=ROOT, capture_output=True, text=True, **more)
    if done.returncode:
        raise FailedError(done.stdout + done.stderr)
    return done.stdout
