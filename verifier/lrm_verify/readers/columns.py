"""Compact columns, so that a million rows fit in little memory."""

import itertools
from array import array
from bisect import bisect_right
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from lrm_verify.limits import KIB, MIB
from lrm_verify.spool import Spool


@dataclass(frozen=True)
class Label:
    """A text for each position, stored as an index into the distinct texts."""

    values: Sequence[str]
    codes: Sequence[int]

    def __getitem__(self, position: int) -> str:
        return self.values[self.codes[position]]


class LabelBuilder:
    def __init__(self) -> None:
        self._code_of: dict[str, int] = {}
        self._codes = array("i")

    def extend(self, texts: Sequence[str]) -> None:
        for text in dict.fromkeys(texts):
            self._code_of.setdefault(text, len(self._code_of))
        self._codes.extend(map(self._code_of.__getitem__, texts))

    def build(self) -> Label:
        return Label(list(self._code_of), self._codes)


def label_of(texts: Sequence[str]) -> Label:
    builder = LabelBuilder()
    builder.extend(texts)
    return builder.build()


class Places:
    """The file and line of each record."""

    def __init__(self) -> None:
        self._files: list[str] = []
        self._starts: list[int] = []
        self._lines = array("q")

    def __len__(self) -> int:
        return len(self._lines)

    def extend(self, file: str, lines: Iterable[int]) -> None:
        if self._files[-1:] != [file]:
            self._files.append(file)
            self._starts.append(len(self._lines))
        self._lines.extend(lines)

    def __getitem__(self, index: int) -> tuple[str, int | None]:
        return self._files[bisect_right(self._starts, index) - 1], self._lines[index] or None


class Blobs:
    """A list of byte strings. The first few megabytes stay in memory, and the rest is spooled."""

    def __init__(self, in_memory: int = 48 * MIB) -> None:
        self._room = in_memory
        self._head: list[bytes] = []
        self._spool = Spool()
        self._offsets = array("q", [0])

    def extend(self, blobs: Sequence[bytes]) -> None:
        data = b"".join(blobs)
        self._room -= len(data) + 48 * len(blobs)
        if self._room >= 0:
            # Copies, because orjson's own strings keep much more memory than they use.
            self._head += (memoryview(blob).tobytes() for blob in blobs)
            return
        start = self._spool.append(data)
        self._offsets.pop()
        self._offsets.extend(itertools.accumulate(map(len, blobs), initial=start))

    def sizes(self, indices: Iterable[int]) -> list[int]:
        head, offsets, n = self._head, self._offsets, len(self._head)
        return [len(head[i]) if i < n else offsets[i - n + 1] - offsets[i - n] for i in indices]

    def take(self, indices: Sequence[int]) -> list[bytes]:
        head, offsets, n = self._head, self._offsets, len(self._head)
        if max(indices, default=-1) < n:
            return list(map(head.__getitem__, indices))
        if (low := min(indices) - n) >= 0:
            start, end = offsets[low], offsets[max(indices) - n + 1]
            if end - start <= 8 * KIB * len(indices):  # near enough to fetch with one read
                data = self._spool.read(start, end - start)
                return [data[offsets[i - n] - start : offsets[i - n + 1] - start] for i in indices]
        return [self[index] for index in indices]

    def __getitem__(self, index: int) -> bytes:
        if (at := index - len(self._head)) < 0:
            return self._head[index]
        return self._spool.read(self._offsets[at], self._offsets[at + 1] - self._offsets[at])

    def close(self) -> None:
        self._spool.close()
