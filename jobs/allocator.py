"""How a process's C allocator treats freed memory."""

import ctypes
import platform

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3  # from malloc.h


def keep_freed_memory() -> None:
    """Keep up to 64 MiB of freed memory for the next arrays. See mallopt(3).

    By default glibc returns it to the system after each batch of arrays, and faults it in again
    for the next. That is a third of the time that explanations take.
    """
    if platform.libc_ver()[0] == "glibc":
        mallopt = ctypes.CDLL(None).mallopt
        mallopt(_M_MMAP_THRESHOLD, 32 * 2**20)
        mallopt(_M_TRIM_THRESHOLD, 64 * 2**20)
