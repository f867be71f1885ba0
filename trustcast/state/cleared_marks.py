"""A mark that is `cancelled` takes back the marks before it for the same learner and work."""

import numpy as np

from trustcast.arrays import Flags, Ints
from trustcast.state.timeline import latest


def cleared(cells: Ints, is_mark: Flags, clearing: Flags, size: int) -> Flags:
    """Which events, oldest first, are marks at or before their cell's last `clearing` one."""
    if not clearing.any():
        return clearing
    last = np.append(latest(cells, clearing, size), -1)[cells]
    return is_mark & (np.arange(len(cells)) <= last)
