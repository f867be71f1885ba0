"""How a process reuses the memory that it frees. See mallopt(3)."""

import ctypes
import gc
import os
import platform

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD, _M_ARENA_MAX = -1, -3, -8  # from malloc.h


def keep_freed_memory() -> None:
    """Keep up to 64 MiB of freed memory for the next arrays.

    By default glibc returns it to the system after each batch of arrays, and faults it in again
    for the next. That is a third of the time that explanations take.
    """
    _glibc("mallopt", _M_MMAP_THRESHOLD, 32 * 2**20)
    _glibc("mallopt", _M_TRIM_THRESHOLD, 64 * 2**20)


def share_memory() -> None:
    """Let NumPy reuse what Arrow's threads free. Call it before Arrow is loaded."""
    os.environ.setdefault("ARROW_DEFAULT_MEMORY_POOL", "system")
    one_arena()


def one_arena() -> None:
    """Let each thread reuse what others free. By default, each keeps its own peak."""
    _glibc("mallopt", _M_ARENA_MAX, 1)


def release() -> None:
    """Return unused memory to the system, after a large job of a process that lives on.

    The collector counts objects and not bytes, so it leaves large arrays in cycles for weeks.
    """
    import pyarrow as pa

    gc.collect()
    pa.default_memory_pool().release_unused()
    _glibc("malloc_trim", 0)


def _glibc(function: str, *arguments: int) -> None:
    if platform.libc_ver()[0] == "glibc":
        getattr(ctypes.CDLL(None), function)(*arguments)
