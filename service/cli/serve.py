"""`serve`, and the roles that a deployment can split off: `consume` and `schedule`."""

from typing import TYPE_CHECKING, Annotated

import typer

from service.cli.app import app

if TYPE_CHECKING:
    from service.context import Context

Port = Annotated[int | None, typer.Option(min=0, max=65535, help="The port to listen on.")]
ProbePort = Annotated[
    int | None,
    typer.Option(min=0, max=65535, help="Serve health and metrics here. Default: any free port."),
]


def _open(port: int | None, *, probes_only: bool = False) -> "Context":
    from service import settings
    from service.context import Context

    loaded = settings.load()
    if port is None:
        port = 0 if probes_only and "port" not in loaded.model_fields_set else loaded.port
    changes = {"port": port, "public_url": loaded.url} if probes_only else {"port": port}
    return Context.open(loaded.model_copy(update=changes), create=True)


@app.command()
def serve(
    port: Port = None,
    web_only: Annotated[
        bool, typer.Option("--web-only", help="Leave the scheduler and the consumer to others.")
    ] = False,
) -> None:
    """Serve pages, the API and metrics, run each week when due, and consume Kafka if it is set."""
    from service import processes
    from service.app import create_app

    context = _open(port)
    consuming = not web_only and bool(context.settings.kafka.brokers)
    processes.serve(create_app(context), context, schedule=not web_only, consume=consuming)


@app.command()
def consume(port: ProbePort = None) -> None:
    """Only store the Kafka topic's events."""
    _one_role(port, schedule=False)


@app.command()
def schedule(port: ProbePort = None) -> None:
    """Only run each week when due, and send e-mails."""
    _one_role(port, schedule=True)


def _one_role(port: int | None, *, schedule: bool) -> None:
    from service import processes
    from service.app import create_probes

    context = _open(port, probes_only=True)
    processes.serve(create_probes(context), context, schedule=schedule, consume=not schedule)
