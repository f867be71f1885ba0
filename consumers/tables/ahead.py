"""Reading on a second core, while the first works on what has been read."""

from collections import deque
from collections.abc import Generator, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from typing import TypeVar

T = TypeVar("T")


def ahead(items: Generator[T, None, None], count: int) -> Iterator[T]:
    """The items, and any error, in order. From now on a thread keeps up to `count` of them ready.

    >>> list(ahead((letter for letter in "abc"), 2))
    ['a', 'b', 'c']
    """
    thread = ThreadPoolExecutor(1)
    ready = deque(thread.submit(next, items, None) for _ in range(count))

    def in_order() -> Iterator[T]:
        with closing(items):
            try:
                while (item := ready.popleft().result()) is not None:
                    ready.append(thread.submit(next, items, None))
                    yield item
            finally:
                thread.shutdown(cancel_futures=True)

    return in_order()
