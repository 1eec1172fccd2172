"""Keyed choices: one action and one evidence statement, with an explanation.

The point needs a valid reply and both keyed ids. The explanation must be text and is not judged.
"""

from collections.abc import Mapping
from typing import Any, Unpack

from .contract import OneOf, Repairs, read
from .outcomes import OK, Scores, result


def score_choices(item: Mapping[str, Any], output: object, **repairs: Unpack[Repairs]) -> Scores:
    """Score `{"action_id", "evidence_id", "reason"}`.

    `item` has `actions` and `evidence` (the ids on offer) and `key` (the two right ids).
    """
    key = item["key"]
    for field, options in (("action_id", "actions"), ("evidence_id", "evidence")):
        if key[field] not in item[options]:
            raise ValueError(f"the key's {field} {key[field]!r} is not among the item's {options}")
    shape = {
        "action_id": OneOf(item["actions"]),
        "evidence_id": OneOf(item["evidence"]),
        "reason": str,
    }
    reply = read(output, shape, **repairs)
    if not reply.valid:
        return {"correct": False, "action_right": None, "evidence_right": None, **reply.scores}
    action = reply.value["action_id"] == key["action_id"]
    evidence = reply.value["evidence_id"] == key["evidence_id"]
    if evidence:
        layer, outcome = "conditions", OK if action else "wrong-action"
    else:
        layer, outcome = "facts", "wrong-evidence"
    return result(
        layer,
        outcome,
        correct=action and evidence,
        action_right=action,
        evidence_right=evidence,
        valid=True,
    )
