"""Run collected tests in forked processes, with one mutant on or none. A plugin for pytest."""

import contextlib
import json
import os
import resource
import shutil
import signal
import tempfile
import time
import traceback
from dataclasses import dataclass
from pathlib import Path

import pytest
import switch

PROCESSES = 2
MEMORY = 3 << 30  # bytes of data, for each process


@dataclass
class Trial:
    tests: dict[str, float]  # in order, each with its cap in seconds
    mutant: int | None = None
    stop_at_failure: bool = True


@dataclass
class Result:
    test: str
    outcome: str = "stopped"  # passed, failed, skipped; or stopped, by its cap or by a crash
    seconds: float = 0
    touched: tuple[int, ...] = ()


class Forker:
    """Collects once, then hands itself to `work` in place of pytest's own loop."""

    def __init__(self, work):
        self.work, self.items, self.outcome = work, {}, None

    def pytest_runtestloop(self, session):
        if not session.testsfailed:
            self.items = {item.nodeid: item for item in session.items}
            self.work(self)
        return True

    def pytest_runtest_makereport(self, call):
        if call.excinfo:
            skipped = call.excinfo.errisinstance(pytest.skip.Exception)
            self.outcome = "skipped" if skipped else "failed"

    def pytest_report_teststatus(self):
        return "", "", ""  # no dots

    def run(self, jobs):
        """A job is a generator that yields trials, and is sent the results of each."""
        jobs, running = iter(jobs), {}

        def advance(job, results):
            with contextlib.suppress(StopIteration):
                trial, folder = job.send(results), Path(tempfile.mkdtemp())
                running[self._start(trial, folder)] = job, trial, folder

        try:
            while True:
                while len(running) < PROCESSES and (job := next(jobs, None)):
                    advance(job, None)
                if not running:
                    return
                pid, _ = os.wait()
                job, trial, folder = running.pop(pid)
                _end_group(pid)
                results = _results(trial, folder)
                shutil.rmtree(folder, ignore_errors=True)
                advance(job, results)
        finally:
            for pid in running:
                _end_group(pid)

    def _start(self, trial, folder):
        if pid := os.fork():
            return pid
        try:
            os.setpgid(0, 0)
            resource.setrlimit(resource.RLIMIT_DATA, (MEMORY, MEMORY))
            os.environ["TMPDIR"] = tempfile.tempdir = str(folder)
            switch.on = trial.mutant
            with open(folder / "results", "w", buffering=1) as log:
                self._run_tests(trial, log)
        except BaseException:
            traceback.print_exc()
        finally:
            os._exit(0)

    def _run_tests(self, trial, log):
        items = [self.items[test] for test in trial.tests]
        for item, following in zip(items, [*items[1:], None], strict=True):
            self.outcome, start = "passed", time.monotonic()
            switch.touched.clear()
            signal.alarm(int(trial.tests[item.nodeid]))
            item.ihook.pytest_runtest_protocol(item=item, nextitem=following)
            seconds = time.monotonic() - start
            print(json.dumps([item.nodeid, self.outcome, seconds, list(switch.touched)]), file=log)
            if self.outcome == "failed" and trial.stop_at_failure:
                return


def _end_group(pid):
    with contextlib.suppress(ProcessLookupError, PermissionError):
        os.killpg(pid, signal.SIGKILL)


def _results(trial, folder):
    results = [Result(*json.loads(line)) for line in (folder / "results").read_text().splitlines()]
    finished = trial.stop_at_failure and results and results[-1].outcome == "failed"
    if not finished and len(results) < len(trial.tests):
        results.append(Result(list(trial.tests)[len(results)]))
    return results
