"""The core of Trustcast and its Python API."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import pandas as pd

__all__ = ["audit"]


def audit(
    frame: "pd.DataFrame",
    *,
    predicted: str | None = None,
    actual: str | None = None,
    probabilities: Mapping[Any, str] | None = None,
    week: str | None = None,
) -> "pd.DataFrame":
    """The trust indices of anyone's predictions, with the columns of `trust.csv` less `doubt`.

    `frame` has a `p_<class>` for each class, or for one of two, and may have `predicted`, `actual`,
    `week`, `course` and `year`. Usual names such as `y_true` are understood; the keywords give any
    others, `probabilities` by class. Where `actual` is known the view is `realised`. Elsewhere it
    is `live`, which assumes calibrated probabilities. `attrs["notes"]` of the result says so, and
    names unused columns. A row that cannot be used raises `trustcast.errors.InputError`, a
    `ValueError`, naming its index.

    >>> import pandas as pd
    >>> columns = {"predicted": ["pass", "pass"], "p_pass": [0.9, 0.6], "p_fail": [0.1, 0.4]}
    >>> found = audit(pd.DataFrame(columns | {"actual": ["pass", "fail"]}))
    >>> found.set_index("scope").level.round(2).to_dict()
    {'overall': 0.75, 'global': 0.61, 'pass': 0.9, 'fail': 0.4}
    """
    # Imported here, so that `import trustcast` is instant.
    from trustcast.evaluation import checks, columns, table

    roles = {"predicted": predicted, "actual": actual, "week": week}
    by_class = {str(name): str(column) for name, column in (probabilities or {}).items()}
    return table.trust_table(checks.read(frame, columns.ColumnNames(roles, by_class)))
