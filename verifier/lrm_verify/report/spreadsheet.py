"""CSV for a spreadsheet, in which no text from an archive can become a formula."""

import csv
import re
from collections.abc import Iterable
from typing import TextIO

# Spreadsheets skip leading blanks, and some take the full-width signs too.
_FORMULA = re.compile(r"[\s\x00\ufeff]*[=+\-@＝＋－＠]|[\t\r\n]")
_NUMBER = re.compile(r"[+-]?[0-9]*\.?[0-9]+([eE][+-]?[0-9]+)?%?")


def inert(cell: object) -> object:
    """A leading apostrophe makes a spreadsheet take the cell as text."""
    if not isinstance(cell, str) or not _FORMULA.match(cell):
        return cell
    return cell if len(cell) < 100 and _NUMBER.fullmatch(cell) else "'" + cell


def write_csv(rows: Iterable[Iterable[object]], stream: TextIO) -> None:
    # Quoting all text keeps a semicolon or tab in it from starting a cell under another locale.
    csv.writer(stream, quoting=csv.QUOTE_NONNUMERIC).writerows(map(inert, row) for row in rows)
