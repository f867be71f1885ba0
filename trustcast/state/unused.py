"""What a year's events state but its snapshots leave out, in words for the operator."""

from trustcast import limits
from trustcast.state.year import CourseYear


def unused(year: CourseYear) -> list[str]:
    over = f"over the limit of {limits.ASSESSMENTS:,} and left out"
    slip = "far from the others' and taken for a slip"
    work = ("mark or submission has", "marks or submissions have")
    counted = [
        (year.work.unenrolled, work, "no enrolment"),
        (year.work.unannounced, work, "no assessment"),
        (year.plans.unannounced_extensions, ("extension has", "extensions have"), "no assessment"),
        (year.outside.unenrolled, ("prediction has", "predictions have"), "no enrolment"),
        (year.stray_starts, ("learner's start is", "learners' starts are"), slip),
        (year.plans.assessments.excess, ("assessment is", "assessments are"), over),
        (year.plans.categories.excess, ("category is", "categories are"), over),
    ]
    return [f"{n:,} {one if n == 1 else many} {fault}" for n, (one, many), fault in counted if n]
