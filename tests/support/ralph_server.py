"""Ralph, the learning record store, forwarding what it is sent. It has its own environment."""

import json
import subprocess
import sys
from pathlib import Path

from tests.support.cache import installation
from tests.support.process import HOST, MissingProgramError, WebServer

PINS = Path(__file__).with_name("ralph_requirements.txt")


def programs():
    """The `bin` folder of Ralph's environment, which is made once in the user's cache."""
    with installation("ralph", PINS) as folder:
        if not (folder / "ready").exists():
            for command in (
                [sys.executable, "-m", "venv", "--clear", folder],
                [folder / "bin/python", "-m", "pip", "install", "--quiet", "-r", PINS],
            ):
                done = subprocess.run(command, capture_output=True, text=True)
                if done.returncode:
                    raise MissingProgramError(f"pip could not install Ralph: {done.stderr[-300:]}")
            (folder / "ready").touch()
    return folder / "bin"


class Ralph(WebServer):
    ready_path = "/__lbheartbeat__"

    def __init__(self, forward_to, password):
        self.programs = programs()
        super().__init__()
        self.http.auth = ("moodle", "secret")
        self.http.headers["X-Experience-API-Version"] = "1.0.3"
        forwarding = {"url": forward_to, "is_active": True, "max_retries": 1, "timeout": 20}
        forwarding |= {"basic_username": "ralph", "basic_password": password}
        variables = {
            "RALPH_APP_DIR": str(self.folder),
            "RALPH_RUNSERVER_BACKEND": "fs",
            "RALPH_BACKENDS__LRS__FS__DEFAULT_DIRECTORY_PATH": str(self.folder / "statements"),
            "RALPH_XAPI_FORWARDINGS": json.dumps([forwarding]),
        }
        self.launch = {"env": variables}

    def prepare(self):
        user = ["-u", "moodle", "-p", "secret", "-s", "all", "-M", "mailto:moodle@school.example"]
        self.run(self.programs / "ralph", "auth", *user, "--write-to-disk")

    def command(self):
        return [self.programs / "uvicorn", "ralph.api:app", f"--host={HOST}", f"--port={self.port}"]

    def send(self, method, statements, **query):
        """Ralph's file backend writes its file only once, so each request starts with none."""
        for file in (self.folder / "statements").glob("*"):
            file.unlink()
        self.http.request(
            method, "/xAPI/statements", params=query, json=statements
        ).raise_for_status()
