import numpy as np
import psutil

from jobs import allocator

MIB = 2**20


def test_arrays_in_a_cycle_go_back_to_the_system():
    cycle = [np.ones(MIB // 8) for _ in range(200)]
    cycle.append(cycle)
    before = psutil.Process().memory_info().rss
    del cycle
    allocator.release()
    assert psutil.Process().memory_info().rss < before - 100 * MIB
