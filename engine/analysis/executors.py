"""Executors for long analyses: local processes, or a Dask cluster."""

import warnings
from collections.abc import Iterator
from concurrent.futures import BrokenExecutor, CancelledError, Executor, ProcessPoolExecutor
from contextlib import contextmanager
from multiprocessing import get_context

from trisect.events.errors import InvalidInput, TrisectError, quoted

MOST_JOBS = 256


@contextmanager
def executor(jobs: int | None, cluster: str | None) -> Iterator[Executor | None]:
    if jobs is not None and cluster is not None:
        raise InvalidInput("give --jobs or --cluster, not both.")
    if jobs is not None and not 1 <= jobs <= MOST_JOBS:
        raise InvalidInput(f"--jobs {jobs} will not do. Give a number from 1 to {MOST_JOBS}.")
    if cluster is not None:
        with _dask(cluster) as pool:
            yield pool
    elif jobs in (None, 1):
        yield None
    else:
        try:
            with ProcessPoolExecutor(jobs, get_context("spawn")) as pool:
                yield pool
        except BrokenExecutor:
            raise TrisectError("a worker process died, perhaps for lack of memory. Try fewer --jobs.") from None


@contextmanager
def _dask(address: str) -> Iterator[Executor]:
    try:
        from distributed import Client, KilledWorker
    except ImportError:
        raise InvalidInput("--cluster needs Dask. Install Trisect with its extra: [dask].") from None
    try:
        client = Client(address, timeout=10, set_as_default=False)
    except (OSError, ValueError, RuntimeError):
        raise InvalidInput(f"no Dask scheduler answers at {quoted(address)}. Give its tcp://host:port.") from None
    with client, warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Sending large graph")  # The evidence has to travel.
        if not client.nthreads():
            raise InvalidInput(f"the cluster at {quoted(address)} has no workers. Start some with dask worker.")
        try:
            yield client.get_executor(pure=False)
        except (KilledWorker, CancelledError, ImportError, OSError) as error:
            raise TrisectError(
                f"the cluster could not finish the work ({type(error).__name__}). "
                "Check that its workers are running, and have this version of Trisect."
            ) from error
