"""`publish`: files onto the Kafka topic."""

from collections.abc import Iterator
from typing import Annotated, Any

import typer

from service.cli.app import Sources, app


@app.command()
def publish(
    sources: Sources,
    per_message: Annotated[int, typer.Option(min=1, help="Events in each Kafka message.")] = 100,
) -> None:
    """Put the events of files onto the Kafka topic. Publishing a file twice is harmless."""
    from consumers.files import sources as files
    from consumers.kafka import topic
    from service import settings
    from trustcast.errors import InputError
    from trustcast.events import export

    chosen = settings.load()
    # What is on a topic cannot be taken back, so read everything once before sending any of it.
    for batch in files.read(sources or [], chosen.reading, need_ids=False):
        if batch.refused:
            first = batch.refused[0]
            raise InputError(f"{first.place}: {first.reason}. Nothing was published.")

    def events() -> Iterator[dict[str, Any]]:
        for batch in files.read(sources or [], chosen.reading):
            yield from export.events(batch)

    count = topic.publish(chosen.kafka, events(), per_message)
    print(f"Published {count:,} events to {chosen.kafka.topic}.")
