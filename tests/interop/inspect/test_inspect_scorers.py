"""Our scorers against Inspect's own, on seeded texts made of awkward pieces."""

import asyncio
import math
import random
from importlib.metadata import version

import pytest
from inspect_ai import scorer as theirs
from inspect_ai.model import ChatMessageUser, ModelName, ModelOutput, ModelUsage, get_model
from inspect_ai.solver import TaskState, multiple_choice

from lrm_scorer import inspect_answers, inspect_earlier, inspect_judges, inspect_text

# The same tests check `inspect_earlier` when the version that it follows is installed.
EARLIER = version("inspect-ai") == "0.3.130"
WORDS = ["Paris", "paris", "the", "A", "a", "an", "red", "fox", "Straße", "STRASSE", "北京", "is"]
WORDS += ["5", "-5", "5.0", "(-5)", "1,000", "x-ray", "3.5", ".5", "1e3", "nan", "it's", "5%"]
NUMBERS = ["42", "142", "42.0", "-42", "−42", "$1,000", "1000", "1e3", "0.5", "½", "2½", "2.5"]
NUMBERS += ["123456", "123457", "3.14159", "3.141592", "４２", "四十二", "一千", "10³", "(42)"]
NUMBERS += ["\\$42", "**42**", "42%", "5 kg", "2.5 kg", "so", "二点五", "1'000", "inf", "0", "-0"]
CUES = ["ANSWER:", "ANSWER: ", "answer : ", "\nANSWER: ", "\nANSWER:\n"]
LABELS = [*"AABBCaNZ", "AB", "(A)", "**B**", "$C$", "/", "/", " and ", " or ", ", ", "so", *CUES]
GRADES = ["GRADE: ", "\nGRADE: ", "grade=", "**Grade:** ", "\n## Grade\n", "\nGrade - ", "upgrade:"]
GRADES += [*"CCIIPcX", "Correct", "[I]", "_C_", "partial", "Cat", "\u200b"]
GAPS = ["", "", " ", " ", " ", "\n", ".", ", ", "-", "!", "\t", "\r\n"]


def text_of(chance, pieces, most):
    count = chance.randint(0, most)
    return "".join(chance.choice(pieces) + chance.choice(GAPS) for _ in range(count))


def ours(module, name):
    return getattr(inspect_earlier if EARLIER and hasattr(inspect_earlier, name) else module, name)


def output_of(text):
    output = ModelOutput.from_content("scripted", text)
    output.usage = ModelUsage()
    return output


def state_of(text, choices=None):
    messages, model = [ChatMessageUser(content="?")], ModelName("mockllm/scripted")
    return TaskState(model, 1, 1, "?", messages, choices=choices, output=output_of(text))


def compare(cases, their_score, our_score):
    async def run():
        return [(await their_score(*case)).value for case in cases]

    expected = [
        None if isinstance(value, float) and math.isnan(value) else theirs.value_to_float()(value)
        for value in asyncio.run(run())
    ]
    assert len(set(expected)) > 1
    pairs = zip(cases, expected, strict=True)
    assert [(case, value) for case, value in pairs if our_score(*case) != value][:5] == []


PLACES = ["begin", "end", "any", "exact"]


@pytest.mark.parametrize(
    ("name", "options", "pieces"),
    [
        *[("match", {"location": p, "ignore_case": c}, WORDS) for p in PLACES for c in (0, 1)],
        *[("match", {"location": place, "numeric": True}, NUMBERS) for place in PLACES],
        ("includes", {}, WORDS),
        ("includes", {"ignore_case": False}, WORDS),
        ("exact", {}, WORDS),
        ("f1", {}, WORDS),
        ("f1", {"stop_words": ["is", "Red", "a"]}, WORDS),
        ("pattern", {"pattern": r"(\w+) (\w+)?"}, WORDS),
        ("pattern", {"pattern": r"(\w+) (\w+)?", "match_all": True, "ignore_case": False}, WORDS),
        ("pattern", {"pattern": r"(\d*)\.?"}, WORDS),
        *[("answer", {"pattern": kind}, LABELS + CUES * 2) for kind in ("letter", "word", "line")],
    ],
)
def test_a_text_scorer_agrees(name, options, pieces):
    chance, scorer = random.Random(0), getattr(theirs, name)(**options)
    function = ours(inspect_text if hasattr(inspect_text, name) else inspect_answers, name)
    cases = [
        (
            text_of(chance, pieces, 6 if name == "answer" else 3),
            [text_of(chance, pieces, 2) or "A", *chance.sample(pieces, 5)],
        )
        for _ in range(2000)
    ]
    compare(
        cases,
        lambda text, targets: scorer(state_of(text), theirs.Target(targets)),
        lambda text, targets: function(text, targets, **options),
    )


@pytest.mark.parametrize("several", [False, True])
def test_choice_agrees(several):
    chance, choices = random.Random(0), ["x", "y", "z"]
    solver, scorer = multiple_choice(multiple_correct=several), theirs.choice()

    async def generate(state, **_):
        return state

    async def score(text, targets):
        return await scorer(await solver(state_of(text, choices), generate), theirs.Target(targets))

    texts = [
        chance.choice(["", "So "]) + chance.choice(CUES) + text_of(chance, LABELS, 4)
        for _ in range(2000)
    ]
    cases = [(text, key) for text in texts for key in (["A"], ["B"], ["A", "B"])]
    function = ours(inspect_answers, "choice")
    compare(cases, score, lambda *case: function(*case, choices, multiple_correct=several))


@pytest.mark.parametrize(
    "options",
    [{}, {"partial_credit": True}, {"instructions": "Grade it."}, {"grade_pattern": r": (\w+)"}],
)
def test_the_grade_agrees(options):
    chance = random.Random(0)
    replies = [chance.choice(GRADES[:5]) + text_of(chance, GRADES, 4) for _ in range(600)]
    judge = get_model("mockllm/judge", custom_outputs=map(output_of, replies), memoize=False)
    scorer = theirs.model_graded_qa(model=judge, **options)
    own = {"own_instructions": True} if "instructions" in options else options
    compare(
        [(reply,) for reply in replies],
        lambda _: scorer(state_of("x"), theirs.Target("x")),
        lambda reply: ours(inspect_judges, "grade")(reply, **own),
    )
