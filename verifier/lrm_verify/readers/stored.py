"""Scores stored at run time. A table holds them as text, so text that is a number counts as one."""

import math
import re
import sys
from typing import Any

from lrm_verify.readers.rows import Score
from lrm_verify.text import show

_NUMBER = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?", re.ASCII)
_WORDS: dict[str, Score] = {"true": True, "false": False, "": None, "nan": None, "null": None}


def stored_score(value: Any) -> Score:
    """Raises ValueError for what is neither a score nor an outcome label."""
    if isinstance(value, str):
        text = value.strip()
        if text.lower() in _WORDS:
            return _WORDS[text.lower()]
        if len(text) > 400 or not _NUMBER.fullmatch(text):
            return sys.intern(value)
        value = int(text) if text.lstrip("+-").isdigit() else float(text)
    if value is None or isinstance(value, int):
        return value
    if not isinstance(value, float) or math.isinf(value):
        raise ValueError(f"{show(value)} is not a score")
    return None if math.isnan(value) else value
