import pytest

from lrm_scorer.answers import exact, last_number, multiple_choice, normalised, numeric

OK, WRONG, NONE = "ok", "wrong-answer", "no-answer"


def outcome(scores):
    assert scores["correct"] is (scores["outcome"] == OK)
    return scores["outcome"]


@pytest.mark.parametrize(
    ("output", "key", "strict", "lenient"),
    [
        ("Paris", "Paris", OK, OK),
        (' "paris." ', "Paris", WRONG, OK),
        ("「北京」。", "北京", WRONG, OK),
        ("ＡＢ  c", "ab c", WRONG, OK),
        ("-3.5", "3.5", WRONG, WRONG),
        (".5", "5", WRONG, WRONG),
        ("not Paris", "Paris", WRONG, WRONG),
        (7, "7", OK, OK),
        ("7", 7, OK, OK),
        (")", ")", OK, OK),
        ("?", "?", OK, OK),
        ("", "", NONE, NONE),
        (None, "None", NONE, NONE),
    ],
)
def test_exact_and_normalised(output, key, strict, lenient):
    assert outcome(exact(output, key)) == strict
    assert outcome(normalised(output, key)) == lenient


@pytest.mark.parametrize(
    ("output", "key", "expected"),
    [
        ("1,234.50", 1234.5, OK),
        ("１２。", 12, OK),
        ("−1/4", "-0.25", OK),
        ("1e3", 1000, OK),
        (0.1, "0.1", OK),
        ("9007199254740993", 9007199254740992, WRONG),
        ("1,2", 12, NONE),
        ("2³", 23, NONE),
        ("1/0", 1, NONE),
        ("1e999999999", 1, NONE),
        ("3 or 4", 3, NONE),
        (True, 1, NONE),
        (float("nan"), 1, NONE),
    ],
)
def test_numeric(output, key, expected):
    assert outcome(numeric(output, key)) == expected


def test_tolerance_is_exact_and_inclusive():
    assert outcome(numeric("1.1", 1, tolerance=0.1)) == OK
    assert outcome(numeric("1.1000000000000001", 1, tolerance=0.1)) == WRONG


@pytest.mark.parametrize(
    ("text", "number"),
    [
        ("3 + 4 = 7.", "7"),
        ("pages 3-5", "5"),
        ("so $1,200 in all", "1,200"),
        ("答案是-2", "-2"),
        ("none", None),
    ],
)
def test_last_number(text, number):
    assert last_number(text) == number


@pytest.mark.parametrize(
    ("output", "expected"),
    [
        *((text, OK) for text in ["B", "(b)", "**B**", "B. Paris", "Ｂ", "答案：B", "答案是B。"]),
        ("A tricky one. The answer is (B).", OK),
        ("A. no\nB. yes\nAnswer: B", OK),
        ("The answer is A.", WRONG),
        ("The answer is A because it fits", WRONG),
        ("Answer: A\nsince it fits", WRONG),
        ("Answer: A city in France", NONE),
        ("Because", NONE),
        ("E", NONE),
        ("", NONE),
        ("Answer: B or C", "several-answers"),
        ("Answer: B. No, the answer is C.", "several-answers"),
        ("A. no\nB. yes", "several-answers"),
    ],
)
def test_multiple_choice(output, expected):
    assert outcome(multiple_choice(output, "B")) == expected


@pytest.mark.parametrize(
    "call",
    [
        lambda: exact("a"),
        lambda: numeric("1", "one"),
        lambda: numeric("1", 1, tolerance=-1),
        lambda: multiple_choice("A", "E"),
    ],
)
def test_a_bad_key_is_the_authors_error(call):
    with pytest.raises(ValueError, match=r"key|accepted"):
        call()
