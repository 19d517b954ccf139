"""The executors that `--jobs` and `--cluster` stand for: local processes, or a Dask cluster."""

import warnings
from collections.abc import Iterator
from concurrent.futures import BrokenExecutor, CancelledError, Executor, ProcessPoolExecutor
from contextlib import contextmanager
from multiprocessing import get_context

from trisect.events.errors import InvalidInput, TrisectError, quoted

MOST_JOBS = 256
_SECONDS_TO_CONNECT = 10


@contextmanager
def executor(jobs: int | None, cluster: str | None) -> Iterator[Executor | None]:
    """An executor with `jobs` local processes, or on the Dask scheduler at the address `cluster`.

    With neither, or with one job, it gives None: the work is to run in this process.

    Raises `InvalidInput` if the options are wrong or the cluster cannot be used, and `TrisectError` if workers fail.
    """
    if jobs is not None and cluster is not None:
        raise InvalidInput("give --jobs or --cluster, not both.")
    if jobs is not None and not 1 <= jobs <= MOST_JOBS:
        raise InvalidInput(f"--jobs {jobs} will not do. Give a number from 1 to {MOST_JOBS}.")

    if cluster is not None:
        with _dask_cluster(cluster) as pool:
            yield pool
    elif jobs is not None and jobs > 1:
        with _local_processes(jobs) as pool:
            yield pool
    else:
        yield None


@contextmanager
def _local_processes(jobs: int) -> Iterator[Executor]:
    try:
        with ProcessPoolExecutor(max_workers=jobs, mp_context=get_context("spawn")) as pool:
            yield pool
    except BrokenExecutor:
        raise TrisectError("a worker process died, perhaps for lack of memory. Try fewer --jobs.") from None


@contextmanager
def _dask_cluster(address: str) -> Iterator[Executor]:
    try:
        from distributed import Client, KilledWorker
    except ImportError:
        raise InvalidInput("--cluster needs Dask. Install Trisect with its extra: [dask].") from None

    try:
        client = Client(address, timeout=_SECONDS_TO_CONNECT, set_as_default=False)
    except (OSError, ValueError, RuntimeError):
        raise InvalidInput(f"no Dask scheduler answers at {quoted(address)}. Give its tcp://host:port.") from None

    with client, warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Sending large graph")  # The tasks cannot do without the evidence.
        if not client.nthreads():
            raise InvalidInput(f"the cluster at {quoted(address)} has no workers. Start some with dask worker.")
        try:
            yield client.get_executor(pure=False)
        except (KilledWorker, CancelledError, ImportError, OSError) as error:
            raise TrisectError(
                f"the cluster could not finish the work ({type(error).__name__}). "
                "Check that its workers are running, and have this version of Trisect."
            ) from error
