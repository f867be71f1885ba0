"""The `trustcast` command in a process that is forked with the product already imported.

Only its timing differs from the command's: the clock is simulated, and timers fire in rounds.
"""

import logging
import multiprocessing
import os
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor, wait
from datetime import UTC, datetime
from multiprocessing.sharedctypes import RawValue

from apscheduler.schedulers.background import BackgroundScheduler

from service import cli
from trustcast import clock

_SPEED = 0.02  # so that no limit on waiting is reached just because the machine is slow


class Timing:
    """A deployment's clock, which creeps between jumps, and its round."""

    def __init__(self):
        self._offset, self.round = RawValue("d"), RawValue("q")

    def time(self):
        return _SPEED * time.monotonic() + self._offset.value

    def now(self):
        return datetime.fromtimestamp(self.time(), UTC)

    def jump_to(self, moment):
        self._offset.value = moment.timestamp() - _SPEED * time.monotonic()

    def skip(self, seconds):
        self._offset.value += seconds

    def install(self, finished_round):
        clock.now, time.time = self.now, self.time
        start = BackgroundScheduler.start

        def start_in_rounds(scheduler):
            start(scheduler, paused=True)
            arguments = (scheduler.get_jobs(), finished_round)
            threading.Thread(target=self._rounds, args=arguments, daemon=True).start()

        BackgroundScheduler.start = start_in_rounds

    def _rounds(self, timed, finished_round):
        """In each round, the jobs whose interval has passed run at once, as the timers run them."""
        started = {job.id: 0 for job in timed}
        threads = ThreadPoolExecutor(len(timed))
        while True:
            while (number := self.round.value) == finished_round.value:
                time.sleep(0.02)
            due = [x for x in timed if self.time() - started[x.id] >= x.trigger.interval_length]
            started |= {job.id: self.time() for job in due}
            wait([threads.submit(job.func, *job.args) for job in due])
            finished_round.value = number


def main(arguments, variables, log, timing, finished_round, kills):
    os.chdir(log.parent)
    os.environ.update(variables)
    sys.stdin, sys.argv = open(os.devnull), ["trustcast", *arguments]  # noqa: PTH123, SIM115
    with log.open("a") as file:
        for stream in (1, 2):
            os.dup2(file.fileno(), stream)
    threading.Thread(target=_end_with_parent, daemon=True).start()
    logging.getLogger("kafka").addHandler(logging.NullHandler())
    logging.getLogger("kafka").propagate = False  # so that the errors logged are the product's own
    timing.install(finished_round)
    kills.install()
    cli.main()


def _end_with_parent():
    multiprocessing.parent_process().join()
    os._exit(1)
