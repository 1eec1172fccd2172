"""Place a table's cells in the article, by their row's name and their column's header.

A table of the article counts only when it is plainly ours: it has our caption, or exactly our
rows and columns, or at least half of our figures. Any pairing that names did not make is reported.
"""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace

from lrm_verify.review.paper.document import Grid, Paper, Piece
from lrm_verify.review.paper.prose import Prose
from lrm_verify.review.paper.sighting import Search, Sighting
from lrm_verify.review.paper.wording import clean, is_figure, label, numbers, table_number
from lrm_verify.study.published import Table, TableRow
from lrm_verify.text import listing

Pairing = list[list[int]]  # for each of our rows or columns, those of the grid that it may be


@dataclass
class Fit:
    """One way to lay our table over one of the article's."""

    grid: Grid
    sightings: list[tuple[Search, Sighting]]
    exact: bool  # the same rows and columns by name, and no others
    guesses: list[str] = field(default_factory=list)

    @property
    def agrees(self) -> bool:
        return all(sighting.agrees for _, sighting in self.sightings)


class TableFinder:
    def __init__(self, table: Table, searches: Sequence[Search], paper: Paper, prose: Prose):
        self.table, self._prose = table, prose
        self._cells = {
            (row, column): searches[at]
            for row, each in enumerate(table.rows)
            for column, at in enumerate(each.cells)
            if at is not None
        }
        self._near: Grid | None = None
        self.fits = self._named(paper.tables) or self._rows_by_position(paper.tables)

    def settle(self, owned: set[Piece]) -> list[Fit]:
        """Record the sightings. `owned` marks the grids that some table agrees with in full."""
        fits = [fit for fit in self.fits if self._has_our_caption(fit.grid)] or self.fits
        agreed = any(fit.agrees for fit in fits)
        fits = [
            fit
            for fit in fits
            if agreed or fit.grid.corner not in owned or self._has_our_caption(fit.grid)
        ]
        if fits:
            why_not = f"the table at {fits[0].grid.place} has no row and column of these names"
        elif near := self._near or (self.fits and self.fits[0].grid):
            why_not = f"the table at {near.place} is like it, but seems to be another"
        else:
            why_not = f"no table has its rows and the headers {listing(self.table.headers[1:])}"
        for search in self._cells.values():
            search.why_not = why_not
        for fit in fits:
            for search, sighting in fit.sightings:
                search.sightings.append(sighting)
        return fits

    def _has_our_caption(self, grid: Grid) -> bool:
        if number := table_number(self.table.name):
            return number == table_number(grid.caption)
        words = re.escape(clean(self.table.name))
        return len(words) > 3 and bool(re.search(rf"(?<!\w){words}(?!\w)", grid.caption, re.I))

    def _named(self, grids: Sequence[Grid]) -> list[Fit]:
        fits = []
        for upright in grids:
            for grid in (upright, upright.turned()):
                if not any(rows := self._rows(grid)):
                    continue
                columns, guesses = self._columns(grid), list[str]()
                if not any(columns):
                    columns, guesses = self._columns_by_cells(grid, rows)
                fit = self._fit(grid, rows, columns, guesses)
                if fit.sightings and self._is_ours(fit):
                    fits.append(fit)
                    break
        return fits

    def _rows_by_position(self, grids: Sequence[Grid]) -> list[Fit]:
        headed = [grid for grid in grids if all(self._columns(grid))]
        if len(headed) != 1:
            return []
        grid, ours = headed[0], self.table.rows
        if any(self._rows(grid)) or len(grid.body) != len(ours):
            return []
        theirs = [row[0].text for row in grid.body]
        for own, name in zip(ours, theirs, strict=True):
            if not _resembles(own, name) and any(_resembles(other, name) for other in ours):
                return []  # the names are ours after all, in another order
        pairs = (f"'{row.name}' as '{name}'" for row, name in zip(ours, theirs, strict=True))
        guess = f"no row has our name, so rows were matched by position: {', '.join(pairs)}"
        fit = self._fit(grid, [[at] for at in range(len(ours))], self._columns(grid), [guess])
        return [fit] if self._is_ours(fit) else []

    def _rows(self, grid: Grid) -> Pairing:
        theirs: dict[str, list[int]] = {}
        for at, row in enumerate(grid.body):
            words = [row[0].text, *(cell.text for cell in row[1:] if not is_figure(cell.text))]
            for key in {label(text) for text in (*words, " ".join(words)) if text}:
                theirs.setdefault(key, []).append(at)
        names = {label(row.name) for row in self.table.rows}
        return [
            theirs.get(label(row.name))
            or ([] if label(row.value) in names else theirs.get(label(row.value), []))
            for row in self.table.rows
        ]

    def _columns(self, grid: Grid) -> Pairing:
        headers = {at: grid.header(at) for at in range(1, len(grid.head[0]))}
        whole = {at: label(" ".join(parts)) for at, parts in headers.items()}
        parts = {at: set(map(label, parts)) for at, parts in headers.items()}
        return [
            [at for at in headers if whole[at] == key] or [at for at in headers if key in parts[at]]
            for key in map(label, self.table.headers[1:])
        ]

    def _columns_by_cells(self, grid: Grid, rows: Pairing) -> tuple[Pairing, list[str]]:
        """With no headers in claims.toml, columns are known by their figures and their order."""
        ours = self.table.headers[1:]
        if any(ours[at] != ", ".join(each.claim.values) for (_, at), each in self._cells.items()):
            return [], []
        columns, first = [], 1
        for column in range(len(ours)):
            cells = [
                (self._cells[row, column], grid.body[at])
                for row in range(len(rows))
                for at in rows[row]
                if (row, column) in self._cells
            ]
            votes = {
                at: sum(bool(search.agrees(numbers(row[at].text), True)) for search, row in cells)
                for at in range(first, len(grid.head[0]))
            }
            best = max(votes, key=votes.__getitem__, default=0)
            if not best or votes[best] * 2 < len(cells):
                return [], []
            words = {label(word) for word in re.findall(r"\w+", " ".join(grid.header(best)))}
            named = [bool(words & _words_of(header, ours)) for header in ours]
            if any(named) and not named[column]:
                return [], []  # the header is that of another column
            columns.append([best])
            first = best + 1
        pairs = (
            f"{header} as '{' '.join(grid.header(at))}'"
            for header, (at,) in zip(ours, columns, strict=True)
        )
        return columns, [f"it has no headers, so columns were matched by cells: {', '.join(pairs)}"]

    def _fit(self, grid: Grid, rows: Pairing, columns: Pairing, guesses: list[str]) -> Fit:
        sightings = list(self._sightings(grid, rows, columns)) if columns else []
        shape = len(rows) == len(grid.body) and len(columns) == len(grid.head[0]) - 1
        return Fit(grid, sightings, shape and all(rows) and all(columns) and not guesses, guesses)

    def _sightings(
        self, grid: Grid, rows: Pairing, columns: Pairing
    ) -> Iterator[tuple[Search, Sighting]]:
        for (row, column), search in self._cells.items():
            for cells in (grid.body[at] for at in rows[row]):
                for at in columns[column]:
                    cell, header = cells[at], " ".join(grid.header(at))
                    seen = numbers(cell.text)[: len(search.figure)]
                    # A bare 91.7 is a percentage; a bare 0.5 is one only if the table says so.
                    bare = "%" in header + grid.caption or any(
                        abs(n.value) > 1 for n in search.figure
                    )
                    agrees = search.agrees(seen, bare) if _is_plain(cell.text, search) else None
                    start = self._prose.offset_of.get(cell, 0)
                    covers = tuple(start + token.start for token in seen)
                    sighting = Sighting(cell.place, cell.text, agrees, covers)
                    yield search, replace(sighting, where=f"row '{cells[0].text}', '{header}'")

    def _is_ours(self, fit: Fit) -> bool:
        if self._has_our_caption(fit.grid) and not fit.guesses:
            return True
        renumbered = table_number(self.table.name) and table_number(fit.grid.caption)
        if fit.exact and not renumbered:
            return True
        # In any order, so that swapped rows are still our table.
        agreeing = {id(search) for search, seen in fit.sightings if seen.agrees}
        ours = Counter(_figures(each.claim.printed) for each in self._cells.values())
        shared = ours & Counter(_figures(seen.text) for _, seen in fit.sightings)
        placed = len({id(search) for search, _ in fit.sightings})
        common = max(len(agreeing), shared.total())
        if common * 2 >= placed and common >= min(2, len(self._cells)):
            return True
        self._near = fit.grid
        return False


def _is_plain(text: str, search: Search) -> bool:
    """A figure with no decimal comma, and with no words that the claim lacks."""
    words = [re.findall(r"[^\W\d_]+", each) for each in (text, clean(search.claim.printed))]
    decimal_comma = re.search(r"(?<![0-9.])[0-9]+,(?![0-9]{3}\b)[0-9]", text)
    return not decimal_comma and (is_figure(text) or words[0] == words[1])


def _figures(text: str) -> tuple[object, ...]:
    return tuple(token.number and token.number.value for token in numbers(clean(text)))


def _resembles(row: TableRow, name: str) -> bool:
    theirs = label(name)
    return any(
        min(len(ours), len(theirs)) > 2 and (ours in theirs or theirs in ours)
        for ours in (label(row.name), label(row.value))
    )


def _words_of(expression: str, every: Sequence[str]) -> set[str]:
    """The words that set one column's expression apart from the others."""
    words = {each: set(map(label, re.findall(r"[^\W_]+", each))) for each in every}
    return words[expression].difference(*(words[each] for each in every if each != expression))
