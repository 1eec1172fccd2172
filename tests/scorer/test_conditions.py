import copy

import pytest
from hypothesis import given
from hypothesis import strategies as st

from lrm_scorer.conditions import BLOCKERS, STATES, decide, score_controller, score_joint

GRAPH = {
    "conditions": {
        "授权": {"kind": "permission", "needs": ["条款"]},
        "条款": {"kind": "information"},
        "文件": {"kind": "preparation"},
    },
    "actions": {"准备": {}, "提交": {"needs": ["授权", "文件"]}},
}
FACTS = {
    "授权": {"state": "met", "evidence": ["甲"]},
    "条款": {"state": "pending", "evidence": ["乙"]},
    "文件": {"state": "met", "evidence": ["丙"]},
}
ACTIONS = {
    "准备": {"status": "ready", "blockers": [], "evidence": []},
    "提交": {"status": "waiting", "blockers": ["条款"], "evidence": ["乙"]},
}
KEY = {"facts": {name: fact["state"] for name, fact in FACTS.items()}, "actions": ACTIONS}
ITEM = {"graph": GRAPH, "evidence": ["甲", "乙", "丙"], "key": KEY}


def test_the_three_blockers_are_told_apart():
    assert decide(GRAPH, {})["提交"]["blockers"] == {
        "授权": "missing-permission",
        "条款": "missing-information",
        "文件": "unfinished-preparation",
    }


def test_a_conditional_permission_waits_on_its_condition_and_not_on_permission():
    decisions = decide(GRAPH, FACTS)
    assert decisions["提交"]["blockers"] == {"条款": "missing-information"}
    assert decisions["准备"]["status"] == "ready"


def test_a_failed_condition_rules_out_whatever_else_is_pending():
    decision = decide(GRAPH, {**FACTS, "文件": {"state": "failed", "evidence": ["丙"]}})["提交"]
    assert decision == {
        "status": "ruled-out",
        "blockers": {"文件": "ruled-out"},
        "evidence": ["丙"],
    }


NAMES = st.sampled_from("pqrst")
NEEDS = st.lists(NAMES, max_size=2)
CONDITION = st.fixed_dictionaries({"kind": st.sampled_from(list(BLOCKERS)), "needs": NEEDS})


@given(
    st.fixed_dictionaries(dict.fromkeys("pqrst", CONDITION)),
    NEEDS,
    st.dictionaries(NAMES, st.sampled_from([*STATES, False, None, "MET"]), max_size=2),
)
def test_an_action_with_a_false_condition_is_never_ready(conditions, needs, departures):
    states = dict.fromkeys("pqrst", "met") | departures
    needed = set(needs)
    for _ in conditions:  # enough rounds to reach any depth, cycles included
        needed |= {deeper for name in needed for deeper in conditions[name]["needs"]}
    graph = {"conditions": conditions, "actions": {"act": {"needs": needs}}}
    status = decide(graph, {name: {"state": s} for name, s in states.items()})["act"]["status"]
    assert (status == "ready") is all(states[name] == "met" for name in needed)
    assert (status == "ruled-out") is any(states[name] == "failed" for name in needed)


@pytest.mark.parametrize(
    ("change", "share", "outcome"),
    [
        ({"status": "ready"}, "status_right", "wrong-status"),
        ({"blockers": ["授权"]}, "blockers_right", "wrong-blockers"),
        ({"blockers": ["条款", "授权"]}, "blockers_right", "wrong-blockers"),
        ({"evidence": ["甲"]}, "evidence_right", "missing-evidence"),
    ],
)
def test_status_blockers_and_evidence_are_scored_apart_and_together(change, share, outcome):
    actions = {**ACTIONS, "提交": {**ACTIONS["提交"], **change}}
    scores = score_joint(ITEM, {"facts": FACTS, "actions": actions})
    assert {name for name, value in scores.items() if value == 0.5} == {"score", share}
    assert (scores["outcome"], scores["layer"]) == (outcome, "conditions")


def test_citing_everything_is_counted():
    actions = {name: {**body, "evidence": ITEM["evidence"]} for name, body in ACTIONS.items()}
    assert score_joint(ITEM, {"facts": FACTS, "actions": actions})["extra_evidence"] == 5


def test_the_controller_follows_the_predicted_facts_and_not_the_key():
    assert score_controller(ITEM, {"facts": FACTS})["score"] == 1
    scores = score_controller(ITEM, {"facts": {**FACTS, "条款": {"state": "met", "evidence": []}}})
    assert (scores["status_right"], scores["outcome"], scores["layer"]) == (
        0.5,
        "wrong-fact",
        "facts",
    )


def test_a_broken_contract_scores_zero_and_is_no_verdict_on_the_decisions():
    scores = score_joint(ITEM, {"facts": FACTS})
    assert (scores["score"], scores["status_right"], scores["facts_right"]) == (0, None, None)


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda item: item["graph"]["actions"]["准备"].update(needs=["无"]), "not a condition"),
        (lambda item: item["graph"]["conditions"]["文件"].pop("kind"), "needs a kind"),
        (lambda item: item["key"]["actions"].pop("准备"), "must cover"),
        (lambda item: item["key"]["facts"].update(文件="no"), "unknown state"),
        (lambda item: item["key"]["actions"]["提交"].update(evidence=["丁"]), "evidence id"),
    ],
)
def test_a_bad_graph_or_key_is_the_authors_error(spoil, message):
    item = copy.deepcopy(ITEM)
    spoil(item)
    with pytest.raises(ValueError, match=message):
        score_controller(item, {"facts": FACTS})
