"""Scorers for the outage decision sets."""

from typing import Any

from lrm_scorer.choices import score_choices
from lrm_scorer.outcomes import Scores


def score(item: dict[str, Any], output: object) -> Scores:
    """One point for the exact schema with both keyed choices."""
    return score_choices(item, output)


def score_ignoring_extras(item: dict[str, Any], output: object) -> Scores:
    """Diagnostic: a field that was not asked for costs nothing."""
    return score_choices(item, output, ignore_extras=True)
