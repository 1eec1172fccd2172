"""Lines for a terminal. All text passes through here, so no control character gets out."""

import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import TextIO

from lrm_verify.text import printable


@dataclass(frozen=True)
class Line:
    """A styled mark, then text. A long text wraps under itself, never back to the margin."""

    text: str = ""
    mark: str = ""
    mark_style: str = ""
    style: str = ""
    indent: int = 0

    def __str__(self) -> str:
        return (" " * self.indent + printable(self.mark + self.text)).rstrip()


def width_of(text: str) -> int:
    if text.isascii():
        return len(text)
    wide = sum(unicodedata.east_asian_width(char) in "WF" for char in text)
    return len(text) + wide - sum(unicodedata.combining(char) > 0 for char in text)


def aligned(rows: Sequence[Sequence[str]], right: Iterable[int] = ()) -> list[str]:
    """Rows of cells as columns; those in `right` are set to the right."""
    cells, to_right = [list(map(printable, row)) for row in rows], set(right)
    widths = [max(map(width_of, column)) for column in zip(*cells, strict=True)]

    def padded(column: int, cell: str) -> str:
        space = " " * (widths[column] - width_of(cell))
        return space + cell if column in to_right else cell + space

    return ["  ".join(padded(*each) for each in enumerate(row)).rstrip() for row in cells]


def write_lines(lines: Iterable[Line], stream: TextIO, colour: bool) -> None:
    """A terminal gets wrapped lines, in colour if wanted. A pipe gets plain, whole ones."""
    if not stream.isatty():
        stream.write("".join(f"{line}\n" for line in lines))
        stream.flush()
        return
    from rich.console import Console
    from rich.text import Text

    console = Console(file=stream, color_system="auto" if colour else None)
    for line in lines:
        lead = Text(" " * line.indent) + Text(printable(line.mark), line.mark_style)
        room = max(console.width - lead.cell_len, 20)
        for part in Text(printable(line.text), line.style).wrap(console, room, overflow="fold"):
            part.rstrip()
            console.print(lead + part, soft_wrap=True)
            lead = Text(" " * lead.cell_len)
