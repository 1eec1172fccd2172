"""The same work on a Dask cluster.

A submission's bytes travel inside its task, so no disk is shared and Dask can run the task again
when a worker is lost. The task hands them to a pool on that machine, with the usual deadline,
memory limit and sandbox: nothing of a stranger's is parsed in the Dask worker itself.
"""

import contextlib
import logging
import os
import pickle
import time
import warnings
from collections import deque
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from lrm_verify.batch.content import MOST_SENT, pack
from lrm_verify.batch.job import STOPPED, Job, Result, build, failed, stopped
from lrm_verify.batch.pool import Pool, Results
from lrm_verify.errors import Problem, Unchecked, UsageError
from lrm_verify.text import shorten

_CONNECT_SECONDS = 10
_NO_WORKER_SECONDS = 120
_LOOK_SECONDS = 2  # between looks at the cluster's size

_pools: dict[str, Pool] = {}  # on a Dask worker, by batch


def _build_here() -> str:
    """That it can be called on a worker shows that this module loads there."""
    return build()


def _task(batch: str, wanted: str, job: bytes) -> Result | str:
    """The result, or else the build that is here: a worker may have joined since we asked."""
    if build() != wanted:
        return build()
    return _pools.setdefault(batch, Pool()).run(pickle.loads(job))


def _end(batch: str) -> None:
    # The closed pool stays, so that a task that was already on its way starts no process.
    _pools.setdefault(batch, Pool()).close()


def run_on_cluster(jobs: Sequence[Job], address: str, most: int | None) -> Results:
    """Results as they come, with at most `most` submissions under way."""
    client, batch = _connect(address), os.urandom(8).hex()
    run = _Run(client, batch, most)
    try:
        _check_builds(client)
        yield from run.results(deque(jobs))
    except OSError as error:
        raise _lost(f"the scheduler at {address} was lost: {error}") from error
    finally:
        if client.status == "running":
            with contextlib.suppress(Exception):  # then the workers' own timers end the processes
                client.cancel(list(run.under_way))
                client.run(_end, batch, on_error="ignore", callback_timeout=_CONNECT_SECONDS)
        client.close()


def _connect(address: str) -> Any:
    try:
        from distributed import Client
    except ImportError:
        raise UsageError("--scheduler needs Dask: pip install distributed") from None
    if not os.environ.get("LRM_VERIFY_DEBUG"):  # it logs tracebacks for failures that we explain
        logging.getLogger("distributed").setLevel(logging.CRITICAL)
        logging.getLogger("distributed.client").setLevel(logging.CRITICAL)
    try:
        return Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)  # type: ignore[no-untyped-call]
    except (OSError, ValueError, TypeError, RuntimeError) as error:
        raise UsageError(f"no Dask scheduler answers at {address}: {error}") from None


def _check_builds(client: Any) -> None:
    for address, theirs in client.run(_build_here, on_error="return").items():
        if theirs != build():
            has = theirs if isinstance(theirs, str) else f"none that works ({theirs!r})"
            raise UsageError(f"{_other_build(shorten(has, 200))}; install ours on {address}")


def _other_build(theirs: str) -> str:
    return f"this is lrm-verify {build()}, and a Dask worker has {theirs}"


def _lost(message: str) -> Unchecked:
    advice = "The results so far are kept. Run the same command again to resume."
    return Unchecked(STOPPED, message, advice=advice)


class _Run:
    def __init__(self, client: Any, batch: str, most: int | None) -> None:
        self._client, self._batch, self._most = client, batch, most
        self.under_way: dict[Any, tuple[Job, int]] = {}  # by future, with the bytes sent
        self._threads, self._looked, self._last_worker = 0, -float("inf"), time.monotonic()

    def results(self, waiting: deque[Job]) -> Results:
        from distributed import wait

        while waiting or self.under_way:
            room = self._room()
            while waiting and len(self.under_way) < room and self._bytes_sent() < MOST_SENT:
                job = waiting.popleft()
                try:
                    self._submit(job)
                except Problem as problem:
                    yield job, failed(job, problem.finding)
            if self.under_way:
                # One that was cancelled or failed is dealt with below, like any other.
                with contextlib.suppress(Exception):
                    wait(list(self.under_way), _LOOK_SECONDS, "FIRST_COMPLETED")  # type: ignore[no-untyped-call]
            for future in [future for future in self.under_way if future.status != "pending"]:
                if future.status != "lost":  # with its worker; Dask is running it again
                    job = self.under_way[future][0]
                    if result := self._result(future, job):
                        del self.under_way[future]
                        yield job, result

    def _room(self) -> int:
        """Enough tasks that no thread waits for us, and no more, as each holds an archive."""
        self._check_connection()
        if (now := time.monotonic()) - self._looked >= _LOOK_SECONDS:
            self._threads, self._looked = sum(self._client.nthreads().values()), now
            if self._threads:
                self._last_worker = now
            elif now - self._last_worker > _NO_WORKER_SECONDS:
                raise _lost(f"the cluster has had no worker for {_NO_WORKER_SECONDS} s")
        return self._most or 2 * self._threads + 1

    def _check_connection(self) -> None:
        if self._client.status != "running":
            raise ConnectionError("the connection closed")

    def _bytes_sent(self) -> int:
        return sum(size for _, size in self.under_way.values())

    def _submit(self, job: Job) -> None:
        content = pack(Path(job.path), job.terms.options.limits)
        message = pickle.dumps(replace(job.with_processes(1), content=content))
        key = f"lrm-verify-{os.urandom(16).hex()}"
        with warnings.catch_warnings():
            # Its advice is to scatter, but scattered data is lost with the worker that holds it.
            warnings.filterwarnings("ignore", "Sending large graph")
            future = self._client.submit(_task, self._batch, build(), message, key=key)
        self.under_way[future] = job, len(message)

    def _result(self, future: Any, job: Job) -> Result | None:
        """None if it has to be waited for again."""
        try:
            result: Result | str = future.result(_LOOK_SECONDS * 15)
        except Exception as error:
            self._check_connection()
            if isinstance(error, TimeoutError) and future.status != "error":
                return None
            return stopped(job, f"Dask gave up on it: {shorten(repr(error), 300)}")
        return stopped(job, _other_build(result)) if isinstance(result, str) else result
