"""The official results that an `outcome` event may state."""

import pyarrow as pa
import pyarrow.compute as pc

RESULTS = ("pass", "fail", "withdrawn")
_SPELLINGS = {name: name for name in RESULTS} | {
    "passed": "pass",
    "merit": "pass",
    "distinction": "pass",
    "failed": "fail",
    "withdrew": "withdrawn",
}


def read(words: pa.Array) -> pa.Array:
    """Each word as one of RESULTS; null if it is none.

    >>> read(pa.array(["Distinction", "FAIL", "deferred"])).to_pylist()
    ['pass', 'fail', None]
    """
    found = pc.index_in(pc.utf8_lower(words.cast(pa.string())), pa.array(list(_SPELLINGS)))
    return pa.array(list(_SPELLINGS.values())).take(found)
