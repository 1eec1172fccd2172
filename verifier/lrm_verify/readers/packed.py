"""How outputs are stored and handed to the scorer: text as plain UTF-8, anything else as JSON.

Parsing a long text as JSON costs twice what a simple scorer does. JSON is marked by a first byte
that UTF-8 never holds. The sandbox's worker has its own copy of `unpack`.
"""

import json
from collections.abc import Sequence
from typing import Any

from lrm_verify.readers.json_values import dumps

_JSON = b"\xff"


def pack(value: Any) -> bytes:
    try:
        return str.encode(value)
    except (TypeError, UnicodeEncodeError):  # not text, or half a surrogate pair
        return _JSON + dumps(value)


def pack_each(values: Sequence[Any]) -> list[bytes]:
    try:
        return list(map(str.encode, values))
    except (TypeError, UnicodeEncodeError):
        return list(map(pack, values))


def unpack(data: bytes) -> Any:
    return json.loads(data[1:]) if data.startswith(_JSON) else data.decode()


def as_json(data: bytes) -> bytes:
    return data[1:] if data.startswith(_JSON) else dumps(data.decode())
