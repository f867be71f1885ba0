"""`trustcast user`, `token` and `link`: who and what may reach the service."""

import sys
from typing import TYPE_CHECKING, Annotated, Literal, get_args

import typer

from service.access.scopes import Scope
from service.cli.app import app
from trustcast.errors import InputError

if TYPE_CHECKING:
    from trustcast.store.auth.sessions import Principal

user = typer.Typer(no_args_is_help=True, help="Add, list and remove staff.")
token = typer.Typer(no_args_is_help=True, help="Make, list and revoke API tokens.")
app.add_typer(user, name="user")
app.add_typer(token, name="token")

_SCOPES = " or ".join(get_args(Scope))
Course = Annotated[str, typer.Option(help="A course whose learners they teach.")]
Year = Annotated[str, typer.Option(help="Only this year of the course.")]
Groups = Annotated[list[str] | None, typer.Option("--group", help="A group; may be repeated.")]
Learner = Annotated[str | None, typer.Option(help="A learner's id, instead.")]
EveryGroup = Annotated[bool, typer.Option("--every-group", help="The whole course.")]


@user.command("add")
def add_user(
    email: str,
    role: Annotated[Literal["administrator", "manager", "adviser", "teacher"], typer.Option()],
    name: Annotated[str | None, typer.Option(help="Shown in place of the address.")] = None,
    course: Course = "",
    year: Year = "",
    groups: Groups = None,
    every_group: EveryGroup = False,
) -> None:
    """Add a member of staff, or change their role, or give them more groups."""
    from service.context import Context
    from trustcast.store.auth import users

    email = users.address(email)
    grants = users.grants_of(course, year, groups or [], every_group)
    context = Context.open(create=True)
    with context.store.write() as db:
        users.add(db, users.User(email, name, role, grants))
        context.command_log.role_change(db, email, f"made {role}")
        context.command_log.grants_given(db, email, *grants)
        (stored,) = users.listed(db, email=email)
        empty = [grant for grant in grants if not users.reaches_anyone(db, grant)]
    print(stored)
    for grant in empty:
        print(f"Note: nobody is enrolled yet in {grant}. Check the spelling.", file=sys.stderr)


@user.command("list")
def list_users() -> None:
    """List staff, with their roles and groups."""
    from service.context import Context
    from trustcast.store.auth import users

    with Context.open().store.read() as db:
        found = users.listed(db)
    print("\n".join(map(str, found)) or "There is no user yet: see `trustcast user add --help`.")


@user.command("remove")
def remove_user(
    email: str,
    course: Course = "",
    year: Year = "",
    groups: Groups = None,
    every_group: EveryGroup = False,
) -> None:
    """Remove a member of staff and sign them out. With --course, only take groups back."""
    from service.context import Context
    from trustcast.store.auth import users

    email = users.address(email)
    grants = users.grants_of(course, year, groups or [], every_group)
    context = Context.open()
    with context.store.write() as db:
        if grants:
            users.take_back(db, email, grants)
            context.command_log.grants_taken(db, email, *grants)
        else:
            users.remove(db, email)
            context.command_log.role_change(db, email, "removed")
        left = users.listed(db, email=email)
    print(left[0] if left else f"Removed {email}")


@user.command("unlink")
def unlink_user(
    email: Annotated[str | None, typer.Argument(help="Of a member of staff.")] = None,
    learner: Learner = None,
) -> None:
    """Forget which account at a provider or a platform is someone's, and sign them out."""
    from service.context import Context
    from trustcast.store.auth import identities

    principal, context = _principal(email, learner), Context.open()
    with context.store.write() as db:
        if principal.email and identities.unlink_user(db, principal.email):
            context.command_log.role_change(db, principal.email, "identity unlinked")
        elif learner and identities.unlink_learner(db, learner):
            context.command_log.change(db, "identity unlinked", None, [learner])
        else:
            raise InputError(f"No identity is linked to {email or learner}")
    print(f"Unlinked {email or learner}. Their next sign-in links them again.")


def _principal(email: str | None, learner: str | None) -> "Principal":
    from trustcast.store.auth import sessions, users

    if bool(email) == bool(learner):
        raise InputError("Give an e-mail address or --learner, and not both")
    return sessions.Principal(email and users.address(email), learner)


@app.command()
def link(
    email: Annotated[str | None, typer.Argument(help="Of a member of staff or a learner.")] = None,
    learner: Learner = None,
) -> None:
    """Print a sign-in link, which works once, instead of e-mailing it."""
    from service.access import people, signing_in
    from service.context import Context

    principal, context = _principal(email, learner), Context.open()
    with context.store.write() as db:
        if (person := people.identify(db, context, principal)) is None:
            raise InputError(
                f"{email or learner} has no access. Staff are added with `trustcast user add`. "
                "A learner needs a course with `learner_page = true`, and --learner if they "
                "have no address of their own."
            )
        if person.role == "learner":
            own_ids = [own.learner for own in person.enrolments]
            context.command_log.change(db, "sign-in link printed", None, own_ids)
        else:
            context.command_log.role_change(db, person.signature, "sign-in link printed")
        print(signing_in.new_link(db, context, principal))


@token.command("add")
def add_token(
    name: Annotated[str, typer.Argument(help="What it is for, such as moodle.")],
    scopes: Annotated[list[str], typer.Option("--scope", help=f"{_SCOPES}; may be repeated.")],
    days: Annotated[int | None, typer.Option(min=1, max=3650, help="Until it expires.")] = None,
) -> None:
    """Make a token and print it. It cannot be shown again."""
    from service.context import Context
    from trustcast.store.auth import tokens

    if unknown := set(scopes).difference(get_args(Scope)):
        raise InputError(f"--scope: {min(unknown)!r} is not {_SCOPES}")
    context = Context.open(create=True)
    with context.store.write() as db:
        made = tokens.make(db, name, scopes, days)
        context.command_log.role_change(db, name, f"token made for {', '.join(scopes)}")
    print(made)


@token.command("list")
def list_tokens() -> None:
    """List the tokens' names, scopes and dates."""
    from service.context import Context
    from trustcast.store.auth import tokens

    with Context.open().store.read() as db:
        found = tokens.listed(db)
    for each in found:
        until = f", expires {each.expires_at:%Y-%m-%d}" if each.expires_at else ""
        print(f"{each.name}: {' '.join(each.scopes)}; made {each.made_at:%Y-%m-%d}{until}")
    if not found:
        print("There is no token yet: see `trustcast token add --help`.")


@token.command()
def revoke(name: str) -> None:
    """Make a token stop working, at once."""
    from service.context import Context
    from trustcast.store.auth import tokens

    context = Context.open()
    with context.store.write() as db:
        tokens.revoke(db, name)
        context.command_log.role_change(db, name, "token revoked")
    print(f"Revoked {name}")
