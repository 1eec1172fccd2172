"""Score rows in several processes at once. Each run has processes of its own."""

import threading
from collections import deque
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

from lrm_verify.errors import Unchecked
from lrm_verify.replay.author_code import AuthorCode
from lrm_verify.replay.scores import Scores
from lrm_verify.replay.session import Reply, Request, Session, StoppedError

_ROWS_AT_ONCE = 512
_FEW_ROWS = 2000  # up to here, a reply for each row costs nothing that shows


@dataclass
class Run:
    """One pass of the scorer over `positions`, in that order."""

    positions: Sequence[int]
    calls: Callable[[Sequence[int]], Iterable[Request]]
    name: Callable[[int], str]  # of a position, for messages
    scores: Scores
    hash_seed: int
    watch: bool = False


def run_scorer(code: AuthorCode, entry: str, runs: Sequence[Run], step: str) -> None:
    """Fill each run's scores. Raises when the scorer cannot be loaded, hangs or dies."""
    code.prepare(entry)
    _Pool(code, entry, runs, step).finish()


class _Pool:
    def __init__(self, code: AuthorCode, entry: str, runs: Sequence[Run], step: str) -> None:
        self._code, self._entry, self._runs, self._step = code, entry, runs, step
        self._queues = [self._batches(run.positions) for run in runs]
        self._lock, self._sessions = threading.Lock(), set[Session]()
        self._error: BaseException | None = None
        self._done, self._total = 0, sum(len(run.positions) for run in runs)

    def _batches(self, positions: Sequence[int]) -> deque[Sequence[int]]:
        size = max(128, min(_ROWS_AT_ONCE, len(positions) // (4 * self._code.options.processes)))
        return deque(positions[at : at + size] for at in range(0, len(positions), size))

    def finish(self) -> None:
        count = min(self._code.options.processes, sum(map(len, self._queues)))
        threads = [threading.Thread(target=self._work, args=(n,)) for n in range(count)]
        try:
            for thread in threads:
                thread.start()
            for thread in threads:
                thread.join()
        except BaseException as error:  # Ctrl-C
            self._stop(error)
            for thread in threads:
                if thread.ident is not None:
                    thread.join()
            raise
        if self._error is not None:
            raise self._error

    def _stop(self, error: BaseException) -> None:
        with self._lock:
            self._error = self._error or error
            for session in self._sessions:
                session.kill()

    def _work(self, first: int) -> None:
        try:
            for turn in range(len(self._runs)):
                index = (first + turn) % len(self._runs)
                if batch := self._next(self._queues[index]):
                    self._serve(self._runs[index], self._queues[index], batch)
        except BaseException as error:
            self._stop(error)

    def _next(self, queue: deque[Sequence[int]]) -> Sequence[int]:
        with self._lock:
            return queue.popleft() if queue and self._error is None else ()

    def _serve(self, run: Run, queue: deque[Sequence[int]], batch: Sequence[int]) -> None:
        each_row, at = len(run.positions) <= _FEW_ROWS, ""
        with self._code.start(self._entry, run.hash_seed, run.watch, each_row) as session:
            with self._lock:
                if self._error is not None:
                    return
                self._sessions.add(session)
            try:
                self._code.load(session)
                at = " on " if each_row else " on or soon after "
                while batch:
                    for request in run.calls(batch):
                        for reply in session.call(request):
                            self._keep(run, batch[: reply.calls], reply)
                            batch = batch[reply.calls :]
                    batch = self._next(queue)
            except StoppedError as error:
                message = f"the scorer {error}{at and at + run.name(batch[0])}"
                raise Unchecked("scorer-failed", message, self._code.plan.file) from None

    def _keep(self, run: Run, positions: Sequence[int], reply: Reply) -> None:
        with self._lock:
            run.scores.add(positions, reply.results)
            self._done += len(positions)
            self._code.options.progress(self._step, self._done, self._total)
