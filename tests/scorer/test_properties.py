"""What holds for every scorer, tried on the studies' own fixtures and responses."""

import json
import math
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from lrm_scorer import answers
from lrm_scorer.choices import score_choices
from lrm_scorer.conditions import score_controller, score_joint
from lrm_scorer.contract import Repairs
from lrm_scorer.outcomes import LAYERS, combine
from lrm_scorer.traces import gate, saved_texts, score_trace
from scorer.strategies import OUTPUTS, damaged, respelled

EVIDENCE = Path(__file__).parents[2] / "evidence"


def row(name, file, line):
    return json.loads((EVIDENCE / name / file).read_bytes().splitlines()[line])


def keyed(scorer, name, line):
    item = row(name, "fixtures.jsonl", line)["item"]
    right = json.loads(row(name, "responses/scripted-alder.jsonl", line)["output"])
    return lambda output, **repairs: scorer(item, output, **repairs), right


def episode(output):
    scores = score_trace(output, tools=["ask_bank", "inspect_asset", "save_note"])
    return combine(scores, gate(saved_texts(output, "save_note"), ["checklist.md"]))


# Each scorer, with an output that earns full marks.
CONTRACTS = {
    "choices": keyed(score_choices, "outage-pairs", 0),
    "joint": keyed(score_joint, "new-sources", 2),
    "controller": keyed(score_controller, "new-sources", 3),
}
STRUCTURED = CONTRACTS | {
    "trace": (episode, row("episodes", "responses/scripted-alder.jsonl", 2)["trace"])
}
SCORERS = STRUCTURED | {
    "exact": (lambda output: answers.exact(output, "北京"), "北京"),
    "normalised": (lambda output: answers.normalised(output, "北京"), "北京。"),
    "numeric": (lambda output: answers.numeric(answers.last_number(output), 7), "so 7"),
    "multiple-choice": (lambda output: answers.multiple_choice(output, "B"), "B"),
}


@pytest.mark.parametrize("name", SCORERS)
@given(data=st.data())
def test_no_text_or_json_value_crashes_a_scorer(name, data):
    scorer, right = SCORERS[name]
    scores = scorer(data.draw(OUTPUTS | damaged(right)))
    assert scores.keys() == scorer(right).keys()
    assert scores["layer"] in (("ok",) if scores.pop("outcome") == "ok" else LAYERS)
    assert all(v is None or math.isfinite(v) for key, v in scores.items() if key != "layer")


@pytest.mark.parametrize("name", SCORERS)
def test_empty_and_runaway_outputs_fail_without_a_crash(name):
    scorer, right = SCORERS[name]
    assert scorer(right)["outcome"] == "ok"
    units = [
        "",
        " ",
        "\n",
        "[",
        '{"a":',
        "x{",
        '"\\',
        "`",
        "9",
        "1,000",
        "answer ",
        "A, ",
        "\ud800",
    ]
    for output in [None, {}, [], 10**5000, *(unit * 20_000 for unit in units)]:
        assert scorer(output)["outcome"] != "ok"


@pytest.mark.parametrize("name", CONTRACTS)
@given(data=st.data())
def test_a_repair_never_lowers_a_score(name, data):
    scorer, right = CONTRACTS[name]
    output = data.draw(st.sampled_from(["%s", "```json\n%s\n```"])) % json.dumps(
        data.draw(damaged(right))
    )
    repairs = {}
    before = scorer(output)
    for repair in data.draw(st.permutations(sorted(Repairs.__annotations__))):
        repairs[repair] = True
        after = scorer(output, **repairs)
        assert all(after[key] >= v for key, v in before.items() if isinstance(v, int | float))
        assert after == before or not before["valid"]
        before = after


@pytest.mark.parametrize("name", STRUCTURED)
@settings(max_examples=50)
@given(data=st.data())
def test_key_order_and_white_space_do_not_matter(name, data):
    scorer, right = STRUCTURED[name]
    value = data.draw(damaged(right).flatmap(damaged))
    assert scorer(data.draw(respelled(value))) == scorer(json.dumps(value))
