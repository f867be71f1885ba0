"""Settings, from `trustcast.toml` and `TRUSTCAST_*` variables. An unknown one is an error."""

import os
import tomllib
from collections.abc import Mapping
from functools import reduce
from pathlib import Path
from typing import Any, Literal, Self, get_args
from urllib.parse import urlsplit

from pydantic import BaseModel, Field, SecretStr, ValidationError, model_validator
from pydantic_settings import (
    BaseSettings,
    EnvSettingsSource,
    PydanticBaseSettingsSource,
    SettingsConfigDict,
)

from consumers.common.options import ReadingOptions
from consumers.kafka.options import KafkaOptions
from consumers.moodle.database.options import MoodleOptions
from jobs.notifications.options import THIS_MACHINE, ChannelName, ChannelOptions, MailOptions
from service.access.options import AccessOptions
from service.ingestion.options import IngestionOptions
from service.sso.options import OpenIdOptions, PlatformName, PlatformOptions
from trustcast import text
from trustcast.course.options import CourseOptions
from trustcast.errors import InputError
from trustcast.programs.options import SCHOOL, ProgramName, ProgramOptions

PREFIX = "TRUSTCAST_"
_READ_ELSEWHERE = ("TRUSTCAST_CONFIG", "TRUSTCAST_NOW")


class Settings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix=PREFIX, env_nested_delimiter="__", extra="forbid")

    database_url: SecretStr = SecretStr("sqlite:///trustcast.db")
    host: str = "127.0.0.1"
    port: int = Field(default=8000, ge=0, le=65535)
    public_url: str | None = Field(default=None, pattern=r"^https?://[^/?#\s]+/?$")
    token: SecretStr | None = Field(default=None, min_length=16)  # an API token with every scope
    tick_seconds: float = Field(default=30, gt=0)
    alerts_by: Literal["outbox", "alertmanager"] = "outbox"
    weekly_email: bool = False  # to each tutor
    dask_address: str | None = None
    keep_ids_days: int = Field(default=730, ge=1)
    keep_quarantine_days: int = Field(default=90, ge=1)
    keep_personal_days: int | None = Field(default=None, ge=0, le=36500)  # after a year closes
    keep_access_log_days: int | None = Field(default=None, ge=1, le=36500)
    questionnaires: Path | None = None  # a folder of questionnaire sets for the study
    kafka: KafkaOptions = KafkaOptions()
    moodle: MoodleOptions = MoodleOptions()
    smtp: MailOptions = MailOptions()
    channels: dict[ChannelName, ChannelOptions] = {}
    reading: ReadingOptions = ReadingOptions()
    access: AccessOptions = AccessOptions()
    openid: OpenIdOptions = OpenIdOptions()
    lti: dict[PlatformName, PlatformOptions] = {}
    ingestion: IngestionOptions = IngestionOptions()
    defaults: CourseOptions = CourseOptions()
    courses: dict[str, CourseOptions] = {}
    programs: dict[ProgramName, ProgramOptions] = {}

    @classmethod
    def settings_customise_sources(
        cls,
        settings_cls: type[BaseSettings],
        init_settings: PydanticBaseSettingsSource,
        env_settings: PydanticBaseSettingsSource,
        dotenv_settings: PydanticBaseSettingsSource,
        file_secret_settings: PydanticBaseSettingsSource,
    ) -> tuple[PydanticBaseSettingsSource, ...]:
        variables = EnvSettingsSource(settings_cls)
        variables.env_vars = {n: v for n, v in variables.env_vars.items() if n[-5:] != "_file"}
        return variables, init_settings

    @model_validator(mode="after")
    def _workers_reach_the_store(self) -> Self:
        if self.dask_address and self.database_url.get_secret_value().startswith("sqlite"):
            raise ValueError(
                "dask_address needs PostgreSQL, since workers cannot open a SQLite file"
            )
        return self

    @property
    def private(self) -> bool:
        """Whether only this machine is served, as far as the settings tell."""
        return {self.host, urlsplit(self.url).hostname} <= THIS_MACHINE

    @property
    def url(self) -> str:
        return (self.public_url or f"http://127.0.0.1:{self.port}").rstrip("/")

    def options(self, course: str) -> CourseOptions:
        """A course's own settings over the defaults. Variables cannot keep a name's case."""
        options = self.defaults
        for name in (course, course.lower()):
            if overrides := self.courses.get(name):
                options = options.model_copy(
                    update={f: getattr(overrides, f) for f in overrides.model_fields_set}
                )
        return options

    @property
    def every_program(self) -> dict[str, ProgramOptions]:
        """With the whole school. What a program does not set, it takes from the defaults."""
        defaults = self.defaults.model_dump(include={"recipients", "language"})
        return {
            name: ProgramOptions(**defaults | own.model_dump(exclude_unset=True))
            for name, own in ({SCHOOL: ProgramOptions()} | self.programs).items()
        }


def load() -> Settings:
    """Read the settings. Any variable can be given as `<NAME>_FILE`, the path of its value."""
    configured = os.environ.get("TRUSTCAST_CONFIG")
    path = Path(configured or "trustcast.toml")
    try:
        values = tomllib.loads(text.read(path)) if configured or path.exists() else {}
    except (OSError, ValueError) as error:
        raise InputError(f"{path}: {error}") from None
    for name, value in os.environ.items():
        if name.startswith(PREFIX) and name not in _READ_ELSEWHERE:
            _read_variable(name, value, values)
    try:
        return Settings(**values)
    except ValidationError as error:
        raise InputError("Settings: " + "; ".join(map(_describe, error.errors()))) from None
    except ValueError as error:
        raise InputError(f"Settings: {error}: a list or a table is written as JSON") from None


def _describe(error: Mapping[str, Any]) -> str:
    cause = "no such setting" if error["type"] == "extra_forbidden" else error["msg"]
    name = ".".join(map(str, error["loc"]))
    return ": ".join(filter(None, [name, cause.removeprefix("Value error, ")]))


def _read_variable(name: str, value: str, values: dict[str, Any]) -> None:
    """Refuse an unknown variable, and put the content of a `_FILE` one among the values."""
    *sections, last = name.removeprefix(PREFIX).removesuffix("_FILE").lower().split("__")
    if not _exists(Settings, [*sections, last]):
        raise InputError(f"Settings: {name}: no such setting")
    if name.endswith("_FILE"):
        section = reduce(lambda table, key: table.setdefault(key, {}), sections, values)
        try:
            section[last] = text.read(Path(value)).strip()
        except (OSError, UnicodeError) as error:
            raise InputError(f"Settings: {name}: {error}") from None


def _exists(model: type[BaseModel], path: list[str]) -> bool:
    field = model.model_fields.get(path[0])
    inner = field.annotation if field else None
    if field and path[1:] and not get_args(inner) and isinstance(inner, type):
        return issubclass(inner, BaseModel) and _exists(inner, path[1:])
    return field is not None
