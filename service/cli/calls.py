"""`trustcast adviser` and `capacity`: who has which learners, and time for how many calls."""

from pathlib import Path
from typing import Annotated

import typer

from service.cli.app import app
from trustcast.errors import InputError

adviser = typer.Typer(no_args_is_help=True, help="Give advisers their learners.")
app.add_typer(adviser, name="adviser")
Learners = Annotated[list[str], typer.Argument(help="Their ids or e-mail addresses.")]


@adviser.command()
def give(email: str, learners: Learners) -> None:
    """Give learners to an adviser, who was added with `user add --role adviser`."""
    from service.calls import advising
    from service.context import Context
    from service.presentation.wording import counted
    from trustcast.store.auth import users

    email, context = users.address(email), Context.open()
    with context.store.write() as db:
        new = advising.give(db, context.command_log, email, advising.ids_of(db, learners))
    print(f"Gave {email} {counted(len(new), 'new learner')}")


@adviser.command()
def take_back(email: str, learners: Learners) -> None:
    """Take learners back from an adviser. The contacts that they recorded stay."""
    from service.calls import advising
    from service.context import Context
    from service.presentation.wording import counted
    from trustcast.store.auth import advisees, users

    email, context = users.address(email), Context.open()
    with context.store.write() as db:
        own = advisees.pairs(db, email=email)[email]
        ids = own.intersection(learners) | advising.ids_of(db, set(learners) - own)
        if strangers := ids - own:
            raise InputError(f"{email} does not advise {min(strangers)}")
        advising.take_back(db, context.command_log, email, ids)
    print(f"Took {counted(len(ids), 'learner')} back from {email}")


@adviser.command("import")
def import_pairs(
    file: Annotated[Path, typer.Argument(exists=True, dir_okay=False)],
    replace: Annotated[
        bool, typer.Option("--replace", help="Also take back every pair that is not in the file.")
    ] = False,
) -> None:
    """Read a table with the columns adviser and learner. An unknown address becomes an adviser."""
    from service.calls import advising
    from service.context import Context
    from trustcast.store.auth import advisees, users

    context = Context.open()
    log, given, taken = context.command_log, 0, 0
    with context.store.write() as db:
        pairs = advising.read_pairs(db, file)
        new = sorted(pairs.keys() - {user.email for user in users.listed(db)})
        if removed := users.removed(db, new):
            raise InputError(f"{min(removed)} was removed. To undo that, use `trustcast user add`")
        for email in new:
            users.add(db, users.User(email, None, "adviser"))
            log.role_change(db, email, "made adviser")
        for email, had in advisees.pairs(db).items() if replace else ():
            taken += len(advising.take_back(db, log, email, had - pairs.get(email, set())))
        for email, learners in pairs.items():
            given += len(advising.give(db, log, email, learners))
    print(*(f"Added the adviser {email}\n" for email in new), sep="", end="")
    print(f"Pairs given: {given:,}; taken back: {taken:,}")


@adviser.command("list")
def list_pairs() -> None:
    """Print every pair of adviser and learner, as a CSV table that `import` reads."""
    import csv
    import sys

    from service.context import Context
    from trustcast.store.auth import advisees

    context = Context.open()
    with context.store.read() as db:
        pairs = sorted((email, x) for email, own in advisees.pairs(db).items() for x in own)
    context.command_log.view("advisers’ learners", None, {learner for _, learner in pairs})
    csv.writer(sys.stdout, lineterminator="\n").writerows([("adviser", "learner"), *pairs])


@app.command()
def capacity(
    calls: Annotated[int | None, typer.Argument(help="The calls a week.")] = None,
    course: Annotated[str | None, typer.Option(help="Set it for this course.")] = None,
    tutor: Annotated[str | None, typer.Option(help="Or for this teacher or adviser.")] = None,
    default: Annotated[bool, typer.Option("--default", help="Go back to the default.")] = False,
) -> None:
    """Set how many calls a week a course or a tutor has time for, or list what is set."""
    from jobs import calls as call_lists
    from service.context import Context
    from trustcast.store import overview
    from trustcast.store.auth import users
    from trustcast.store.calls import capacities

    whose, what = bool(course) + bool(tutor), (calls is not None) + default
    if whose != what or whose > 1:
        raise InputError("Give a number or --default, with either --course or --tutor")
    store = Context.open().store
    with store.write() as db:
        if course:
            if course not in overview.courses(db):
                raise InputError(f"There is no course {course!r}")
            capacities.set_for_course(db, course, calls)
        if tutor:
            if not users.listed(db, email=(tutor := users.address(tutor))):
                raise InputError(f"There is no user {tutor}")
            capacities.set_for_tutor(db, tutor, calls)
        stated = capacities.read(db)
    if whose:
        call_lists.refresh(store)
    lines = [*sorted(stated.of_courses.items()), *sorted(stated.of_tutors.items())]
    print(
        "\n".join(f"{name}: {n:,} a week" for name, n in lines) or "The defaults hold everywhere."
    )
