"""What the scorer is shown for a row: its item, the labels in `scorer.sees`, and its output."""

import base64
from collections.abc import Iterator, Sequence

from lrm_verify.archive import Snapshot
from lrm_verify.limits import KIB, Limits
from lrm_verify.readers.json_values import dumps
from lrm_verify.readers.rows import Rows

_BYTES_AT_ONCE = 1024 * KIB


class Calls:
    def __init__(self, rows: Rows, snapshot: Snapshot, limits: Limits) -> None:
        self._rows, self._snapshot, self._limits = rows, snapshot, limits
        sees = rows.plan.scorer.sees if rows.plan.scorer else ()
        self._labels = {name: rows.label(name) for name in sees}

    def of(self, chosen: Sequence[int]) -> Iterator[list[bytes]]:
        """The call for each chosen row, in order, in pieces of bounded size."""
        rows = self._rows
        items, outputs = rows.fixtures.items, rows.responses.outputs
        fixtures = [row // rows.combinations for row in chosen]
        responses = list(map(rows.response_of.__getitem__, chosen))
        size = sum(items.sizes(fixtures)) + sum(outputs.sizes(responses))
        if len(chosen) > 1 and (size > _BYTES_AT_ONCE or rows.responses.artifacts):
            yield from self.of(chosen[: len(chosen) // 2])
            yield from self.of(chosen[len(chosen) // 2 :])
            return
        parts = (
            items.take(fixtures),
            self.labels(chosen),
            outputs.take(responses),
            self.artifacts(chosen),
        )
        yield [b"[%b,%b,%b,%b]" % each for each in zip(*parts, strict=True)]

    def labels(self, chosen: Sequence[int]) -> list[bytes]:
        if not self._labels:
            return [b"{}"] * len(chosen)
        return [dumps({name: label[row] for name, label in self._labels.items()}) for row in chosen]

    def artifacts(self, chosen: Sequence[int]) -> list[bytes]:
        if not self._rows.plan.responses.artifacts:
            return [b"null"] * len(chosen)
        return [self._artifacts(self._rows.response_of[row]) for row in chosen]

    def _artifacts(self, response: int) -> bytes:
        files = self._rows.responses.artifacts.get(response, {})
        size = sum(self._snapshot.size(file) for file in files.values() if file)
        place = self._rows.responses.places[response]
        self._limits.check("record_bytes", size, "the size of this response's artifacts", *place)
        return dumps(
            {
                name: file and base64.b64encode(self._snapshot.read(file)).decode()
                for name, file in files.items()
            }
        )
