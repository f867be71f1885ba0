"""Which year a launch opens, and as whom."""

import shlex

from fastapi import HTTPException

from service.context import Context
from service.sso import synced_moodle
from service.sso.accounts import LINKED_ELSEWHERE
from service.sso.launch_message import LaunchMessage
from service.sso.options import PlatformOptions
from trustcast.events.batch import YearId
from trustcast.store import roster
from trustcast.store.auth import identities, platform_courses, users
from trustcast.store.auth.identities import Identity
from trustcast.store.auth.launches import Launch
from trustcast.store.auth.platform_courses import Registration
from trustcast.store.database import Connection

_NO_ADDRESS = (
    "The platform did not send your e-mail address, so Trustcast cannot tell you from staff "
    "whose access was removed. Ask the platform’s administrator to share it with this tool."
)


def admit(db: Connection, context: Context, platform_name: str, message: LaunchMessage) -> Launch:
    platform = context.settings.lti[platform_name]
    if message.role is None:
        raise HTTPException(403, "Trustcast is open to this course’s teachers and learners only.")
    year = _year(db, platform, message)
    if year is None:
        raise HTTPException(403, _not_linked(platform_name, message))
    launch = Launch(year.course, year.year, platform_name, message.subject, message.role)
    if message.role != "learner":
        if platform.synced and not message.email:
            known = synced_moodle.teachers_address(db, year, message.subject)
            message = message.model_copy(update={"email": known})
        if platform.synced and synced_moodle.is_assistant(db, year, message.email):
            launch = launch._replace(role="assistant")
        return launch._replace(name=message.name, email=_address(db, platform, message))
    if not context.learner_page(db, year.course):
        raise HTTPException(403, "This course does not show learners a page in Trustcast.")
    learner = _learner(db, platform, year, message)
    roster.lock_learner(db, year, learner)
    return launch._replace(learner=learner)


def _year(db: Connection, platform: PlatformOptions, message: LaunchMessage) -> YearId | None:
    if not message.platform_course:
        return None
    registration = Registration(platform.issuer, platform.client_id)
    if linked := platform_courses.find(db, registration, message.platform_course):
        return linked
    return synced_moodle.year(db, message.platform_course) if platform.synced else None


def _not_linked(platform_name: str, message: LaunchMessage) -> str:
    unknown = "This course is not linked to Trustcast yet."
    if message.role == "learner":
        return unknown
    if not message.platform_course:
        return f"{unknown} The platform sent no id for it."
    command = f"trustcast lti link {platform_name} {shlex.quote(message.platform_course)}"
    return f"{unknown} Whoever runs Trustcast can link it with: {command} COURSE YEAR"


def _address(db: Connection, platform: PlatformOptions, message: LaunchMessage) -> str | None:
    """That of the user whom the identity is linked to or, failing that, one that is vouched for."""
    identity = Identity(platform.issuer, message.subject)
    linked = identities.user(db, identity)
    if users.removed(db, [each for each in (linked, message.email) if each]):
        raise HTTPException(403, "Your access to Trustcast was removed. Ask your school.")
    if not (linked or message.email) and users.any_removed_unknown_to(db, platform.issuer):
        raise HTTPException(403, _NO_ADDRESS)
    if linked or not (message.vouched and message.email):
        return linked
    is_user = users.listed(db, email=message.email)
    if is_user and not identities.link_user(db, identity, message.email):
        raise HTTPException(403, LINKED_ELSEWHERE)
    return message.email


def _learner(
    db: Connection, platform: PlatformOptions, year: YearId, message: LaunchMessage
) -> str:
    synced = synced_moodle.learner(db, message.subject) if platform.synced else None
    if synced and roster.find(db, year, synced):
        return synced
    identity = Identity(platform.issuer, message.subject)
    for learner in identities.learners(db, identity):
        if roster.find(db, year, learner):
            return learner
    stated = _stated_learner(db, platform, year, message)
    if not stated or not roster.find(db, year, stated):
        raise HTTPException(403, "Trustcast cannot find you among this course’s learners.")
    if not identities.link_learners(db, identity, [stated]):
        raise HTTPException(403, LINKED_ELSEWHERE)
    return stated


def _stated_learner(
    db: Connection, platform: PlatformOptions, year: YearId, message: LaunchMessage
) -> str | None:
    if platform.learner_id == "email" and message.email and message.vouched:
        found = [each for each in roster.with_address(db, message.email) if each.year == year]
        return found[0].learner if len(found) == 1 else None
    return {"sub": message.subject, "sourcedid": message.sourcedid}.get(platform.learner_id or "")
