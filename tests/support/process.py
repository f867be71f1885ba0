"""A real server as a child process on 127.0.0.1, with its data in a folder of its own."""

import fcntl
import os
import shutil
import signal
import socket
import subprocess
import tempfile
from contextlib import suppress
from functools import cache
from pathlib import Path

import httpx

from tests.support.waiting import wait_until

HOST = "127.0.0.1"
_UNTRIED_PORTS = iter(range(12_000, 32_000))  # below those given to outgoing connections


class MissingProgramError(Exception):
    """A program is not installed; the message says where to get it."""


def find_program(*names, install, path=None):
    for name in names:
        if found := shutil.which(name, path=path):
            return found
    raise MissingProgramError(f"{names[0]} is not installed ({install})")


def free_port():
    """A port that no other call gets, here or in another process, while this process lives.

    A probe alone would give it out again before its server binds it, or during a restart.
    """
    for port in _UNTRIED_PORTS:
        with socket.socket() as probe, suppress(OSError):
            fcntl.lockf(_reservations(), fcntl.LOCK_EX | fcntl.LOCK_NB, 1, port)
            probe.bind((HOST, port))
            return port
    raise OSError("No free port")


@cache
def _reservations():
    """A lock on this file's nth byte reserves port n."""
    return os.open(f"/tmp/trustcast-ports-{os.getuid()}", os.O_CREAT | os.O_WRONLY)


class Server:
    """Use it in a `with` block. `stop` and `start` keep the port and the data."""

    stop_signal = signal.SIGTERM

    def __init__(self):
        self.folder = Path(tempfile.mkdtemp(prefix=f"trustcast-{type(self).__name__.lower()}-"))
        self.port = free_port()
        self.process = None
        self.launch = {}  # further arguments of `Popen`

    def prepare(self):
        """Write what the first start needs."""

    def command(self):
        raise NotImplementedError

    def ready(self):
        raise NotImplementedError

    @property
    def log(self):
        return (self.folder / "log").read_text()

    def run(self, *command):
        """Run one of the server's own tools to its end."""
        done = subprocess.run(
            command, cwd=self.folder, capture_output=True, text=True, **self.launch
        )
        if done.returncode:
            raise RuntimeError(f"{command[0]} failed:\n{done.stdout}{done.stderr}")

    def start(self):
        with (self.folder / "log").open("a") as log:
            self.process = subprocess.Popen(
                self.command(), cwd=self.folder, stdout=log, stderr=log, **self.launch
            )
        name = type(self).__name__
        wait_until(lambda: self.process.poll() is not None or self.ready(), 240, f"{name} to start")
        if self.process.poll() is not None:
            raise RuntimeError(f"{name} exited:\n{self.log[-4000:]}")

    def stop(self, how=None):
        """Stop in good order, or by the signal given."""
        if self.process:
            self.process.send_signal(how or self.stop_signal)
            try:
                self.process.wait(60)
            finally:
                self.process.kill()
                self.process = None

    def restart(self):
        self.stop()
        self.start()

    def __enter__(self):
        try:
            self.prepare()
            self.start()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_):
        self.stop()
        shutil.rmtree(self.folder)


class WebServer(Server):
    """One that speaks HTTP, and is ready when `ready_path` answers."""

    def __init__(self):
        super().__init__()
        self.address = f"{HOST}:{self.port}"
        self.http = httpx.Client(base_url=f"http://{self.address}", timeout=60, trust_env=False)

    def ready(self):
        try:
            return self.http.get(self.ready_path).is_success
        except httpx.TransportError:
            return False
