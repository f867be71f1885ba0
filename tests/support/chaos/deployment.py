"""Every role as a process, under a supervisor that only starts again those that are killed."""

import json
import multiprocessing
import os
import re
import signal
import time
from multiprocessing.sharedctypes import RawValue
from pathlib import Path

import httpx

from tests.support.chaos.child import Timing, main
from tests.support.chaos.kills import Kills
from tests.support.process import HOST, free_port

ROLES = {"consumer": ["consume"], "scheduler": ["schedule"], "web": ["serve", "--web-only"]}
_OUTAGE = re.compile("the store failed|Cannot (read|reach) Moodle")
_FORKING = multiprocessing.get_context("forkserver")
_FORKING.set_forkserver_preload(["__main__", main.__module__, f"{__package__}.preload"])


class Process:
    def __init__(self, deployment, name, arguments):
        self._deployment, self.name, self._arguments = deployment, name, arguments
        self.port, self.finished_round = free_port(), RawValue("q", deployment.timing.round.value)
        self._log = deployment.folder / f"{name}.log"
        self._log.touch()
        self.start()

    def start(self):
        own = self._deployment
        variables = own.variables | {"TRUSTCAST_PORT": str(self.port)}
        shared = (own.timing, self.finished_round, own.kills)
        arguments = (self._arguments, variables, self._log, *shared)
        self._process = _FORKING.Process(target=main, args=arguments)
        self._process.start()
        self.pid = self._process.pid

    @property
    def exit_code(self):
        return self._process.exitcode

    @property
    def log(self):
        return self._log.read_text()

    @property
    def memory(self):
        """Resident bytes, less those of files such as libraries."""
        _, resident, shared, *_ = Path(f"/proc/{self.pid}/statm").read_text().split()
        return (int(resident) - int(shared)) * os.sysconf("SC_PAGE_SIZE")

    def signal(self, number):
        """Returns whether it was running."""
        if is_running := self.exit_code is None:
            os.kill(self.pid, number)
        return is_running

    def stop(self, how):
        was_running = self.signal(how)
        self._process.join()
        return was_running


class Deployment:
    """`before_restart` is called whenever a process has died of SIGKILL."""

    def __init__(self, folder, settings, replicas, patience):
        self.folder, self._replicas, self.patience = folder, replicas, patience
        self.variables = {
            f"TRUSTCAST_{name.upper()}": value if isinstance(value, str) else json.dumps(value)
            for name, value in settings.items()
        }
        self.variables["LOKY_MAX_CPU_COUNT"] = "1"  # a worker would not have the simulated clock
        self.timing, self.kills = Timing(), Kills(folder / "kills")
        self.http = httpx.Client(timeout=patience, trust_env=False)
        self.roles, self._commands, self.restarts = {}, [], 0
        self.before_restart = lambda: None

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.stop(signal.SIGKILL)
        self.http.close()

    @property
    def processes(self):
        return [each for replicas in self.roles.values() for each in replicas]

    def start(self):
        self.roles = {
            role: [Process(self, f"{role}-{n + 1}", arguments) for n in range(self._replicas[role])]
            for role, arguments in ROLES.items()
        }
        self.wait_until(lambda: all(self.ask(x, "GET", "/readyz") for x in self.processes), "roles")

    def stop(self, how=signal.SIGTERM):
        for each in [*self.processes, *self._commands]:
            each.stop(how)
        self.roles, self._commands = {}, []

    def begin(self, *arguments):
        """Start a command. One that is killed is run again."""
        self._commands.append(Process(self, arguments[0], arguments))

    def finish_commands(self):
        self.wait_until(lambda: all(x.exit_code == 0 for x in self._commands), "the commands")
        self._commands = []

    def run(self, *arguments):
        self.begin(*arguments)
        self.finish_commands()

    def begin_round(self):
        self.timing.round.value += 1

    def finish_round(self):
        number, schedulers = self.timing.round.value, self.roles["scheduler"]
        self.wait_until(
            lambda: all(x.finished_round.value == number for x in schedulers), "a round"
        )

    def ask(self, process, method, path, **request):
        """The response, or None if the client should try again."""
        try:
            response = self.http.request(method, f"http://{HOST}:{process.port}{path}", **request)
        except httpx.TransportError:
            return None
        if response.status_code == 422:  # all of a post may be an erased learner's
            return response
        return None if response.status_code == 503 else response.raise_for_status()

    def wait_until(self, condition, what):
        deadline = time.monotonic() + self.patience
        while True:
            self._supervise()
            if result := condition():
                return result
            assert time.monotonic() < deadline, f"Waited too long for {what}\n{self.errors()}"
            time.sleep(0.03)

    def _supervise(self):
        for each in [*self.processes, *self._commands]:
            if (code := each.exit_code) == -signal.SIGKILL:
                self.restarts += 1
                self.before_restart()
                each.start()
            elif code and "Cannot open the store" in each.log[-1000:]:  # its server was away
                each.start()
            elif code is not None:
                assert code == 0 and each in self._commands, f"{each.name}:\n{each.log[-4000:]}"

    def errors(self):
        """What any process has logged as an error, each once, unless a server was away."""
        logs = "".join(file.read_text() for file in self.folder.glob("*.log"))
        found = set(re.findall(r"(?:ERROR |^Exception in ).*", logs, re.MULTILINE))
        return sorted(line for line in found if not _OUTAGE.search(line))
