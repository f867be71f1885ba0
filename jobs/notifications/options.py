"""How to reach the mail server and the channels."""

from fnmatch import fnmatchcase
from pathlib import Path
from typing import Annotated, Literal

from pydantic import Field, SecretStr, field_validator

from trustcast.course.options import Strict

THIS_MACHINE = {"localhost", "127.0.0.1", "::1"}
_IMPLICIT_TLS_PORT = 465
CHANNEL = "channel "  # before its name, where a channel stands among addresses
ChannelName = Annotated[str, Field(pattern=r"^[a-z0-9]+([_-][a-z0-9]+)*$", max_length=50)]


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


class Subscription(Strict):
    """Which alerts a channel gets: those of the courses and programs that match a pattern."""

    courses: tuple[str, ...] = ("*",)
    programs: tuple[str, ...] = ("*",)
    language: Literal["en", "fr"] | None = None  # by default, that of its courses

    def has(self, course: str) -> bool:
        return _matches(course, self.courses)

    def has_program(self, program: str) -> bool:
        return _matches(program, self.programs)


class ChannelOptions(Subscription):
    url: SecretStr

    @field_validator("url")
    @classmethod
    def _is_known(cls, url: SecretStr) -> SecretStr:
        from jobs.notifications import channels  # Apprise is slow to import

        channels.check(url.get_secret_value())
        return url

    @property
    def subscription(self) -> Subscription:
        return Subscription(**self.model_dump(exclude={"url"}))


def _matches(name: str, patterns: tuple[str, ...]) -> bool:
    return name in patterns or any(fnmatchcase(name, each) for each in patterns)
