"""The ways to disable or weaken a check, all written into one copy of a file behind switches.

The rewritten file runs the mutant whose number is `switch.on`, and otherwise does what it did.
It also tells `switch` where a mutant would have made a difference: a condition forced to be false
cannot be noticed by a test in which it never is true, so that test need not be run.
"""

import ast
import copy
from collections import Counter
from dataclasses import dataclass

BOUNDARY = {ast.Lt: ast.LtE, ast.LtE: ast.Lt, ast.Gt: ast.GtE, ast.GtE: ast.Gt}
LOWER = {"ERROR": "UNCHECKED", "UNCHECKED": "WARNING", "WARNING": "NOTE"}


@dataclass(frozen=True)
class Mutant:
    number: int
    file: str
    line: int
    function: str
    change: str

    @property
    def name(self):
        """Free of line numbers, so that it outlives edits elsewhere in the file."""
        return f"{self.file} {self.function}: {self.change}"


def rewrite(source, file, mutants):
    """The source with its switches. Its mutants are appended to `mutants`."""
    tree = _Rewriter(file, mutants).visit(ast.parse(source))
    tree.body.insert(1, ast.parse("import switch as _switch").body[0])
    return ast.unparse(ast.fix_missing_locations(tree))


def _code(text):
    return ast.parse(text, mode="eval").body


def _probe(name, *arguments):
    nodes = [each if isinstance(each, ast.AST) else ast.Constant(each) for each in arguments]
    return ast.Call(_code(f"_switch.{name}"), nodes, [])


def _is_on(number):
    return _code(f"_switch.on == {number}")


def _brief(node):
    text = ast.unparse(node)
    return text if len(text) <= 70 else text[:67] + "..."


class _Rewriter(ast.NodeTransformer):
    def __init__(self, file, mutants):
        self.file, self.mutants = file, mutants
        self.functions, self.seen = [], Counter()

    def new(self, node, change):
        function = ".".join(self.functions)
        self.seen[function, change] += 1
        if (count := self.seen[function, change]) > 1:
            change += f" #{count}"
        self.mutants.append(Mutant(len(self.mutants), self.file, node.lineno, function, change))
        return len(self.mutants) - 1

    def visit(self, node):
        if isinstance(node, ast.FunctionDef):
            self.functions.append(node.name)
            node.body = list(map(self.visit, node.body))
            self.functions.pop()
            return node
        if isinstance(node, ast.JoinedStr | ast.Assert):  # message text; hints for mypy
            return node
        return super().visit(node) if self.functions else self.generic_visit(node)

    def condition(self, node):
        """Forced either way. It is still evaluated, so that the names that it binds exist."""
        numbers = [self.new(node, f"{word} `{_brief(node)}`") for word in ("never", "always")]
        return _probe("condition", *numbers, self.visit(node))

    def visit_If(self, node):
        test, node.test = self.condition(node.test), ast.Constant(None)
        self.generic_visit(node).test = test
        return node

    visit_IfExp = visit_If

    def visit_comprehension(self, node):
        node.iter, node.ifs = self.visit(node.iter), list(map(self.condition, node.ifs))
        return node

    def visit_match_case(self, node):
        node.guard = node.guard and self.condition(node.guard)
        node.body = list(map(self.visit, node.body))
        return node

    def visit_BoolOp(self, node):
        """An operand is still evaluated, but does not decide. The last is left out altogether."""
        others = copy.deepcopy(node.values[:-1])
        for at, operand in enumerate(node.values):
            number = self.new(operand, f"drop the operand `{_brief(operand)}`")
            if isinstance(operand, ast.Constant):  # `line or None` matters though None is false
                node.values[at] = _probe("reached", number, operand)
            else:
                decisive = isinstance(node.op, ast.Or)
                node.values[at] = _probe("operand", number, decisive, self.visit(operand))
        without = ast.BoolOp(node.op, others) if len(others) > 1 else others[0]
        return ast.IfExp(_is_on(number), without, node)

    def visit_Compare(self, node):
        plain, result = copy.deepcopy(node), self.generic_visit(node)
        for at, operator in enumerate(plain.ops):
            if type(operator) in BOUNDARY:
                moved = copy.deepcopy(plain)
                moved.ops[at] = BOUNDARY[type(operator)]()
                number = self.new(plain, f"`{_brief(plain)}` becomes `{_brief(moved)}`")
                result = _probe("either", number, moved, result)
        return result

    def visit_Attribute(self, node):
        if ast.unparse(node.value) != "Severity" or node.attr not in LOWER:
            return self.generic_visit(node)
        number = self.new(node, f"lower {node.attr}")
        return _probe("either", number, _code(f"Severity.{LOWER[node.attr]}"), node)

    def visit_Call(self, node):
        self.generic_visit(node)
        if ast.unparse(node.func) == "Refuted":
            lower = _code("__import__('lrm_verify.errors').errors.Unchecked")
            node.func = _probe("either", self.new(node, "lower Refuted"), lower, node.func)
        return node

    def removable(self, node, text):
        number = self.new(node, f"remove `{text}`")
        return ast.If(_probe("keeps", number), [self.generic_visit(node)], [])

    def visit_Raise(self, node):
        return self.removable(node, _brief(node))

    def visit_Expr(self, node):
        return self.removable(node, _brief(node)) if isinstance(node.value, ast.Call) else node

    def visit_Assign(self, node):
        if isinstance(node.targets[0], ast.Subscript):  # such as a row's state
            return self.removable(node, _brief(node))
        return self.generic_visit(node)

    def visit_AugAssign(self, node):
        """What is added is still worked out: a check that runs and is ignored."""
        number = self.new(node, f"remove `{_brief(node)}`")
        value, node.value = self.visit(node.value), _code("_added")
        keep = ast.Assign([ast.Name("_added", ast.Store())], value)
        test = _probe("adds", number, node.value)
        return ast.If(ast.Constant(True), [keep, ast.If(test, [node], [])], [])
