"""The settings under `[openid]` and `[lti.NAME]`."""

from typing import Annotated, Literal, Self
from urllib.parse import urlsplit

from pydantic import AfterValidator, Field, SecretStr, StringConstraints, model_validator

from jobs.notifications.options import THIS_MACHINE
from trustcast.course.options import Strict


def secure_url(url: str) -> str:
    parts = urlsplit(url)
    local = parts.scheme == "http" and parts.hostname in THIS_MACHINE
    if not (local or (parts.scheme == "https" and parts.hostname)):
        raise ValueError("it must be an https:// address")
    return url


SecureUrl = Annotated[str, AfterValidator(secure_url)]
Text = Annotated[str, StringConstraints(min_length=1)]
PlatformName = Annotated[str, StringConstraints(pattern=r"^[a-z][a-z0-9_-]*$")]
Domain = Annotated[str, StringConstraints(to_lower=True, pattern=r"^[^@\s]+$")]


class RoleValues(Strict):
    """For each role, the values of the roles claim that give it."""

    administrator: tuple[Text, ...] = ()
    manager: tuple[Text, ...] = ()
    adviser: tuple[Text, ...] = ()
    teacher: tuple[Text, ...] = ()


class OpenIdOptions(Strict):
    issuer: SecureUrl | None = None
    client_id: str = ""
    client_secret: SecretStr = SecretStr("")
    name: Text = "your school account"
    scopes: tuple[Text, ...] = ("email", "profile")
    required_claims: dict[Text, Text] = Field(default={})
    trusted_domains: tuple[Domain, ...] = ()  # vouched for where the provider does not say
    roles_claim: Text | None = None
    roles: RoleValues = RoleValues()

    @model_validator(mode="after")
    def _is_complete(self) -> Self:
        if bool(self.issuer) != bool(self.client_id):
            raise ValueError("set both issuer and client_id")
        if bool(self.roles_claim) != (self.roles != RoleValues()):
            raise ValueError("set both roles_claim and roles")
        return self


class PlatformOptions(Strict):
    issuer: Text
    client_id: Text
    deployments: tuple[Text, ...] = Field(min_length=1)
    auth_url: SecureUrl
    keys_url: SecureUrl
    synced: bool = False  # it is the Moodle whose database is read
    course_id: Literal["context", "sourcedid"] = "context"
    learner_id: Literal["sub", "sourcedid", "email"] | None = None
    trust_email: bool = False
    instructors: Literal["every-group", "granted-groups"] = "every-group"

    @model_validator(mode="after")
    def _synced_courses_are_contexts(self) -> Self:
        if self.synced and self.course_id != "context":
            raise ValueError("a synced Moodle's course_id is its context: teachers edit the other")
        return self
