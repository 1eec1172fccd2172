import copy
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from lrm_scorer.choices import score_choices
from lrm_scorer.pairs import arrange, build_pair, check_pair, seeded_order

SHARED = {
    "incident": "down",
    "observations": {"ping": "answers"},
    "actions": {"go": "Go", "wait": "Wait", "ask": "Ask"},
    "evidence": {"yes": "Approved", "no": "Not approved"},
}
VARIANTS = {
    "a": {"observations": {"ticket": "signed"}, "key": {"action_id": "go", "evidence_id": "yes"}},
    "b": {"observations": {"ticket": "blank"}, "key": {"action_id": "ask", "evidence_id": "no"}},
}
CASE = {**SHARED, **VARIANTS["a"]}


def test_an_order_is_the_one_that_sha256sum_gives():
    # for n in a b c d e; do printf '[11, "", "%s"]' $n | sha256sum; done, sorted by digest
    assert "".join(seeded_order("abcde", 11)) == "dceab"


@given(st.integers(), st.permutations("abcde"))
def test_an_order_does_not_depend_on_how_the_options_were_listed(seed, names):
    assert seeded_order(names, seed) == seeded_order("abcde", seed)


@given(st.integers())
def test_variants_share_positions_and_keys_follow_their_text(seed):
    a, b = (fixture["item"] for fixture in build_pair("p", SHARED, VARIANTS, [seed]))
    assert list(a["actions"].items()) == list(b["actions"].items())
    assert [item["actions"][item["key"]["action_id"]] for item in (a, b)] == ["Go", "Ask"]


@given(st.integers(), st.sampled_from(["go", "wait", "ask"]), st.sampled_from(["yes", "no"]))
def test_shuffling_options_with_their_key_changes_nothing(seed, action, evidence):
    item = arrange(CASE, seed)
    ids = {text: name for part in ("actions", "evidence") for name, text in item[part].items()}
    shuffled = {
        "action_id": ids[SHARED["actions"][action]],
        "evidence_id": ids[SHARED["evidence"][evidence]],
        "reason": "",
    }
    plain = {"action_id": action, "evidence_id": evidence, "reason": "any words"}
    scores = score_choices(item, json.dumps(shuffled))
    assert scores == score_choices(CASE, json.dumps(plain))
    assert scores["correct"] is ((action, evidence) == ("go", "yes"))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"observations": {"ticket": "signed"}}, "but 0 do"),
        ({"observations": {"ticket": "blank", "ping": "silent"}}, "but 2 do"),
        ({"key": {"action_id": "go", "evidence_id": "no"}}, "same action_id"),
        ({"key": {"action_id": "ask", "evidence_id": "yes"}}, "same evidence_id"),
        ({"key": {"action_id": "run", "evidence_id": "no"}}, "not among the actions"),
        ({"incident": "slow"}, "also differ in incident"),
        ({"actions": {"go": "Go", "wait": "Go", "ask": "Ask"}}, "same text"),
    ],
)
def test_an_unmatched_pair_is_refused(change, message):
    with pytest.raises(ValueError, match=f"^p: .*{message}"):
        build_pair("p", SHARED, {**VARIANTS, "b": {**VARIANTS["b"], **change}}, [11])


def test_moved_options_are_refused():
    a, b = (copy.deepcopy(f["item"]) for f in build_pair("p", SHARED, VARIANTS, [11]))
    b["actions"] = dict(reversed(b["actions"].items()))
    with pytest.raises(ValueError, match="same positions"):
        check_pair(a, b)


@pytest.mark.parametrize(
    ("action", "evidence", "labels"),
    [
        ("ask", "yes", ("wrong-action", "conditions")),
        ("go", "no", ("wrong-evidence", "facts")),
        ("run", "yes", ("unknown-id", "contract")),
    ],
)
def test_a_wrong_choice_belongs_to_one_layer(action, evidence, labels):
    scores = score_choices(CASE, {"action_id": action, "evidence_id": evidence, "reason": ""})
    assert (scores["outcome"], scores["layer"]) == labels
    assert scores["correct"] is False
