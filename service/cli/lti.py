"""`trustcast lti`: which year each course of a learning platform opens."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from service.cli.app import app
from trustcast.errors import InputError

if TYPE_CHECKING:
    from service.context import Context
    from trustcast.events.batch import YearId
    from trustcast.store.auth.platform_courses import Registration

lti = typer.Typer(no_args_is_help=True, help="Link a learning platform's courses, for launches.")
app.add_typer(lti, name="lti")

Platform = Annotated[str, typer.Argument(help="Its name in the settings, under lti.")]
PlatformCourse = Annotated[str, typer.Argument(metavar="ID", help="The platform's id of a course.")]


@lti.command("link")
def link_course(platform: Platform, id: PlatformCourse, course: str, year: str) -> None:
    """Let a course of the platform open one year. Its instructors then see every learner."""
    from trustcast.events.batch import YearId

    _link(platform, {id: YearId(course, year)})


@lti.command("import")
def link_courses(
    platform: Platform,
    file: Annotated[Path, typer.Argument(help="A table with the columns id, course and year.")],
) -> None:
    """Link many courses: all of a table's, or none."""
    from consumers import tables
    from trustcast.events.batch import YearId

    columns = ("id", "course", "year")
    table = tables.read(file, columns)
    rows, links = table.whole(table.named(*columns)), dict[str, YearId]()
    cells = zip(*(rows.ids(column).to_pylist() for column in columns), strict=True)
    for position, (id, course, year) in enumerate(cells):
        if not (id and course and year):
            raise InputError(f"{rows.place(position)}: id, course and year are all needed")
        if links.setdefault(id, YearId(course, year)) != (course, year):
            raise InputError(f"{rows.place(position)}: an earlier row links {id} to another year")
    _link(platform, links)


@lti.command("unlink")
def unlink_course(platform: Platform, id: PlatformCourse) -> None:
    """Take a link back, and end that year's launches."""
    from trustcast.store.auth import platform_courses

    context, registration = _open(platform)
    with context.store.write() as db:
        if (name := platform_courses.unlink(db, registration, id)) is None:
            raise InputError(f"{id} of {platform} is not linked")
        context.command_log.role_change(
            db, f"{platform} course {id}", f"unlinked from {_shown(name)}"
        )
    print(f"{id} no longer opens {_shown(name)}")


@lti.command("list")
def list_courses(platform: Platform) -> None:
    """List the courses that were linked by these commands."""
    from trustcast.store.auth import platform_courses

    context, registration = _open(platform)
    with context.store.read() as db:
        links = platform_courses.listed(db, registration)
    print(
        "\n".join(f"{id} opens {_shown(name)}" for id, name in links.items())
        or "No course is linked."
    )


def _link(platform: str, links: "dict[str, YearId]") -> None:
    from trustcast.store import overview
    from trustcast.store.auth import platform_courses

    context, registration = _open(platform)
    with context.store.write() as db:
        if unknown := set(links.values()) - overview.years(db).keys():
            raise InputError(f"Nothing was linked: the store has no year {_shown(min(unknown))}")
        before = platform_courses.listed(db, registration)
        for id, name in links.items():
            if before.get(id) != name:
                platform_courses.link(db, registration, id, name)
                context.command_log.role_change(
                    db, f"{platform} course {id}", f"linked to {_shown(name)}"
                )
    print("\n".join(f"{id} opens {_shown(name)}" for id, name in links.items()))


def _open(platform: str) -> "tuple[Context, Registration]":
    from service.context import Context
    from trustcast.store.auth.platform_courses import Registration

    context = Context.open()
    if (options := context.settings.lti.get(platform)) is None:
        raise InputError(f"The settings have no [lti.{platform}]")
    return context, Registration(options.issuer, options.client_id)


def _shown(name: "YearId") -> str:
    return f"{name.course}, {name.year}"
