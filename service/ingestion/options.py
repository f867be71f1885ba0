"""Settings for taking events over HTTP: those under `[ingestion]`."""

from typing import Annotated

from pydantic import AfterValidator, Field

from trustcast.course.options import Strict

Origin = Annotated[
    str, Field(pattern=r"^https?://[^/?#*\s]+/?$"), AfterValidator(lambda o: o.rstrip("/").lower())
]


class IngestionOptions(Strict):
    xapi_origins: tuple[Origin, ...] = ()  # sites whose pages may send xAPI from a browser
    canvas_keys_url: str = Field(
        default="https://8axpcl50e4.execute-api.us-east-1.amazonaws.com/main/jwks",
        pattern=r"^https?://\S+$",
    )
