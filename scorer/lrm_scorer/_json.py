"""Strict JSON text, and the ways in which a reply falls short of it.

Python's own limits (recursion depth, digits of an integer) vary with version and settings, so
fixed ones are applied first: the same text has the same outcome everywhere.
"""

import json
import re
from typing import Any

from .outcomes import OK

_MAX_DEPTH = 100
_MAX_DIGITS = 600  # below the least that `sys.set_int_max_str_digits` accepts
_MAX_SEARCHES = 50  # places tried when looking for JSON inside other text

_SPACE = " \t\r\n"
_FENCE = re.compile(r"(`{3,}+|~{3,}+)[ \t]*+(?:[A-Za-z][\w+-]*+)?")
_STRING_OR_BRACKET = re.compile(r'"(?:[^"\\]++|\\.)*+"?|[\[\]{}]', re.DOTALL)


def parse(text: str, opener: str, unwrap_fence: bool) -> tuple[Any, str]:
    """The value and "ok", or None and why not. `opener` is the bracket that was asked for."""
    text = text.strip(_SPACE)
    if (inside := _inside_fence(text)) is not None:
        if not unwrap_fence:
            return None, "code-fence"
        text = inside
    if _too_deep(text):
        return None, "not-json"
    repeated = False

    def build(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        nonlocal repeated
        value = dict(pairs)
        repeated |= len(value) < len(pairs)
        return value

    decoder = json.JSONDecoder(object_pairs_hook=build, parse_int=_integer, parse_constant=_refuse)
    try:
        value = decoder.decode(text)
    except ValueError:
        return None, "text-around" if _holds_json(text, opener, decoder) else "not-json"
    return (None, "repeated-key") if repeated else (value, OK)


def _inside_fence(text: str) -> str | None:
    """The body of a Markdown code fence that wraps the whole text."""
    opening = _FENCE.match(text)
    if not opening or not text[opening.end() :].endswith(opening[1]):
        return None
    return text[opening.end() :].rstrip(opening[1][0]).strip(_SPACE)


def _holds_json(text: str, opener: str, decoder: json.JSONDecoder) -> bool:
    start = text.find(opener)
    for _ in range(_MAX_SEARCHES):
        if start < 0 or _too_deep(text[start:]):
            break
        try:
            decoder.raw_decode(text, start)
        except json.JSONDecodeError as error:
            if start == 0:  # broken JSON, though a part of it may be whole
                break
            start = text.find(opener, max(error.pos, start + 1))
        except ValueError:
            break
        else:
            return True
    return False


def _too_deep(text: str) -> bool:
    if text.count("[") + text.count("{") <= _MAX_DEPTH:
        return False
    depth = 0
    for token in _STRING_OR_BRACKET.finditer(text):
        depth += {"[": 1, "{": 1, "]": -1, "}": -1}.get(token[0], 0)
        if depth > _MAX_DEPTH:
            return True
    return False


def _integer(digits: str) -> int | float:
    return int(digits) if len(digits) <= _MAX_DIGITS else float(digits)


def _refuse(constant: str) -> None:
    raise ValueError(f"{constant} is not JSON")
