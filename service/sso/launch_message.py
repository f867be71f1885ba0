"""The claims of an LTI 1.3 launch. Custom parameters are never read: teachers can edit them."""

import re
from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field, StringConstraints, ValidationError

from service.sso import id_tokens
from service.sso.id_tokens import Claims, refusal
from service.sso.options import PlatformOptions
from trustcast import limits
from trustcast.store.auth.launches import CourseRole

_CLAIM = "https://purl.imsglobal.org/spec/lti/claim/"
_TEST_USER = "http://purl.imsglobal.org/vocab/lti/system/person#TestUser"
# A context role, as a URI or by its deprecated simple name; or a sub-role, after its principal.
_CONTEXT_ROLE = re.compile(
    r"(?:http://purl\.imsglobal\.org/vocab/lis/v2/membership(?:/(\w+))?#)?(\w+)"
)
_ASSISTANTS = ("TeachingAssistant", "Grader")
Id = Annotated[str, StringConstraints(max_length=limits.NAME_LENGTH, pattern=r"^[^\x00]*$")]


class _Claim(BaseModel):
    model_config = ConfigDict(coerce_numbers_to_str=True)


class _WithId(_Claim):
    id: Id


class _Lis(_Claim):
    person_sourcedid: Id | None = None
    course_offering_sourcedid: Id | None = None


class _ResourceLinkRequest(_Claim):
    model_config = ConfigDict(alias_generator=lambda name: _CLAIM + name)

    version: Literal["1.3.0"]
    message_type: Literal["LtiResourceLinkRequest"]
    deployment_id: Id
    resource_link: _WithId
    context: _WithId
    roles: list[str]
    lis: _Lis | None = Field(default=None)


class LaunchMessage(BaseModel):
    """What is used of a launch, as the platform's settings read it."""

    subject: str
    role: CourseRole | None
    platform_course: str | None
    name: str | None
    email: str | None
    vouched: bool
    sourcedid: str | None


def read(claims: Claims, platform: PlatformOptions) -> LaunchMessage:
    try:
        request = _ResourceLinkRequest.model_validate(claims)
    except ValidationError as error:
        claim = str(error.errors()[0]["loc"][0]).removeprefix(_CLAIM)
        raise refusal(f"this is not a link in a course, by LTI 1.3 (see its {claim})") from None
    if request.deployment_id not in platform.deployments:
        raise refusal(f"the deployment {request.deployment_id!r} is not in the settings")
    lis, verified = request.lis or _Lis(), id_tokens.is_verified(claims)
    by_context = platform.course_id == "context"
    return LaunchMessage(
        subject=claims["sub"],
        role=course_role(request.roles),
        platform_course=request.context.id if by_context else lis.course_offering_sourcedid,
        name=id_tokens.text(claims, "name"),
        email=id_tokens.address(claims),
        vouched=platform.trust_email or platform.synced if verified is None else verified,
        sourcedid=lis.person_sourcedid,
    )


def course_role(roles: list[str]) -> CourseRole | None:
    """Only context roles count. An assistant also has the role Instructor, so is tested first."""
    if _TEST_USER in roles:
        return None
    matches = [match for role in roles if (match := _CONTEXT_ROLE.fullmatch(role))]
    principals = {match[1] or match[2] for match in matches}
    of_teaching = (match[2] for match in matches if match[1] in (None, "Instructor"))
    if any(name.startswith(_ASSISTANTS) for name in of_teaching):
        return "assistant"
    if "Instructor" in principals:
        return "instructor"
    return "learner" if "Learner" in principals else None
