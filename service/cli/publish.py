"""`publish`: files onto the Kafka topic."""

from typing import Annotated

import typer

from service.cli.app import Sources, app


@app.command()
def publish(
    sources: Sources,
    per_message: Annotated[int, typer.Option(min=1, help="Events in each Kafka message.")] = 100,
    wait: Annotated[
        float, typer.Option(min=0, help="Seconds that a gradebook waits for the store to catch up.")
    ] = 30,
) -> None:
    """Put the events of files onto the Kafka topic. Publishing a file twice is harmless."""
    from jobs.imports import publish as publishing
    from service.context import Context
    from service.settings import load

    settings = load()
    count = publishing.run(
        sources or [], settings.reading, settings.kafka, lambda: Context.open(settings).store,
        per_message, wait,
    )  # fmt: skip
    print(f"Published {count:,} events to {settings.kafka.topic}.")
