"""The application that commands register on, and the arguments that they share."""

from collections import Counter
from pathlib import Path
from typing import Annotated, Any

import typer
from typer.core import TyperGroup, TyperOption

_HELP_PANELS = {
    "Try it": "demo simulate replay",
    "Bring data in": "sync init rollover import publish quarantine",
    "Run it": "serve status run consume schedule mail migrate backup restore",
    "People and access": "user link adviser capacity token lti",
    "Personal data": "learner access-log retention",
    "Analyse": "audit compare study",
}


class _RootGroup(TyperGroup):
    def list_commands(self, ctx: Any) -> list[str]:
        """In the order of their panels, which this also assigns. Any others come last."""
        panels = {name: panel for panel, names in _HELP_PANELS.items() for name in names.split()}
        for name, command in self.commands.items():
            command.rich_help_panel = panels.get(name)  # type: ignore[attr-defined]
        return [name for name in {**panels, **self.commands} if name in self.commands]

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        _refuse_repeated_options(self, ctx, args)
        return super().parse_args(ctx, args)


def _refuse_repeated_options(command: Any, context: Any, arguments: list[str]) -> None:
    """The parser would keep only the last value of an option that takes one."""
    _, rest, given = command.make_parser(context).parse_args(list(arguments))
    for option, count in Counter(given).items():
        if isinstance(option, TyperOption) and count > 1 and not option.multiple:
            message = f"it was given {count} times, and takes one value. Run one command for each."
            if not option.is_flag or option.secondary_opts:
                raise typer.BadParameter(message, context, option)
    if rest and isinstance(command, TyperGroup) and (inner := command.commands.get(rest[0])):
        inner_context = inner.context_class(inner, context, rest[0])
        _refuse_repeated_options(inner, inner_context, rest[1:])


app = typer.Typer(
    cls=_RootGroup, no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False
)

Sources = Annotated[
    list[Path] | None,
    typer.Argument(
        metavar="SOURCE...",
        exists=True,
        help="Course files, exports, event files or OULAD; or folders or zips of them.",
    ),
]
SkipRefused = Annotated[
    bool, typer.Option("--skip-refused", help="Go on without the rows that cannot be read.")
]


def _print_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print(f"trustcast {version('trustcast')}")
        raise typer.Exit


@app.callback()
def _trustcast(
    _: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the version.")
    ] = False,
) -> None:
    """Weekly predictions of which learners will fail, and how far to trust them."""
