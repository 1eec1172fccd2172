"""CSV and TSV, streamed. Every cell is text, exactly as written."""

import csv
import io
from collections import Counter
from collections.abc import Iterator
from typing import Any

from lrm_verify.readers.reading import Batch, Reading
from lrm_verify.readers.unpack import CHUNK


def read_table(reading: Reading, delimiter: str = ",") -> Iterator[Batch]:
    rows = _rows(reading, reading.source.delimiter or delimiter)
    line, header = next(rows, (0, []))
    for name, times in Counter(header).items():
        if times > 1:
            raise reading.unreadable(f"the column '{name}' is repeated", line)
    records: list[Any] = []
    lines: list[int] = []
    start = reading.context.unpacked
    for line, cells in rows:
        if len(cells) != len(header):
            message = f"this row has {len(cells)} cells, and the header has {len(header)}"
            raise reading.unreadable(message, line)
        records.append(dict(zip(header, cells, strict=True)))
        lines.append(line)
        if reading.context.unpacked - start >= CHUNK:
            yield Batch(records, lines)
            records, lines, start = [], [], reading.context.unpacked
    yield Batch(records, lines)


def _rows(reading: Reading, delimiter: str) -> Iterator[tuple[int, list[str]]]:
    """Each row that is not blank, with the line that it starts on."""
    csv.field_size_limit(2**31 - 1)  # record_bytes is the limit that counts
    line, size = 1, 0

    def lines() -> Iterator[str]:
        nonlocal size
        rest = ""
        for chunk in reading.text():
            *whole, rest = io.StringIO(rest + chunk, newline="").readlines() or [""]
            for text in whole:
                size += len(text)
                reading.limits.check("record_bytes", size, "this row", reading.file, line)
                yield text
            reading.limits.check("record_bytes", len(rest), "this row", reading.file, line)
        yield rest

    try:
        parser = csv.reader(lines(), delimiter=delimiter, strict=True)
        for cells in parser:
            if any(cells):
                yield line, cells
            line, size = parser.line_num + 1, 0
    except (csv.Error, ValueError) as error:
        raise reading.unreadable(f"not valid CSV: {error}", line) from None
