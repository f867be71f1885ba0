"""`demo`: a simulated school, run and served."""

import sys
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
        _run_school(Context.open(chosen, create=True))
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
        processes.serve(create_app(context), context, schedule=False, consume=False)


def _run_school(context: "Context") -> None:
    from jobs.demo import fill, save_last_year
    from jobs.simulator.years import school
    from service import tasks
    from trustcast import clock

    print("Simulating a school, and running each week of its year so far...", file=sys.stderr)
    fill(context.writer, school())
    for outcome in tasks.run_due(context, clock.now(), force=True):
        print(outcome.describe(), file=sys.stderr)
        if outcome.failed:
            raise typer.Exit(1)
    save_last_year(context.store, context.settings.options)
