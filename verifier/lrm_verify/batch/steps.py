"""The steps of a batch.

1. Keep each earlier result that is for the same bytes, terms and build of ours.
2. Verify the other submissions, recording each result as it comes.
3. Point out identical response files, and put the lines in order.
"""

import contextlib
import itertools
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

from lrm_verify.batch.content import digest_on_disk
from lrm_verify.batch.job import Job, Result, Terms
from lrm_verify.batch.journal import Journal, Line
from lrm_verify.batch.pages import Pages
from lrm_verify.batch.pool import Results
from lrm_verify.batch.summary import Row
from lrm_verify.progress import Progress

_SHARERS_NAMED = 20  # or a thousand copies of one file would make a million names


def run_batch(
    paths: Sequence[str],
    terms: Terms,
    journal: Journal,
    pages: Pages | None,
    execute: Callable[[Sequence[Job]], Results],
    progress: Progress,
) -> tuple[list[Row], int]:
    """A row for each submission, and how many results were reused."""
    jobs, kept = list(map(terms.job, paths)), []
    for done, job in enumerate(jobs):
        if job.path in journal and _stands(journal[job.path], job, pages):
            kept.append(job.path)
        progress("Comparing earlier results", done, len(jobs))
    journal.replace(journal.lines(kept))

    if waiting := [job for job in jobs if job.path not in journal]:
        with contextlib.closing(execute(waiting)) as results:
            for job, result in results:
                journal.add(_line(job, result, pages))
                done = len(journal)
                progress(f"Checked {done:,} of {len(jobs):,} submissions", done, len(jobs))

    sharers = _sharers(journal.lines(paths))
    journal.replace(_with_sharers(line, sharers) for line in journal.lines(paths))
    return list(map(Row.of, journal.lines(paths))), len(kept)


def _stands(line: Line, job: Job, pages: Pages | None) -> bool:
    earlier = line["batch"]
    if earlier["key"] is None or (pages is not None and earlier["page"] not in pages):
        return False
    digest = digest_on_disk(Path(job.path), job.terms.options.limits)
    return digest is not None and earlier["key"] == job.key(digest)


def _line(job: Job, result: Result, pages: Pages | None) -> Line:
    digest = result.content_digest
    batch: Line = {
        "key": job.key(digest) if digest and result.lasts else None,
        "sha256": digest,
        "responses": result.responses,
        "shares_responses_with": [],
        "page": pages.add(result.page) if pages and result.page else None,
    }
    return {"batch": batch, **result.report}


def _sharers(lines: Iterable[Line]) -> dict[str, list[str]]:
    """The first few submissions that hold each response file."""
    sharers: dict[str, list[str]] = defaultdict(list)
    for line in lines:
        for digest in line["batch"]["responses"]:
            if len(sharers[digest]) <= _SHARERS_NAMED:
                sharers[digest].append(line["path"])
    return sharers


def _with_sharers(line: Line, sharers: dict[str, list[str]]) -> Line:
    holders = itertools.chain.from_iterable(map(sharers.__getitem__, line["batch"]["responses"]))
    others = sorted(set(holders) - {line["path"]})
    line["batch"]["shares_responses_with"] = others[:_SHARERS_NAMED]
    return line
