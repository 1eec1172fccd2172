"""Compare every claim with the article.

A claim is found only if every place that could be it prints its figure, and it differs only if
every such place prints one other figure. Anything between is not found, which never passes.
"""

import os
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass
from typing import Literal

from lrm_verify.claims.set_run import SetRun
from lrm_verify.findings import Finding, Severity, Tally
from lrm_verify.review.paper.document import Paper, Place
from lrm_verify.review.paper.prose import Prose
from lrm_verify.review.paper.quotes import find_in_prose
from lrm_verify.review.paper.sighting import Search
from lrm_verify.review.paper.tables import TableFinder
from lrm_verify.review.paper.wording import is_figure, numbers
from lrm_verify.text import listing, plural, shorten


@dataclass(frozen=True)
class PaperClaim:
    set: str
    name: str
    status: Literal["found", "differs", "not-found"]
    place: str | None = None
    seen: str | None = None  # the article's text there


@dataclass(frozen=True)
class Uncovered:
    text: str
    place: str


@dataclass(frozen=True)
class PaperCheck:
    file: str
    claims: list[PaperClaim]  # in the order of the runs, then of their claims
    uncovered: list[Uncovered]
    findings: list[Finding]

    def to_json(self) -> dict[str, object]:
        """Without the findings, which belong in the report's own list."""
        return {key: value for key, value in asdict(self).items() if key != "findings"}


def check_paper(paper: Paper, runs: Sequence[SetRun]) -> PaperCheck:
    prose, tally = Prose(paper), Tally()
    searches: list[tuple[str, Search]] = []
    finders: list[tuple[str, TableFinder]] = []
    for run in runs:
        if not run.result_set:
            continue
        published = run.result_set.published
        recomputed = {at: result.recomputed for at, result in enumerate(run.claims)}
        own = [Search(claim, recomputed.get(at, ())) for at, claim in enumerate(published.claims)]
        searches += [(run.name, search) for search in own]
        finders += [(run.name, TableFinder(each, own, paper, prose)) for each in published.tables]
        cells = {at for table in published.tables for row in table.rows for at in row.cells}
        for at, search in enumerate(own):
            if at not in cells:
                find_in_prose(search, prose)
    _settle_tables(finders, tally)
    claims = [_judge(name, search, paper, tally) for name, search in searches]
    covered = {at for _, each in searches for seen in each.sightings for at in seen.covers}
    uncovered = list(_uncovered(paper, prose, covered))
    if uncovered:
        shown = listing(f"{each.text} at {os.path.basename(each.place)}" for each in uncovered)
        message = f"no claim covers {plural(len(uncovered), 'figure')} in the article: {shown}"
        tally.add(Finding("uncovered-numbers", Severity.NOTE, message, paper.file))
    return PaperCheck(paper.file, claims, uncovered, tally.findings)


def _settle_tables(finders: list[tuple[str, TableFinder]], tally: Tally) -> None:
    owned = {fit.grid.corner for _, finder in finders for fit in finder.fits if fit.agrees}
    for name, finder in finders:
        for fit in finder.settle(owned):
            for guess in fit.guesses:
                place = fit.grid.place
                message = f"{_page(place)}{finder.table.name}: {guess}"
                advice = "Check these pairs yourself. Authors: `names` and `headers` state them."
                where = place.file, place.line, advice, name
                tally.add(Finding("paper-table-assumed", Severity.WARNING, message, *where))


def _page(place: Place) -> str:
    return f"page {place.page}: " if place.page else ""


def _judge(name: str, search: Search, paper: Paper, tally: Tally) -> PaperClaim:
    claim, seen = search.claim, search.sightings
    answers = {each.agrees for each in seen}
    if answers == {True}:
        return PaperClaim(name, claim.name, "found", str(seen[0].place), seen[0].text)
    figures = {tuple(token.number for token in numbers(each.text)) for each in seen}
    if answers == {False} and len(figures) == 1:
        first, place = seen[0], seen[0].place
        message = (
            f"{_page(place)}{claim.name}: the archive claims {shorten(claim.printed)}, but the "
            f"article prints '{shorten(first.text, 200)}'{first.where and f' ({first.where})'}"
        )
        advice = "Authors: correct the article, or claims.toml if it misquotes the article."
        where = place.file, place.line, advice, name
        tally.add(Finding("paper-differs", Severity.ERROR, message, *where))
        return PaperClaim(name, claim.name, "differs", str(place), first.text)
    why = search.why_not
    if seen:
        shown = sorted(seen, key=lambda each: each.agrees is True)[:4]
        places = "; ".join(f"'{shorten(each.text)}' at {each.place}" for each in shown)
        lead = "it fits several places" if len(seen) > 1 else "it cannot be compared with"
        why = f"{lead}: {places}"
    message = f"{claim.name} ({shorten(claim.printed)}) was not found: {why}"
    advice = "Look for it yourself. Authors: copy `quote`, `headers` and `names` from the article."
    tally.add(Finding("not-in-paper", Severity.UNCHECKED, message, paper.file, None, advice, name))
    return PaperClaim(name, claim.name, "not-found")


def _uncovered(paper: Paper, prose: Prose, covered: set[int]) -> Iterator[Uncovered]:
    cells = {cell for grid in paper.tables for row in grid.body for cell in row[1:]}
    results = {cell for cell in cells if is_figure(cell.text)}
    for token in prose.numbers(range(len(prose.tokens))):
        piece = prose.piece_at(token.start)
        is_result = piece in results or (token.number and token.number.percent)
        if is_result and token.start not in covered:
            yield Uncovered(prose.between(token, token), str(piece.place))
