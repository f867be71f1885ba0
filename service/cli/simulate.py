"""`trustcast simulate`."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from jobs.simulator.options import Fault
from service.cli.app import app
from trustcast import limits


@app.command()
def simulate(
    out: Annotated[Path, typer.Option(help="A new .jsonl or .csv file.")],
    courses: Annotated[int, typer.Option(min=1)] = 3,
    learners: Annotated[int, typer.Option(min=1, help="In each year of each course.")] = 647,
    weeks: Annotated[int, typer.Option(min=1, max=limits.WEEKS)] = 35,
    past_years: Annotated[int, typer.Option(min=0, max=8)] = 2,
    fault: Annotated[
        Literal["none", Fault],
        typer.Option(help="What goes wrong in the first course's running year."),
    ] = "wrong_scale",
    own_model: Annotated[
        bool, typer.Option("--own-model", help="Add the predictions of the school's own model.")
    ] = False,
    seed: Annotated[int, typer.Option(min=0)] = 0,
) -> None:
    """Write the events of a simulated school, to see the format or to try Trustcast."""
    from jobs.simulator import files
    from jobs.simulator.years import school

    batches = school(
        courses=courses,
        learners=learners,
        weeks=weeks,
        past_years=past_years,
        seed=seed,
        fault=None if fault == "none" else fault,
        own_model=own_model,
        prefix="simulated-",
    )
    print(f"Wrote {files.write(batches, out):,} simulated events to {out}")
