"""A strict JSON contract that says how a reply broke it.

- A shape is `str`, `bool`, `int`, `float` (any finite number), `object` (anything), `[shape]`,
  a dict of exactly these fields, `OneOf(ids)` or `Keyed(ids, shape)`.
- With several faults the outcome is the first in `FAULTS`, so key order never matters.
- A repair is off unless asked for, and changes nothing in a reply that was already valid.
"""

import math
from collections.abc import Iterable
from typing import Any, NamedTuple, TypedDict, Unpack

from . import _json
from .outcomes import OK, Scores, result

FAULTS = (
    "not-json",
    "code-fence",
    "text-around",
    "repeated-key",
    "array-for-object",
    "missing-field",
    "wrong-type",
    "unknown-id",
    "extra-field",
)


class OneOf:
    """A string that is one of these ids."""

    def __init__(self, ids: Iterable[str]) -> None:
        self.ids = frozenset(ids)


class Keyed:
    """An object with exactly these ids as keys, each holding `shape`."""

    def __init__(self, ids: Iterable[str], shape: object) -> None:
        self.fields = dict.fromkeys(ids, shape)


class Repairs(TypedDict, total=False):
    """Each makes a different contract, so it belongs in a diagnostic set."""

    unwrap_fence: bool  # remove one code fence around the whole reply
    ignore_extras: bool  # drop fields that were not asked for
    key_by_id: bool  # turn [{"id": "a", ...}] into {"a": {...}} where `Keyed` was asked for


class Reply(NamedTuple):
    """A reply as read. `value` is None unless it is valid."""

    value: Any
    outcome: str

    @property
    def valid(self) -> bool:
        return self.outcome == OK

    @property
    def scores(self) -> Scores:
        return result("contract", self.outcome, valid=self.valid)


def read(output: object, shape: object, **repairs: Unpack[Repairs]) -> Reply:
    """Hold an output to a shape. Text is parsed; any other value counts as already parsed."""
    if unknown := repairs.keys() - Repairs.__annotations__.keys():
        raise ValueError(f"unknown repair {min(unknown)!r}")
    if output is None:
        return Reply(None, "not-json")
    if isinstance(output, str):
        opener = "[" if isinstance(shape, list) else "{"
        output, outcome = _json.parse(output, opener, repairs.get("unwrap_fence", False))
        if outcome != OK:
            return Reply(None, outcome)
    faults: set[str] = set()
    value = _conform(output, shape, repairs, faults)
    return Reply(None, min(faults, key=FAULTS.index)) if faults else Reply(value, OK)


def _conform(value: Any, shape: object, repairs: Repairs, faults: set[str]) -> Any:
    """The value after repairs; what is still wrong with it is added to `faults`."""
    if isinstance(shape, Keyed) and isinstance(value, list):
        value = _key_by_id(value, faults) if repairs.get("key_by_id") else None
        if value is None:
            faults.add("array-for-object")
            return None
    if isinstance(shape, Keyed | dict) and isinstance(value, dict):
        fields = shape.fields if isinstance(shape, Keyed) else shape
        if fields.keys() - value.keys():
            faults.add("missing-field")
        if value.keys() - fields.keys():
            if isinstance(shape, Keyed):
                faults.add("unknown-id")
            elif not repairs.get("ignore_extras"):
                faults.add("extra-field")
        return {
            name: _conform(value[name], inner, repairs, faults)
            for name, inner in fields.items()
            if name in value
        }
    if isinstance(shape, list) and len(shape) == 1 and isinstance(value, list):
        return [_conform(element, shape[0], repairs, faults) for element in value]
    if isinstance(shape, OneOf) and isinstance(value, str):
        if value not in shape.ids:
            faults.add("unknown-id")
    elif not _is_scalar(value, shape):
        faults.add("wrong-type")
    return value


def _is_scalar(value: object, shape: object) -> bool:
    if shape is float:
        return type(value) is int or (type(value) is float and math.isfinite(value))
    if shape in (str, bool, int, object):
        return shape is object or type(value) is shape  # `isinstance` would take True for an int
    if isinstance(shape, OneOf | Keyed | dict) or (isinstance(shape, list) and len(shape) == 1):
        return False
    raise ValueError(f"{shape!r} is not a shape")


def _key_by_id(array: list[Any], faults: set[str]) -> dict[str, Any] | None:
    if not all(isinstance(entry, dict) and isinstance(entry.get("id"), str) for entry in array):
        return None
    keyed = {entry["id"]: {k: v for k, v in entry.items() if k != "id"} for entry in array}
    if len(keyed) < len(array):
        faults.add("repeated-key")
    return keyed
