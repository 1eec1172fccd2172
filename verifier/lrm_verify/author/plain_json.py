"""Any Python value as JSON, without raising: by the time we see a reply, it has been paid for.

Text is never changed. A part with no JSON form is kept as a description, and the caller is told.
"""

import dataclasses
import json
from collections.abc import Mapping
from typing import Any

from lrm_verify.limits import Limits

_DEPTH = Limits().nesting - 1  # the row around the value is one level


def json_line(value: Any) -> bytes:
    # UTF-8 has no form for half a surrogate pair; the codec's escape for it is also JSON's.
    return json.dumps(value, ensure_ascii=False).encode("utf-8", "backslashreplace") + b"\n"


def plain(value: Any) -> tuple[Any, list[str]]:
    """A copy made of JSON types, and the type of each part that could only be described."""
    described: list[str] = []

    def copy(part: Any, parents: tuple[int, ...]) -> Any:
        try:
            if part is None or isinstance(part, str | int | float):
                return part if isinstance(part, str) else json.loads(json.dumps(part))
            if id(part) not in parents and len(parents) < _DEPTH:
                inside = (*parents, id(part))
                if isinstance(part, list | tuple):
                    return [copy(each, inside) for each in part]
                if isinstance(part, Mapping):
                    return {name: copy(each, inside) for name, each in _named(part).items()}
                return copy(_exported(part), inside)
        except Exception:  # the object's own code may raise anything
            pass
        described.append(type(part).__name__)
        return _describe(part)

    return copy(value, ()), described


def _named(mapping: Mapping[Any, Any]) -> dict[str, Any]:
    names = json.loads(json.dumps(dict.fromkeys(mapping)))
    return dict(zip(names, mapping.values(), strict=True))  # fails if 1 and "1" became one key


def _exported(value: Any) -> Any:
    if dataclasses.is_dataclass(value):
        return {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    if hasattr(value, "model_dump"):  # pydantic, which most API clients return
        return value.model_dump(mode="json")
    return value.tolist()  # arrays and tensors


def _describe(value: Any) -> str:
    try:
        if isinstance(value, int):
            return hex(value)  # too many digits for repr
        # A repr may leave the content out, so the attributes go with it.
        attributes = getattr(value, "__dict__", None)
        return f"{value!r} {attributes!r}" if attributes else repr(value)
    except Exception:
        return f"<{type(value).__name__}>"
