"""One function over many items: on a Dask cluster when there is one, and on local cores if not."""

import logging
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import (
    FIRST_COMPLETED,
    BrokenExecutor,
    CancelledError,
    Executor,
    Future,
    ThreadPoolExecutor,
    wait,
)
from contextlib import ExitStack, suppress
from functools import partial
from typing import Any, TypeVar

from jobs.allocator import keep_freed_memory
from trustcast.errors import InputError

log = logging.getLogger(__name__)

Item = TypeVar("Item")
Result = TypeVar("Result")

MAX_PROCESSES = 4  # each holds a course's history in memory; a cluster goes further
POOL_DELAY_SECONDS = 1.0  # work that is over sooner never pays for starting a process
CLUSTER_WAIT_SECONDS = 60
_ONE_THREAD = {f"{library}_NUM_THREADS": "1" for library in ("OMP", "OPENBLAS", "MKL")}
_WORKER_OPTIONS = {
    "env": _ONE_THREAD,
    "initializer": keep_freed_memory,
    "timeout": 60,  # an idle orphan ends by itself
}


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
            client.wait_for_workers(
                1, CLUSTER_WAIT_SECONDS
            )  # an adaptive cluster grows once it has tasks
            return [_attempt(future.result) for future in futures]
    except (OSError, ValueError) as error:
        raise InputError(f"Cannot use the Dask cluster at {address}: {error}") from None


def _on_cores(function: Callable[[Item], Any], items: Sequence[Item]) -> list[Any]:
    """Start on a thread. If the work lasts, a loky pool takes the items that have not begun."""
    from threadpoolctl import threadpool_limits

    with threadpool_limits(1), ExitStack() as cleanup:
        thread = ThreadPoolExecutor(1, initializer=partial(threadpool_limits, 1))
        cleanup.callback(thread.shutdown, cancel_futures=True)
        futures = [thread.submit(function, item) for item in items]
        if pool := _started_pool(function, futures, cleanup):
            with suppress(BrokenExecutor):
                for index, item in enumerate(items):
                    if futures[index].cancel():
                        futures[index] = pool.submit(function, item)
        results = [_attempt(future.result) for future in futures]
    return _retry_crashed(function, items, results)


def _started_pool(
    function: Callable[[Item], Any], futures: list[Future[Any]], cleanup: ExitStack
) -> Executor | None:
    """A pool that has imported `function`, unless the thread will finish sooner alone."""
    done, left = wait(futures, POOL_DELAY_SECONDS)
    if len(left) <= max(2 * len(done), 1):
        return None
    from loky import ProcessPoolExecutor, cpu_count  # which knows a container's CPU limit

    if cpu_count() < 2:
        return None
    try:
        workers = min(cpu_count(), MAX_PROCESSES, len(left) - 1)
        pool: Any = ProcessPoolExecutor(workers, **_WORKER_OPTIONS)
        cleanup.callback(pool.shutdown, kill_workers=True)
        started = pool.submit(callable, function)
        wait([started, futures[-1]], return_when=FIRST_COMPLETED)
        return pool if started.done() and started.result() else None
    except Exception as error:
        log.warning("No other process could start, so the work is done here: %r", error)
        return None


def _retry_crashed(
    function: Callable[[Item], Any], items: Sequence[Item], results: list[Any]
) -> list[Any]:
    """A crash fails every item of a pool. Run again alone, an item can fail only itself."""
    lost = [
        i for i, each in enumerate(results) if isinstance(each, BrokenExecutor | CancelledError)
    ]
    if lost:
        from loky import get_reusable_executor  # which replaces its pool when that has broken

        log.warning("A worker process died, so %d items are run again one at a time", len(lost))
        for index in lost:
            pool = get_reusable_executor(1, **_WORKER_OPTIONS)
            results[index] = _attempt(pool.submit(function, items[index]).result)
        pool.shutdown(kill_workers=True)
    return results
