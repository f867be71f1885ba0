"""How to reach the mail server."""

from pathlib import Path
from typing import Literal

from pydantic import SecretStr

from trustcast.course.options import Strict

THIS_MACHINE = {"localhost", "127.0.0.1", "::1"}
_IMPLICIT_TLS_PORT = 465


class MailOptions(Strict):
    host: str | None = None
    port: int = 587
    security: Literal["starttls", "tls", "none"] | None = None
    username: str | None = None
    password: SecretStr | None = None
    sender: str = "trustcast@localhost"
    templates: Path | None = None  # a folder whose files replace the built-in ones of that name

    @property
    def encryption(self) -> str:
        """`security` or, if that is unset, what the port and the host call for."""
        if self.security:
            return self.security
        if self.port == _IMPLICIT_TLS_PORT:
            return "tls"
        return "none" if self.host in THIS_MACHINE else "starttls"
