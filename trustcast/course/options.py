"""What a school sets for a course, as opposed to what its events say."""

from pathlib import Path
from typing import Annotated, Literal

from pydantic import AfterValidator, BaseModel, ConfigDict, Field

from trustcast import model_names

MissingWork = Literal["zero", "gradebook"]
Address = Annotated[str, Field(pattern=r"^[^@\s,;<>]+@[^@\s,;<>]+$")]


class Strict(BaseModel):
    """Settings that cannot be changed once read, and refuse a name that they do not know."""

    model_config = ConfigDict(extra="forbid", frozen=True, coerce_numbers_to_str=True)


class Floor(Strict):
    """The level under which a manager wants an alert for a class, whatever is expected."""

    level: float = Field(gt=0, lt=1)
    from_week: int = Field(default=1, ge=1)


class CourseOptions(Strict):
    model: Annotated[str, AfterValidator(model_names.checked)] = model_names.DEFAULT_MODEL
    watch: tuple[str, ...] | None = None  # the outside models that are judged; by default, all
    delay_hours: float = Field(default=6, ge=0, le=24 * 28)
    grace_days: int = Field(default=28, ge=0, le=366)
    recipients: tuple[Address, ...] = ()
    language: Literal["en", "fr"] = "en"
    floors: dict[str, Floor] = {}
    inputs: tuple[str, ...] = ()  # enrolment attributes that the model may use
    leave_out: tuple[str, ...] = ()  # years that are not learnt from
    starter: Path | None = None  # weights in place of the starter model that is shipped
    missing_work: MissingWork = "zero"  # or "gradebook", where a category leaves it out
    learner_page: bool = False
