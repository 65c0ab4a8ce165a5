"""Running independent jobs here, on joblib's processes, or on a Dask cluster.

>>> sorted(results(pow, [(2, 3), (3, 2)], workers=1, client=None))
[8, 9]
"""

from collections.abc import Callable, Generator, Sequence
from typing import Any, Protocol, TypeVar

from catoptics.core.extras import needs_extra
from catoptics.core.scalars import require_count
from catoptics.learning.errors import LearningError

T = TypeVar("T")


class Cluster(Protocol):
    """A `dask.distributed.Client`."""

    @property
    def submit(self) -> Callable[..., object]: ...
    @property
    def cancel(self) -> Callable[..., object]: ...


def results(
    work: Callable[..., T],
    jobs: Sequence[tuple[object, ...]],
    workers: int | None,
    client: Cluster | None,
) -> Generator[T, None, None]:
    """`work(*job)` for each job, as it finishes. Closing the generator cancels the rest."""
    if client is not None:
        if workers is not None:
            raise LearningError("give workers= or client=, not both: a cluster has its own workers")
        if not hasattr(client, "submit"):
            raise LearningError(f"client= takes a dask.distributed.Client, not {client!r}")
        return _on_cluster(work, jobs, client)
    if workers is not None:
        workers = require_count(workers, "workers", 1, LearningError)
    if 1 in (workers, len(jobs)):
        return (work(*job) for job in jobs)
    with needs_extra("parallel"):
        from joblib import Parallel, cpu_count, delayed
    parallel = Parallel(min(workers or cpu_count(), len(jobs)), return_as="generator_unordered")
    done: Generator[T, None, None] = parallel(delayed(work)(*job) for job in jobs)
    return done


def _on_cluster(
    work: Callable[..., T], jobs: Sequence[tuple[object, ...]], client: Cluster
) -> Generator[T, None, None]:
    from distributed import as_completed

    # Dask looks inside arguments, and rebuilds the dataclasses among them, so each job is sealed.
    futures: list[Any] = [client.submit(_sealed(work, job), pure=False) for job in jobs]
    try:
        for future in as_completed(futures, loop=futures[0].client.loop):  # type: ignore[no-untyped-call]
            yield future.result()
    finally:
        client.cancel(futures)


def _sealed(work: Callable[..., T], job: tuple[object, ...]) -> Callable[[], T]:
    def run() -> T:
        return work(*job)

    return run
