"""How to reach the mail server."""

from pathlib import Path
from typing import Literal

from pydantic import SecretStr

from trustcast.course.options import Strict

THIS_MACHINE = {"localhost", "127.0.0.1", "::1"}


class MailOptions(Strict):
    host: str | None = None
    port: int = 587
    # Unset: STARTTLS is required, except of a server on this machine.
    security: Literal["starttls", "tls", "none"] | None = None
    username: str | None = None
    password: SecretStr | None = None
    sender: str = "trustcast@localhost"
    templates: Path | None = None  # a folder whose files replace the built-in ones of that name
