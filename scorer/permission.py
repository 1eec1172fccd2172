"""Scorers for the permission sets. A fixture's `method` says who decides: model or controller."""

from typing import Any

from lrm_scorer.conditions import score_controller, score_joint
from lrm_scorer.outcomes import Scores

METHODS = {"joint": score_joint, "controller": score_controller}


def score(item: dict[str, Any], output: object) -> Scores:
    """The share of actions with the right status, blockers and evidence; zero when invalid."""
    return METHODS[item["method"]](item, output)


def score_unwrapped(item: dict[str, Any], output: object) -> Scores:
    """Diagnostic: a code fence around the reply is removed first."""
    return METHODS[item["method"]](item, output, unwrap_fence=True)


def score_keyed_by_id(item: dict[str, Any], output: object) -> Scores:
    """Diagnostic: an array of objects with ids counts as the keyed object."""
    return METHODS[item["method"]](item, output, key_by_id=True)
