"""JSON Lines, streamed. Only CR and LF end a line, so U+2028 in a string is safe."""

from collections.abc import Iterator
from typing import Any

from lrm_verify.readers import json_values
from lrm_verify.readers.reading import Batch, Reading


def read_jsonl(reading: Reading) -> Iterator[Batch]:
    first = 1
    for block in _blocks(reading):
        texts = block.splitlines() if b"\r" in block else block.removesuffix(b"\n").split(b"\n")
        lines: range | list[int] = range(first, first + len(texts))
        first += len(texts)
        if len(block) > reading.limits.record_bytes:
            size, line = max(zip(map(len, texts), lines, strict=True))
            reading.limits.check("record_bytes", size, "this line", reading.file, line)
        records = json_values.loads_quickly(texts, block, reading.limits)
        if records is None:
            # Files that were joined end to end keep each one's byte-order mark.
            texts = [text.removeprefix(b"\xef\xbb\xbf") for text in texts]
            lines = [line for line, text in zip(lines, texts, strict=True) if text.strip()]
            texts = [text for text in texts if text.strip()]
            records = [_carefully(reading, *each) for each in zip(texts, lines, strict=True)]
        yield Batch(records, lines)


def _blocks(reading: Reading) -> Iterator[bytes]:
    """Whole lines at a time."""
    pending: list[bytes] = []
    size = 0
    for chunk in reading.utf8():
        # A last CR may be half of a CRLF, so it waits for the next chunk.
        end = chunk.rfind(b"\n") + 1 or chunk.rfind(b"\r", 0, -1) + 1
        if end:
            yield b"".join([*pending, memoryview(chunk)[:end]])
            pending, size = [], 0
        pending.append(chunk[end:])
        size += len(chunk) - end
        reading.limits.check("record_bytes", size - 1, "one line", reading.file)
    if size:
        yield b"".join(pending)


def _carefully(reading: Reading, data: bytes, line: int) -> Any:
    try:
        text = data.decode("utf-8", "surrogatepass")
    except UnicodeDecodeError:
        raise reading.bad_encoding(line) from None
    return json_values.loads(text, reading.limits, reading.file, line)
