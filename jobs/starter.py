"""Fit the starter model on OULAD: python -m jobs.starter oulad.zip"""

import argparse
from collections.abc import Collection, Mapping
from pathlib import Path

from consumers.files import sources
from trustcast.errors import InputError
from trustcast.events.batch import YearId
from trustcast.models import starter
from trustcast.state import CourseYear
from trustcast.state.in_memory import InMemoryYears
from trustcast.training.cohort import TrainingCohort
from trustcast.training.starter import VARIANTS, StarterData, fit_parts

TEST_YEAR = "2014J"  # it is kept for measuring, so only earlier presentations are fitted on
CREDIT = (
    "Fitted on the Open University Learning Analytics Dataset (OULAD), CC BY 4.0: Kuzilek, Hlosta "
    "and Zdrahal, Scientific Data 4:170171 (2017), doi:10.1038/sdata.2017.171."
)


def fit(
    years: Mapping[YearId, CourseYear],
    out: Path,
    without: Collection[str] = (),
    variants: int = VARIANTS,
) -> None:
    """Write a starter that has seen none of the courses in `without`."""
    if unknown := set(without) - {name.course for name in years}:
        raise InputError(f"There is no course {min(unknown)} to leave out")
    cohorts = []
    for name in sorted(years):
        if name.year < TEST_YEAR and name.course not in without:
            final = years[name].final()
            if cohort := TrainingCohort.among(years[name], final, final.finished, ()):
                cohorts.append(cohort)
    if not cohorts:
        raise InputError(f"There is no finished year before {TEST_YEAR} to fit on")
    parts = fit_parts(StarterData.of(cohorts, variants))
    starter.save(out, parts, [" ".join(cohort.name) for cohort in cohorts], CREDIT)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("source", type=Path)
    parser.add_argument("--out", type=Path, default=starter.SHIPPED)
    parser.add_argument("--without", action="append", default=[], metavar="COURSE")
    parser.add_argument(
        "--each", type=Path, metavar="FOLDER", help="also write COURSE.json, without each course"
    )
    args = parser.parse_args()
    try:
        years = InMemoryYears(sources.read([args.source], need_ids=False))
        fit(years, args.out, args.without)
        for course in sorted({name.course for name in years} if args.each else ()):
            args.each.mkdir(parents=True, exist_ok=True)
            fit(years, args.each / f"{course}.json", [*args.without, course])
    except InputError as error:
        parser.error(str(error))


if __name__ == "__main__":
    main()
