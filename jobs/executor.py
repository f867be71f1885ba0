"""One function over many items: on a Dask cluster when there is one, and on local cores if not."""

import logging
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import BrokenExecutor, Future, ThreadPoolExecutor
from contextlib import suppress
from threading import Event
from typing import Any, TypeVar

from trustcast.errors import InputError

log = logging.getLogger(__name__)

Item = TypeVar("Item")
Result = TypeVar("Result")

MOST_PROCESSES = 4  # each holds a course's history in memory; a cluster goes further
HEAD_START_SECONDS = 1.0  # work that is over sooner never pays for starting a process
CLUSTER_WAIT_SECONDS = 60
_ONE_THREAD = {f"{library}_NUM_THREADS": "1" for library in ("OMP", "OPENBLAS", "MKL")}


def run_all(
    function: Callable[[Item], Result], items: Iterable[Item], address: str | None = None
) -> list[Result | Exception]:
    """Return, in order, what `function` gave or raised for each item. Both must be picklable."""
    work = list(items)
    if address and work:
        return _on_cluster(function, work, address)
    if len(work) > 1:
        return _on_cores(function, work)
    return [_attempt(function, item) for item in work]


def _attempt(function: Callable[..., Result], *arguments: Any) -> Result | Exception:
    try:
        return function(*arguments)
    except Exception as error:
        return error


def _on_cluster(function: Callable[[Item], Any], items: Sequence[Item], address: str) -> list[Any]:
    try:
        from distributed import Client
    except ImportError:
        raise InputError("dask_address is set, but Trustcast's `dask` extra is missing") from None
    try:
        with Client(address, timeout=CLUSTER_WAIT_SECONDS, set_as_default=False) as client:
            futures = client.map(function, items, pure=False)
            client.wait_for_workers(1, CLUSTER_WAIT_SECONDS)  # an adaptive one has work by now
            return [_attempt(future.result) for future in futures]
    except (OSError, ValueError) as error:
        raise InputError(f"Cannot use the Dask cluster at {address}: {error}") from None


def _on_cores(function: Callable[[Item], Any], items: Sequence[Item]) -> list[Any]:
    """This process starts at once. Others join it when they are ready, if work is left."""
    from loky import cpu_count  # knows a container's CPU limit
    from threadpoolctl import threadpool_limits

    waiting, over = deque(enumerate(items)), Event()
    results: dict[int, Any] = {}

    def take() -> Iterator[tuple[int, Item]]:
        with suppress(IndexError):
            while True:
                yield waiting.popleft()

    def assist() -> None:
        while not over.wait(HEAD_START_SECONDS):
            results.update(_in_a_process(function, take(), over))

    others = min(cpu_count(), MOST_PROCESSES, len(items)) - 1
    with threadpool_limits(1), ThreadPoolExecutor(MOST_PROCESSES) as threads:
        assistants = [threads.submit(assist) for _ in range(others)]
        try:
            for index, item in take():
                results[index] = _attempt(function, item)
        finally:
            waiting.clear()
            over.set()
    for assistant in assistants:
        if error := assistant.exception():
            log.warning("A second process could not start, so its share was done here: %r", error)
    return [results[index] for index in range(len(items))]


def _in_a_process(
    function: Callable[[Item], Any], work: Iterator[tuple[int, Item]], over: Event
) -> Iterator[tuple[int, Any]]:
    """Do work in one new process (never a fork), until it dies: that fails only its own item."""
    from loky import ProcessPoolExecutor

    process = ProcessPoolExecutor(1, timeout=60, env=_ONE_THREAD)  # an orphan ends by itself
    try:
        imported: Future[bool] = process.submit(callable, function)
        while not imported.done():
            if over.wait(0.05):
                return
        imported.result()
        for index, item in work:
            result = _attempt(lambda each: process.submit(function, each).result(), item)
            yield index, result
            if isinstance(result, BrokenExecutor):
                return
    finally:
        process.shutdown(kill_workers=True)
