"""Long-lived worker processes, each killed at a deadline and replaced when it dies.

They are plain subprocesses. `multiprocessing` cannot start one from Dask's daemonic workers, and
this way no start method matters. A scorer's processes end by themselves when their worker does.
"""

import contextlib
import pickle
import shutil
import signal
import subprocess
import sys
import tempfile
import threading
from collections.abc import Callable, Generator, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed

from lrm_verify.batch.job import Job, Result, stopped
from lrm_verify.batch.worker import READY

_PROGRAM = "import sys; from lrm_verify.batch.worker import main; main(sys.argv[1])"
_START_SECONDS = 120
_IDLE_SECONDS = 30  # so that none stays on a cluster whose client has vanished

Results = Generator[tuple[Job, Result], None, None]


def _timer(seconds: float, action: Callable[[], None]) -> threading.Timer:
    timer = threading.Timer(min(seconds, threading.TIMEOUT_MAX), action)
    timer.daemon = True
    timer.start()
    return timer


class _Worker:
    def __init__(self) -> None:
        self._scratch = tempfile.mkdtemp(prefix="lrm-batch-")
        self._ready = self._overdue = False
        try:
            self.process = subprocess.Popen(
                # -P, as the current folder may be a stranger's.
                [sys.executable, "-P", "-c", _PROGRAM, self._scratch],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                start_new_session=True,  # Ctrl-C is for the batch to handle
            )
        except OSError:
            shutil.rmtree(self._scratch, ignore_errors=True)
            raise

    def run(self, job: Job) -> Result:
        jobs, results = self.process.stdin, self.process.stdout
        assert jobs and results
        try:
            if not self._ready:  # our own start-up is not the submission's time
                with self._within(_START_SECONDS):
                    self._ready = READY in iter(results.readline, b"")
            with self._within(job.terms.deadline):
                pickle.dump(job, jobs)
                jobs.flush()
                result: Result = pickle.load(results)
        except (OSError, ValueError, EOFError, pickle.UnpicklingError):
            self.kill()
            return self._why(job)
        return result

    @contextlib.contextmanager
    def _within(self, seconds: float) -> Generator[None, None, None]:
        def expire() -> None:
            self._overdue = True
            self.process.kill()

        timer = _timer(seconds, expire)
        try:
            yield
        finally:
            timer.cancel()
            timer.join()

    @property
    def usable(self) -> bool:
        return not self._overdue and self.process.poll() is None

    def _why(self, job: Job) -> Result:
        if not self._ready:
            return stopped(job, "its worker process did not start")
        if self._overdue:
            message = f"it was not done by the deadline of {job.terms.deadline:g} s"
            return stopped(job, message, "--deadline SECONDS gives each submission longer.")
        status = self.process.returncode
        how = signal.strsignal(-status) if status < 0 else f"exit status {status}"
        return stopped(job, f"its worker process died ({how}), perhaps for lack of memory")

    def kill(self) -> None:
        self.process.kill()
        self.process.wait()
        shutil.rmtree(self._scratch, ignore_errors=True)

    def close(self) -> None:
        self.kill()
        for pipe in (self.process.stdin, self.process.stdout):
            with contextlib.suppress(OSError):
                assert pipe
                pipe.close()


class Pool:
    """Any thread may call `run`; each call has a worker to itself."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._idle: dict[_Worker, threading.Timer] = {}
        self._busy: set[_Worker] = set()
        self._closed = False

    def run(self, job: Job) -> Result:
        try:
            worker = self._take()
        except OSError as error:
            return stopped(job, f"its worker process did not start: {error}")
        try:
            return worker.run(job)
        finally:
            self._give_back(worker)

    def _take(self) -> _Worker:
        with self._lock:
            if self._closed:
                raise OSError("the batch has ended")
            while self._idle:
                worker, timer = self._idle.popitem()
                timer.cancel()
                if worker.usable:
                    break
                worker.close()
            else:
                worker = _Worker()
            self._busy.add(worker)
            return worker

    def _give_back(self, worker: _Worker) -> None:
        def retire() -> None:
            with self._lock:
                if self._idle.pop(worker, None):
                    worker.close()

        with self._lock:
            self._busy.remove(worker)
            if worker.usable and not self._closed:
                self._idle[worker] = _timer(_IDLE_SECONDS, retire)
            else:
                worker.close()

    def close(self) -> None:
        with self._lock:
            self._closed = True
            for worker in self._busy:
                worker.kill()
            while self._idle:
                worker, timer = self._idle.popitem()
                timer.cancel()
                worker.close()


def run_locally(jobs: Sequence[Job], cores: int) -> Results:
    """Results as they come. With fewer submissions than cores, each gets several."""
    at_once, pool = min(cores, len(jobs)), Pool()
    threads = ThreadPoolExecutor(at_once)
    try:
        share = min(cores // at_once, 8)
        waiting = {threads.submit(pool.run, job.with_processes(share)): job for job in jobs}
        for future in as_completed(waiting):
            yield waiting.pop(future), future.result()
    finally:
        threads.shutdown(wait=False, cancel_futures=True)
        pool.close()
        threads.shutdown()
