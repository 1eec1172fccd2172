"""Equivalents of Inspect's scorers that compare a whole completion with the targets.

Each takes the completion, the list of targets and the scorer's own options. It is right if any
target is met. The quirks are Inspect's, as of version 0.3.298, and are kept on purpose.
"""

import math
import re
import string
from collections import Counter
from collections.abc import Sequence

from .inspect_numbers import number, same_number, trimmed, without_marks

_EDGES = string.whitespace + string.punctuation
_NO_PUNCTUATION = str.maketrans("", "", string.punctuation)
_ARTICLE = re.compile(r"\b(?:an?|the)\b")
_NEGATIVE = re.compile(r"[(\[{]*-\.?\d")


def includes(text: str, targets: Sequence[str], *, ignore_case: bool = True) -> bool:
    fold = str.casefold if ignore_case else str
    return any(fold(target) in fold(text) for target in targets)


def match(
    text: str,
    targets: Sequence[str],
    *,
    location: str = "end",
    ignore_case: bool = True,
    numeric: bool = False,
) -> bool:
    """`location` is "begin", "end", "any" or "exact"."""
    fold = str.casefold if ignore_case else str
    meets = _meets_number if numeric else _meets_text
    return any(meets(fold(text.strip()), fold(target.strip()), location) for target in targets)


def _meets_text(text: str, target: str, location: str, whole_numbers: bool = False) -> bool:
    text, target = text.strip(_EDGES), target.strip(_EDGES)
    before = r"\A" if location in ("begin", "exact") else ""
    after = r"\Z" if location in ("end", "exact") else ""
    if whole_numbers:  # so that "5 kg" is not found in "2.5 kg"
        before += r"(?<!\d)(?<!\d[,.])" * target[:1].isdigit()
        after += r"(?![,.]?\d)" * target[-1:].isdigit()
        return bool(re.search(before + re.escape(target) + after, text))
    if before:
        return text == target if after else text.startswith(target)
    return text.endswith(target) if after else target in text


def _meets_number(text: str, target: str, location: str) -> bool:
    target = without_marks(target)
    if number(key := trimmed(target)) is None:
        return _meets_text(text, target, location, whole_numbers=True)
    text = without_marks(text)
    if location == "exact":
        return same_number(text, key)
    found = [word for word in map(trimmed, text.split()) if number(word) is not None]
    chosen = {"any": found, "end": found[-1:]}.get(location, found[:1])
    return any(same_number(word, key) for word in chosen)


def exact(text: str, targets: Sequence[str]) -> bool:
    """The same words in the same order, apart from case, punctuation and articles."""
    pairs = (_compared(text, target, ()) for target in targets)
    return any(wanted and said == wanted for said, wanted in pairs)


def f1(text: str, targets: Sequence[str], *, stop_words: Sequence[str] | None = None) -> float:
    """The best overlap of words with a target, to two places."""
    best = 0.0
    for said, wanted in (_compared(text, target, stop_words or ()) for target in targets):
        if shared := (Counter(said) & Counter(wanted)).total():
            precision, recall = shared / len(said), shared / len(wanted)
            best = max(best, 2 * precision * recall / (precision + recall))
    return round(best, 2)


def _compared(text: str, target: str, stop_words: Sequence[str]) -> tuple[list[str], list[str]]:
    if wanted := _words(target, stop_words):
        return _words(text, stop_words), wanted
    # Articles count when they are all that there is, as in the answer "A".
    said, wanted = (
        [] if _words(each, ()) else _words(each, stop_words, articles=True)
        for each in (text, target)
    )
    return said, wanted


def _words(text: str, stop_words: Sequence[str], articles: bool = False) -> list[str]:
    tokens = []
    for chunk in text.split():
        pieces = chunk.split("-")
        if _NEGATIVE.match(chunk):
            pieces[:2] = ["-".join(pieces[:2])]
        tokens += pieces
    stops = {_plain(word, articles) for word in stop_words}
    plain = (_plain(token, articles) for token in tokens)
    return " ".join(token for token in plain if token not in stops).split()


def _plain(token: str, articles: bool) -> str:
    token = token.casefold()
    core = token.strip(_EDGES)
    signed = "-" * token[: len(token) - len(token.lstrip(_EDGES))].endswith("-") + core
    bare = token.translate(_NO_PUNCTUATION)
    for spelling in (token, signed, bare):
        try:
            if math.isfinite(value := float(spelling)):
                return str(value)
        except ValueError:
            pass
    return " ".join((bare if articles else _ARTICLE.sub(" ", bare)).split())
