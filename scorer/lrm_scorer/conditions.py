"""A condition graph, its fixed controller, and scores for decisions made with or without it.

A graph has `conditions` (each with a `kind`) and `actions`; either may list the conditions that
it `needs`. A fact gives a condition's `state` and the `evidence` for it.

- An action is ready only when every condition that it needs, at any depth, is "met".
- A "failed" condition rules it out. Any other state, or no fact at all, leaves it waiting.
- `decide` takes a graph and facts, and nothing else: it cannot see the key.
"""

from collections.abc import Mapping
from typing import Any, Unpack

from .contract import Keyed, OneOf, Repairs, Reply, read
from .outcomes import OK, Scores, result

STATES = ("met", "pending", "failed")
STATUSES = ("ready", "waiting", "ruled-out")
BLOCKERS = {
    "permission": "missing-permission",
    "information": "missing-information",
    "preparation": "unfinished-preparation",
}

# Each share, in the order that picks the outcome, with the layer and outcome of a shortfall.
_SHARES = {
    "facts_right": ("facts", "wrong-fact"),
    "status_right": ("conditions", "wrong-status"),
    "blockers_right": ("conditions", "wrong-blockers"),
    "evidence_right": ("conditions", "missing-evidence"),
}


def decide(graph: Mapping[str, Any], facts: Mapping[str, Any]) -> dict[str, dict[str, Any]]:
    """Each action's `status`, `blockers` (condition -> why it blocks) and `evidence`.

    The evidence is that of the blockers, or of every condition when the action is ready.
    """
    conditions = graph["conditions"]
    states = {name: facts.get(name, {}).get("state") for name in conditions}
    decisions = {}
    for action, needed in _needs(graph).items():
        failed = {name: "ruled-out" for name in needed if states[name] == "failed"}
        blockers = failed or {
            name: BLOCKERS[conditions[name]["kind"]] for name in needed if states[name] != "met"
        }
        cited = {e for name in blockers or needed for e in facts.get(name, {}).get("evidence", ())}
        decisions[action] = {
            "status": "ruled-out" if failed else "waiting" if blockers else "ready",
            "blockers": blockers,
            "evidence": sorted(cited),
        }
    return decisions


def score_joint(item: Mapping[str, Any], output: object, **repairs: Unpack[Repairs]) -> Scores:
    """Score a reply that gives `facts` and `actions` together.

    `item` has `graph`, `evidence` (the ids that may be cited) and `key`, with `facts`
    (condition -> state) and `actions` (action -> `status`, `blockers`, `evidence`).
    """
    graph = item["graph"]
    decision = {
        "status": OneOf(STATUSES),
        "blockers": [OneOf(graph["conditions"])],
        "evidence": [OneOf(item["evidence"])],
    }
    shape = {"facts": _facts_shape(item), "actions": Keyed(graph["actions"], decision)}
    reply = read(output, shape, **repairs)
    return _score(item, reply, reply.value["actions"] if reply.valid else {})


def score_controller(item: Mapping[str, Any], output: object, **repairs: Unpack[Repairs]) -> Scores:
    """Score a reply that gives only `facts`, by what `decide` makes of them."""
    reply = read(output, {"facts": _facts_shape(item)}, **repairs)
    return _score(item, reply, decide(item["graph"], reply.value["facts"]) if reply.valid else {})


def _facts_shape(item: Mapping[str, Any]) -> Keyed:
    fact = {"state": OneOf(STATES), "evidence": [OneOf(item["evidence"])]}
    return Keyed(item["graph"]["conditions"], fact)


def _score(item: Mapping[str, Any], reply: Reply, decisions: Mapping[str, Any]) -> Scores:
    _check_key(item)
    if not reply.valid:
        return {"score": 0.0, **dict.fromkeys([*_SHARES, "extra_evidence"]), **reply.scores}
    key, facts = item["key"], reply.value["facts"]
    pairs = [(decisions[action], wanted) for action, wanted in key["actions"].items()]
    status = [given["status"] == wanted["status"] for given, wanted in pairs]
    blockers = [set(given["blockers"]) == set(wanted["blockers"]) for given, wanted in pairs]
    evidence = [set(given["evidence"]) >= set(wanted["evidence"]) for given, wanted in pairs]
    states = [facts[name]["state"] == state for name, state in key["facts"].items()]
    shares = dict(zip(_SHARES, map(_share, (states, status, blockers, evidence)), strict=True))
    layer, outcome = next((_SHARES[n] for n in _SHARES if shares[n] < 1), ("conditions", OK))
    return result(
        layer,
        outcome,
        score=_share([all(marks) for marks in zip(status, blockers, evidence, strict=True)]),
        **shares,
        # Citing everything satisfies `evidence_right`; this count shows it.
        extra_evidence=sum(len(set(g["evidence"]) - set(w["evidence"])) for g, w in pairs),
        valid=True,
    )


def _share(marks: list[bool]) -> float:
    return sum(marks) / len(marks)


def _needs(graph: Mapping[str, Any]) -> dict[str, list[str]]:
    """Every condition that each action needs, directly or through another."""
    conditions = graph["conditions"]
    for name, condition in conditions.items():
        if condition.get("kind") not in BLOCKERS:
            raise ValueError(f"condition {name!r} needs a kind: {', '.join(BLOCKERS)}")
    needs = {}
    for action, node in graph["actions"].items():
        found: set[str] = set()
        queue = list(node.get("needs", ()))
        while queue:
            name = queue.pop()
            if name not in conditions:
                raise ValueError(f"action {action!r} needs {name!r}, which is not a condition")
            if name not in found:
                found.add(name)
                queue += conditions[name].get("needs", ())
        needs[action] = sorted(found)
    return needs


def _check_key(item: Mapping[str, Any]) -> None:
    """A key that no valid reply could match is the author's mistake."""
    graph, key = item["graph"], item["key"]
    for part, nodes in (("facts", "conditions"), ("actions", "actions")):
        if not key[part] or set(key[part]) != set(graph[nodes]):
            raise ValueError(f"the key's {part} must cover exactly the graph's {nodes}")
    for name, state in key["facts"].items():
        if state not in STATES:
            raise ValueError(f"the key gives {name!r} the unknown state {state!r}")
    for name, wanted in key["actions"].items():
        if not (
            wanted["status"] in STATUSES
            and set(wanted["blockers"]) <= set(graph["conditions"])
            and set(wanted["evidence"]) <= set(item["evidence"])
        ):
            raise ValueError(f"the key for {name!r} has an unknown status, blocker or evidence id")
