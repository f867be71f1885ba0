"""How many on a year's lists were contacted, and trust for the contacted and the others."""

from fastapi import APIRouter

from service.access.bearer import needs
from service.api.courses import Exempt, PathYear
from service.dependencies import Current
from trustcast.events.batch import YearId
from trustcast.results.contacts import Contacts
from trustcast.store.programs import contacts

router = APIRouter(prefix="/api/courses", tags=["courses"])


@router.get(
    "/{course:path}/{year:path}/contacts", dependencies=[needs("courses:read", unless_private=True)]
)
def year_contacts(state: PathYear, context: Current, exempt: Exempt) -> Contacts[int]:
    """The difference between the contacted and the others is not the effect of calling."""
    name = YearId(state.year.course, state.year.year)
    with context.store.read() as db:
        return contacts.of_course(db, name, withhold=not exempt)
