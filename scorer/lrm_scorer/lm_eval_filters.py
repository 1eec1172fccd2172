"""The filters of lm-evaluation-harness, which turn a request's replies into an answer.

A step is written as in a task's `filter_list`: its `function`, and that function's options.
`older=N` is ours: it selects what a filter did before the harness's last N changes to it.
"""

import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from typing import Any

_PATTERN, _INVALID = r"#### (\-?[0-9\.\,]+)", "[invalid]"


def apply_filters(steps: Sequence[Mapping[str, Any]], replies: Any, doc: Any = None) -> Any:
    """`replies` holds one reply per repeat of the request."""
    for step in steps:
        options = dict(step)
        replies = FILTERS[options.pop("function")](replies, doc, **options)
    return replies


def _find(pattern: str, text: str, which: int) -> str | None:
    """One of the matches: its first group that is not empty, if it has several."""
    if not (matches := re.findall(pattern, text)):
        return None
    match = matches[which]
    found = match if isinstance(match, str) else next(filter(None, match), None)
    return found and found.strip()


def _regex(
    replies: Sequence[str],
    _: Any,
    regex_pattern: str = _PATTERN,
    group_select: int = 0,
    fallback: str = _INVALID,
) -> list[str]:
    found = (_find(regex_pattern, reply, group_select) for reply in replies)
    return [fallback if each is None else each for each in found]


def _multi_choice_regex(
    replies: Sequence[str],
    doc: Any,
    regex_pattern: str = _PATTERN,
    group_select: int = 0,
    fallback: str = _INVALID,
    ignore_case: bool = False,
    ignore_punctuation: bool = False,
    regexes_to_ignore: Sequence[str] | None = None,
    older: int = 0,
) -> list[str]:
    """The pattern; failing that, a choice's own text; failing that, a letter after a colon."""

    def plain(text: str) -> str:
        for pattern in regexes_to_ignore or ():
            text = re.sub(pattern, "", text)
        text = text.lower() if ignore_case else text
        if ignore_punctuation:
            return "".join(char for char in text if unicodedata.category(char)[0] != "P")
        return text

    choices = [plain(choice.strip()) for choice in doc["choices"]]
    letters = [chr(ord("A") + at) for at in range(len(choices))]
    letter_of = {choice: f"({letter})" for choice, letter in zip(choices, letters, strict=True)}
    escaped = list(map(re.escape, choices))
    any_choice = "|".join(escaped if older else sorted(escaped, key=len, reverse=True))

    def answer(reply: str) -> str:
        if found := _find(regex_pattern, reply, group_select):
            return found
        if found := _find(any_choice, plain(reply), group_select):
            return letter_of.get(found, found)
        found = _find(rf":\s*({'|'.join(letters)})", reply, group_select)
        return f"({found})" if found else fallback

    return list(map(answer, replies))


def _remove_whitespace(replies: Sequence[str], _: Any, older: int = 0) -> list[str]:
    if older > 1:
        return [reply.removeprefix(" ") for reply in replies]
    return [reply.lstrip() if older else reply.strip() for reply in replies]


def _map(
    replies: Sequence[str],
    _: Any,
    mapping_dict: Mapping[str, str] | None = None,
    default_value: str | None = None,
) -> list[str | None]:
    return [(mapping_dict or {}).get(reply, default_value) for reply in replies]


FILTERS: dict[str, Callable[..., Any]] = {
    "regex": _regex,
    "multi_choice_regex": _multi_choice_regex,
    "remove_whitespace": _remove_whitespace,
    "map": _map,
    "lowercase": lambda replies, _: [reply.lower() for reply in replies],
    "uppercase": lambda replies, _: [reply.upper() for reply in replies],
    "take_first": lambda replies, _: replies[0],
    "take_first_k": lambda replies, _, k: replies[:k],
    "majority_vote": lambda replies, _: [Counter(replies).most_common(1)[0][0]],
}
