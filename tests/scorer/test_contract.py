import json

import pytest

from lrm_scorer.contract import Keyed, OneOf, read
from lrm_scorer.outcomes import combine, result

SHAPE = {"pick": OneOf(["甲", "乙"]), "steps": Keyed(["a", "b"], {"n": int})}
GOOD = {"pick": "甲", "steps": {"a": {"n": 1}, "b": {"n": 2}}}
TEXT = json.dumps(GOOD, ensure_ascii=False)
ARRAY = {**GOOD, "steps": [{"id": "b", "n": 2}, {"id": "a", "n": 1}]}


@pytest.mark.parametrize(
    ("output", "outcome"),
    [
        (TEXT, "ok"),
        (GOOD, "ok"),
        (None, "not-json"),
        ("", "not-json"),
        ("I pick {the first}", "not-json"),
        (TEXT[:-1], "not-json"),
        (f"Here: {TEXT[:-1]}", "not-json"),
        (TEXT.replace("1", "NaN"), "not-json"),
        (TEXT.replace('"', "'"), "not-json"),
        (f"```json\n{TEXT}\n```", "code-fence"),
        (f"\n```\r\n{TEXT}\r\n```\n", "code-fence"),
        (f"```{TEXT}```", "code-fence"),
        (f"~~~JSON\n{TEXT}\n~~~", "code-fence"),
        (f"好的：{TEXT}", "text-around"),
        (f"{TEXT} Done.", "text-around"),
        (f"{TEXT}{TEXT}", "text-around"),
        (f"Using {{braces}}:\n```json\n{TEXT}\n```", "text-around"),
        (TEXT.replace('"n": 1', '"n": 1, "n": 1'), "repeated-key"),
        (TEXT.replace('"n": 1', '"n": 1, "\\u006e": 1'), "repeated-key"),
        ({"pick": "甲"}, "missing-field"),
        ({**GOOD, "steps": {"a": {"n": 1}}}, "missing-field"),
        ({**GOOD, "why": ""}, "extra-field"),
        ({**GOOD, "pick": 1}, "wrong-type"),
        (TEXT.replace("1", "true"), "wrong-type"),
        (TEXT.replace("1", "1.0"), "wrong-type"),
        ([GOOD], "wrong-type"),
        (ARRAY, "array-for-object"),
        ({**GOOD, "pick": "丙"}, "unknown-id"),
        ({**GOOD, "steps": {**GOOD["steps"], "c": {"n": 3}}}, "unknown-id"),
    ],
)
def test_each_breach_has_its_own_outcome(output, outcome):
    reply = read(output, SHAPE)
    assert reply == (GOOD if outcome == "ok" else None, outcome)
    assert reply.scores["layer"] == ("ok" if outcome == "ok" else "contract")


BREACHES = {
    "unwrap_fence": f"```json\n{TEXT}\n```",
    "ignore_extras": {**GOOD, "why": ""},
    "key_by_id": ARRAY,
}


@pytest.mark.parametrize("repair", BREACHES)
@pytest.mark.parametrize("breach", BREACHES)
def test_a_repair_mends_only_its_own_breach(repair, breach):
    value = read(BREACHES[breach], SHAPE, **{repair: True}).value
    assert value == (GOOD if repair == breach else None)


@pytest.mark.parametrize(
    ("output", "outcome"),
    [
        ({**GOOD, "steps": [*ARRAY["steps"], {"id": "a", "n": 9}]}, "repeated-key"),
        ({**GOOD, "steps": [{"n": 1}, {"n": 2}]}, "array-for-object"),
        ({**GOOD, "steps": {**GOOD["steps"], "c": {"n": 3}}}, "unknown-id"),
        (f"Sure!\n```json\n{TEXT}\n```", "text-around"),
        ("```\nno\n```", "not-json"),
    ],
)
def test_repairs_do_not_guess(output, outcome):
    assert read(output, SHAPE, **dict.fromkeys(BREACHES, True)).outcome == outcome


def test_depth_and_digit_limits_do_not_depend_on_python():
    assert read("[" * 100 + "]" * 100, object).valid
    assert read("[" * 101 + "]" * 101, object).outcome == "not-json"
    assert read(json.dumps("[" * 500), str).valid
    assert read("9" * 5000, float).outcome == "wrong-type"


@pytest.mark.parametrize("shape", [list, [], [str, int], "str", None])
def test_a_bad_shape_is_the_authors_error(shape):
    with pytest.raises(ValueError, match="not a shape"):
        read("[]", shape)


def test_a_misspelt_repair_is_the_authors_error():
    with pytest.raises(ValueError, match="unwrap_fences"):
        read(TEXT, SHAPE, unwrap_fences=True)


def test_combine_reports_the_earliest_layer_and_keeps_the_later_one_visible():
    assert combine(
        result("tools", "stalled", calls=1),
        photo=result("artifacts", "too-large", size=3),
        reply=result("contract", "not-json"),
    ) == {
        "calls": 1,
        "photo_size": 3,
        "photo_outcome": "too-large",
        "reply_outcome": "not-json",
        "outcome": "not-json",
        "layer": "contract",
    }


def test_combine_refuses_to_overwrite_a_score():
    with pytest.raises(ValueError, match="'size'"):
        combine(result("artifacts", "ok", size=1), result("artifacts", "ok", size=2))
