"""The core of Trustcast and its Python API."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import pandas as pd

__all__ = ["audit"]


def audit(frame: "pd.DataFrame") -> "pd.DataFrame":
    """The trust indices of anyone's predictions, with the columns of `trust.csv`.

    `frame` has `predicted` and a `p_<class>` for each class, and may have `actual`, `week`,
    `course` and `year`. Where `actual` is known the view is `realised`. Elsewhere it is `live`,
    which assumes calibrated probabilities; `attrs["notes"]` of the result says so. A row that
    cannot be used raises `trustcast.errors.InputError`, a `ValueError`, naming its index.

    >>> import pandas as pd
    >>> said = {"predicted": ["pass", "pass"], "p_pass": [0.9, 0.6], "p_fail": [0.1, 0.4]}
    >>> found = audit(pd.DataFrame(said | {"actual": ["pass", "fail"]}))
    >>> found.set_index("scope").level.round(2).to_dict()
    {'overall': 0.75, 'global': 0.61, 'pass': 0.9, 'fail': 0.4}
    """
    from trustcast.evaluation import (
        checks,  # here, so that `import trustcast` is instant
        table,
    )

    return table.trust_table(checks.read(frame))
