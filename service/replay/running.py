"""Runs the replays that were asked for, and delivers each one."""

import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING
from urllib.parse import quote

from jobs.replay.run import Replay, Watcher, replay, replay_all
from service.replay import files, summary
from service.replay.reading import Source
from trustcast.errors import InputError
from trustcast.events.batch import YearId
from trustcast.state import CourseYear

if TYPE_CHECKING:
    from service.replay.programs import ReplayedPrograms


@dataclass(frozen=True)
class Replays:
    source: Source
    out: Path
    holdout: float | None
    save: bool
    programs: "ReplayedPrograms | None" = None  # when every course is replayed
    calls: int | None = None  # a week

    def run(self, years: Mapping[YearId, CourseYear], names: Sequence[YearId]) -> int:
        """Returns how many failed. Of several years, each gets a folder, and none stops another."""
        if len(names) == 1:
            with _bar(f"{' '.join(names[0])}, weeks") as watch:
                done = replay(
                    years,
                    names[0],
                    holdout=self.holdout,
                    explain=self.save,
                    calls=self.calls,
                    progress=watch,
                )
            self._deliver(done, self.out)
            return 0
        failures, cluster = 0, self.source.settings.dask_address
        with _bar("Courses") as watch:
            results = replay_all(
                years, names, cluster, holdout=self.holdout, explain=self.save, calls=self.calls
            )
            for count, (name, result) in enumerate(zip(names, results, strict=True), 1):
                try:
                    if isinstance(result, Exception):
                        raise result
                    self._deliver(result, self.out / _folder(name))
                except InputError as error:
                    print(f"Error: {' '.join(name)}: {error}", file=sys.stderr)
                    failures += 1
                watch(count, len(names))
        return failures

    def _deliver(self, done: Replay, folder: Path) -> None:
        if not self.source.paths:
            self.source.context.command_log.download("replay", done.year.name, done.year.learners)
        names = files.write(done, folder)
        print(*summary.lines(done), f"Wrote {', '.join(names)} in {folder}", sep="\n")
        if self.programs:
            self.programs.add(done)
        if self.save:
            from jobs import facts
            from jobs.replay.saving import save

            save(self.source.context.store, done)
            self.source.context.command_log.record(
                "change", "replay saved", done.year.name, done.year.learners
            )
            facts.refresh(
                self.source.context.store, self.source.settings.options, only_predicted=True
            )
            print("Saved in the store.")


def _folder(name: YearId) -> str:
    """Whatever a course is called, it is one folder, and no other course's."""
    return "+".join(quote(part, safe="") for part in name)


@contextmanager
def _bar(title: str) -> Iterator[Watcher]:
    """A log gets one line, at the end."""
    if not sys.stderr.isatty():
        steps: list[str] = []
        yield lambda done, total: steps.append(f"{done}/{total}")
        print(title, *steps[-1:], file=sys.stderr)
        return
    from rich.console import Console
    from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn

    columns = TextColumn("{task.description}", markup=False), BarColumn(), MofNCompleteColumn()
    console = Console(stderr=True)
    with Progress(*columns, console=console, redirect_stdout=sys.stdout.isatty()) as bar:
        task = bar.add_task(title, total=None)
        yield lambda done, total: bar.update(task, completed=done, total=total)
