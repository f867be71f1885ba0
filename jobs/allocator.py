"""How a process reuses the memory that it frees. See mallopt(3)."""

import ctypes
import os
import platform

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD, _M_ARENA_MAX = -1, -3, -8  # from malloc.h


def keep_freed_memory() -> None:
    """Keep up to 64 MiB of freed memory for the next arrays.

    By default glibc returns it to the system after each batch of arrays, and faults it in again
    for the next. That is a third of the time that explanations take.
    """
    _mallopt(_M_MMAP_THRESHOLD, 32 * 2**20)
    _mallopt(_M_TRIM_THRESHOLD, 64 * 2**20)


def share_memory() -> None:
    """Let NumPy reuse what Arrow's threads free. Call it before Arrow is loaded."""
    os.environ.setdefault("ARROW_DEFAULT_MEMORY_POOL", "system")
    one_arena()


def one_arena() -> None:
    """Let each thread reuse what others free. By default, each keeps its own peak."""
    _mallopt(_M_ARENA_MAX, 1)


def _mallopt(parameter: int, value: int) -> None:
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).mallopt(parameter, value)
