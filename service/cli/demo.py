"""`demo`: a simulated school, run and served."""

import sys
from threading import Event, Thread
from typing import TYPE_CHECKING, Annotated, Any

import typer

from service.cli.app import app
from service.cli.serve import Port

if TYPE_CHECKING:
    from service.context import Context


@app.command()
def demo(
    port: Port = None,
    fill: Annotated[
        bool, typer.Option("--fill", help="Put the school in the configured store, and exit.")
    ] = False,
) -> None:
    """Run a simulated school up to this week, and serve its pages and metrics."""
    from tempfile import TemporaryDirectory

    from pydantic import SecretStr

    from service import processes, settings
    from service.app import create_app
    from service.context import Context

    chosen = settings.load()
    if fill:
        context = Context.open(chosen, create=True)
        _run_school(context)
        _replay_past_years(context, Event())
        return
    with TemporaryDirectory(prefix="trustcast-demo-") as folder:
        own: dict[str, Any] = {
            "database_url": SecretStr(f"sqlite:///{folder}/demo.db"),
            "host": chosen.host,
            "port": chosen.port if port is None else port,
        }
        context = Context.open(settings.Settings.model_construct(**own), create=True)
        _run_school(context)
        print(f"Open {context.settings.url} (metrics at /metrics). Ctrl+C stops it.", flush=True)
        # The past years fill while the pages are served, so that the demo starts quickly.
        stop = Event()
        replaying = Thread(target=_replay_past_years, args=(context, stop))
        replaying.start()
        try:
            processes.serve(create_app(context), context, schedule=False, consume=False)
        finally:
            stop.set()
            replaying.join()


def _run_school(context: "Context") -> None:
    from jobs.demo import add_adviser, add_contacts, fill
    from jobs.simulator.years import school
    from service import tasks
    from trustcast import clock

    print("Simulating a school, and running each week of its year so far...", file=sys.stderr)
    fill(context.writer, school(own_model=True, same_learners=True))
    for outcome in tasks.run_due(context, clock.now(), force=True):
        print(outcome.describe(), file=sys.stderr)
        if outcome.failed:
            raise typer.Exit(1)
    add_adviser(context.store)
    add_contacts(context.store)
    tasks.run_due(context, clock.now(), force=True)  # which counts the contacts


def _replay_past_years(context: "Context", stop: Event) -> None:
    from jobs.demo import replay_past_years

    for name in replay_past_years(context.store, context.settings.options):
        print(f"{name.course} {name.year}: replayed", file=sys.stderr)
        if stop.is_set():
            return
