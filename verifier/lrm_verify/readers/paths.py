"""The plan's JMESPath expressions. Plain `a.b.c` paths skip the library, which is much slower."""

import re
from typing import Any

from lrm_verify.errors import Unchecked
from lrm_verify.readers.reading import Batch, Context
from lrm_verify.study.plan import Source
from lrm_verify.text import shorten

_PLAIN = re.compile(r"[A-Za-z_]\w*(\.[A-Za-z_]\w*)*", re.ASCII)


class Path:
    def __init__(self, text: str, key: str, source: Source, context: Context) -> None:
        self.text, self.key = text, f"{source.side}.{key}"
        context.limits.check("path_size", len(text), self.key, source.plan_file)
        self.keys = text.split(".") if _PLAIN.fullmatch(text) else [] if text == "@" else None
        if self.keys is None:
            from lrm_verify.readers.metered_path import MeteredPath

            self._general = MeteredPath(text, self.key, source.plan_file, context)

    def over(self, batch: Batch, file: str) -> list[Any]:
        """The path's value in each record, or None where there is none."""
        values = batch.records
        if self.keys is None:
            return [self._search(*each, file) for each in zip(values, batch.lines, strict=True)]
        for key in self.keys:
            values = [value.get(key) if type(value) is dict else None for value in values]
        return values

    def _search(self, record: Any, line: int, file: str) -> Any:
        try:
            return self._general.search(record)
        except (ValueError, TypeError, ArithmeticError, RecursionError) as error:
            message = f"{self.key} fails on this record: {shorten(str(error), 200)}"
            raise Unchecked("invalid-plan", message, file, line or None) from None
