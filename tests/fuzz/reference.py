"""A second, slow reading of the expression language, from its description and on plain rows.

It is given only expressions that the real evaluator found a value for.
"""

import ast
import itertools
import math
import operator
import statistics
import warnings
from collections import defaultdict
from fractions import Fraction

OPERATORS = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.Eq: operator.eq,
    ast.NotEq: operator.ne,
    ast.Lt: operator.lt,
    ast.LtE: operator.le,
    ast.Gt: operator.gt,
    ast.GtE: operator.ge,
}
REDUCERS = {
    "mean": statistics.mean,
    "median": statistics.median,
    "count": len,
    "stdev": lambda values: root(statistics.variance(values)),
    "stderr": lambda values: root(statistics.variance(values) / len(values)),
    **{function.__name__: function for function in (sum, min, max, all, any)},
}
DRAWS = {"pass_at": any, "pass_all": all}


class Irrational(Exception):
    """There is no exact value to compare with."""


def root(value):
    found = Fraction(math.isqrt(value.numerator), math.isqrt(value.denominator))
    if found * found != value:
        raise Irrational
    return found


def exact(value):
    if value is None or isinstance(value, str):
        return value
    return Fraction(repr(value) if isinstance(value, float) else value)


def listed(tree):
    return tree.elts if isinstance(tree, ast.List | ast.Tuple) else [tree]


def as_label(tree):
    value = tree.id if isinstance(tree, ast.Name) else ast.literal_eval(tree)
    return str(value)


def apply(function, *sides):
    """A column is a dict of (value, the rows behind it), by row or by group."""
    if not (columns := [side for side in sides if isinstance(side, dict)]):
        return exact(function(*sides))
    assert columns[0].keys() == columns[-1].keys()
    result = {}
    for key, (_, rows) in columns[0].items():
        values = [side[key][0] if isinstance(side, dict) else side for side in sides]
        result[key] = (None if None in values else exact(function(*values)), rows)
    return result


def reduce(name, values, k):
    values = [value for value in values if value is not None]
    if not values and name != "count":
        return None
    if name not in DRAWS:
        return exact(REDUCERS[name](values))
    draws = list(map(DRAWS[name], itertools.combinations(values, k)))
    return Fraction(sum(draws), len(draws))


class Reference:
    def __init__(self, metrics, scores):
        self.metrics, self.scores = metrics, scores

    def text(self, text, rows, in_reducer=False):
        with warnings.catch_warnings(action="ignore"):
            tree = ast.parse(text.strip().replace("\n", " "), mode="eval").body
        return self.value(tree, rows, in_reducer)

    def value(self, tree, rows, in_reducer):
        def of(part):
            return self.value(part, rows, in_reducer)

        match tree:
            case ast.Constant(value):
                return exact(value)
            case ast.Name(name) if name in self.scores and (in_reducer or name not in self.metrics):
                return {(row["item"], row["model"]): (exact(row[name]), [row]) for row in rows}
            case ast.Name(name):
                return self.text(self.metrics[name], rows, in_reducer)
            case ast.UnaryOp(sign, part):
                return apply(operator.neg if isinstance(sign, ast.USub) else operator.pos, of(part))
            case ast.BinOp(left, symbol, right):
                return apply(OPERATORS[type(symbol)], of(left), of(right))
            case ast.Compare(first, symbols, rest):
                result, pairs = Fraction(1), itertools.pairwise(map(of, [first, *rest]))
                for symbol, pair in zip(symbols, pairs, strict=True):
                    result = apply(min, result, apply(OPERATORS[type(symbol)], *pair))
                return result
            case ast.Call(name, [], keywords):
                for keyword in keywords:
                    wanted = set(map(as_label, listed(keyword.value)))
                    rows = [row for row in rows if row[keyword.arg] in wanted]
                return of(name)
            case ast.Call(ast.Name("round"), [part, *places], keywords):
                places = sum(map(ast.literal_eval, places + [each.value for each in keywords]))
                return apply(lambda value: round(value, places), of(part))
        named = {keyword.arg: keyword.value for keyword in tree.keywords}
        column = self.value(tree.args[0], rows, True)
        by = sorted(set(map(as_label, listed(named["by"])))) if "by" in named else []
        k = ast.literal_eval(named["k"]) if "k" in named else None
        groups = defaultdict(lambda: ([], []))
        for value, behind in column.values():
            (key,) = {tuple((label, row[label]) for label in by) for row in behind}
            groups[key][0].append(value)
            groups[key][1].extend(behind)
        result = {key: (reduce(tree.func.id, v, k), r) for key, (v, r) in groups.items()}
        return result if by else result[()][0]
