"""Float noise in a score is harmless in a mean, but a comparison can turn it into a whole point."""

from collections.abc import Iterable

from lrm_verify.claims.nodes import AuthorFunction, Node, Operation, Reduction
from lrm_verify.claims.parser import Expression
from lrm_verify.text import shorten

_SMOOTH = {"mean", "sum", "count", "min", "max", "median", "stdev", "stderr", "+", "-", "*"}


def magnified(expressions: Iterable[Expression], noisy: frozenset[str]) -> str | None:
    """Why the value cannot be trusted, if a part of it could magnify the noisy scores."""
    for node in (node for each in expressions if noisy for node in each.root.walk()):
        if names := _magnifies(node, noisy):
            return (
                f"the last digits of {shorten(min(names))} differ between runs, "
                f"and {shorten(node.text)} can magnify that; round it in the scorer"
            )
    return None


def _magnifies(node: Node, noisy: frozenset[str]) -> frozenset[str]:
    match node:
        case AuthorFunction():  # it is given every score
            return noisy
        case Reduction(reducer=name) | Operation(operator=name) if name not in _SMOOTH:
            read = node.right if isinstance(node, Operation) and name == "/" else node
            return noisy & {leaf.name for leaf in read.leaves()}
    return frozenset()
