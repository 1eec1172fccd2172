import ast
import re

from builder import ROOT

TREES = [ast.parse(path.read_bytes()) for path in (ROOT / "verifier").rglob("*.py")]
NODES = [node for tree in TREES for node in ast.walk(tree)]


def documented():
    """Each code's row in the table."""
    rows = [line.split("|") for line in (ROOT / "docs/findings.md").read_text().splitlines()]
    return {
        code: f"{row[2]} {row[3]}".lower()
        for row in rows
        if len(row) == 5
        for code in re.findall("`(.+?)`", row[1])
    }


def raised():
    """Each code that the source writes out, with its severity where that stands beside it."""
    for node in NODES:
        match node:
            case ast.Call(ast.Name("Refuted"), [ast.Constant(str(code)), *_]):
                yield code, "error"
            case ast.Call(ast.Name("Unchecked"), [ast.Constant(str(code)), *_]):
                yield code, "unchecked"
            case ast.Call(_, [ast.Constant(str(code)), ast.Attribute(ast.Name("Severity"), s), *_]):
                yield code, s.lower()
            case ast.Call(ast.Name("Finding"), [ast.Constant(str(code)), *_]):
                yield code, ""


def test_every_code_is_documented_with_its_severity():
    rows, pairs = documented(), set(raised())
    assert len(pairs) > 80
    assert {(code, s) for code, s in pairs if code not in rows or s not in rows[code]} == set()


def test_every_documented_code_exists():
    texts = {node.value for node in NODES if isinstance(node, ast.Constant)}
    assert documented().keys() - texts == set()
