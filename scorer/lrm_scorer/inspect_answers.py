"""Equivalents of Inspect's scorers that first pick an answer out of the completion.

Each takes the completion, the list of targets and the scorer's own options. The quirks are
Inspect's, as of version 0.3.298, and are kept on purpose.
"""

import re
from collections.abc import Sequence

_CUE = re.compile(r"answer\s*:\s*", re.IGNORECASE)
_GAP = r"[ \t]*+"
_MARK = r"[/&;+|]"
_JOINT = rf"(?:{_MARK}|(?:,{_GAP})?(?i:and|or)\b|,)"
_CLOSE = rf"[.,!?)`]?[*_]*[.,!?)`]?{_GAP}(?:\r?\n|$)"
_LISTED = rf"(?={_GAP}(?:{_JOINT}|{_CLOSE}))"  # so that it is a label, and not a word's start
_OTHER_LETTER = re.compile(rf"{_GAP}{_JOINT}{_GAP}([a-z]){_LISTED}", re.IGNORECASE)
_LABEL = r"(?:[A-Za-z]|\d+)"
_NEXT_LABEL = re.compile(rf"{_GAP}((?>{_JOINT})){_GAP}({_LABEL}){_LISTED}")
_AFTER_LABELS = re.compile(rf"{_GAP}(?:{_CLOSE}|(?>{_JOINT}){_GAP}(?!{_LABEL}\b))")
_LABELS = r"[A-Za-z\d ,]"


def pattern(
    text: str,
    targets: Sequence[str],
    *,
    pattern: str,
    ignore_case: bool = True,
    match_all: bool = False,
) -> bool:
    """A group of the first match is a target; with `match_all`, every group that took part."""
    if not (found := re.search(pattern, text, re.IGNORECASE if ignore_case else 0)):
        return False
    fold = str.lower if ignore_case else str
    keys = set(map(fold, targets))
    groups = [fold(group) for group in found.groups() or [found[0]] if group is not None]
    if match_all:
        return bool(groups) and keys.issuperset(groups) and any(targets)
    return bool(next((group for group in groups if group in keys), ""))


def answer(text: str, targets: Sequence[str], *, pattern: str) -> bool:
    """The "letter", "word" or "line" after "ANSWER:" is a target."""
    picked = {"letter": _letter, "word": _word, "line": _line}[pattern](text)
    return bool(picked) and picked.lower() in map(str.lower, targets)


def _letter(text: str) -> str:
    _, *rests = _CUE.split(text)
    if not rests or not re.match(r"(?i)[a-z](?!\w)", rest := rests[-1]):
        return ""
    other = _OTHER_LETTER.match(rest, 1)
    return "" if other and other[1].lower() != rest[0].lower() else rest[0]


def _word(text: str) -> str:
    """It must end its line, and no cue may come after it."""
    cues = list(_CUE.finditer(text))
    for cue in cues:
        found = re.compile(r"(\S+?)[.,;:!?]?\s*(?:\n|\Z)").match(text, cue.end())
        if found and found.end(1) > cues[-1].start():
            return found[1]
    return ""


def _line(text: str) -> str:
    """It must be the last line that has any text."""
    last_line = text.rstrip().rfind("\n")
    cue = next((cue for cue in _CUE.finditer(text) if cue.end() > last_line), None)
    return text[cue.end() :].partition("\n")[0] if cue else ""


def choice(
    text: str, targets: Sequence[str], choices: Sequence[str], *, multiple_correct: bool = False
) -> bool:
    """The `multiple_choice` solver's reading of the text is exactly the target's labels."""
    labels = [chr(ord("A") + at) if at < 26 else str(at - 25) for at in range(len(choices))]
    words = " ".join(targets).replace(",", " ").upper().split()
    key = [label for word in words for label in ([word] if word.isnumeric() else word)]
    if not labels or not set(key) <= set(labels):
        raise ValueError(f"the target {targets!r} is not among the {len(labels)} choices")
    return sorted(_chosen(text, set(labels), multiple_correct)) == sorted(key)


def _chosen(text: str, labels: set[str], several: bool) -> set[str]:
    for wrap in (r"\$", r"\*\*"):
        text = re.sub(rf"{wrap}\s*([A-Za-z\d](?:{_LABELS}*[A-Za-z\d,])?)\s*{wrap}", r"\1", text)
    text = re.sub(r"(?i)((?:\A|[:,])\s*)\(([a-z\d])\)(?=\s*(?:[,.\n]|\Z))", r"\1\2", text)
    # A line of its own is preferred to an answer within a sentence.
    own_line = rf"(?im)^answer\s*:(?:\s*+|[^\S ]*+)({_LABELS}++)\s*(?:$|[.\n])"
    lines = list(re.finditer(own_line, text))
    if not (found := lines or list(re.finditer(rf"(?i)answer\s*:\s*({_LABELS}+)(?:\W|$)", text))):
        return set()
    said = found[-1][1].strip().upper()
    more = [] if lines else _further(text[found[-1].end(1) :], said, labels)
    if more is None or (more and not several):
        return set()
    if several:
        said = ",".join([said, *more]).replace(" AND ", ",").replace(" ", "")
        readings = (set(said.split(",")) - {""}, set(said))
        return next((each for each in readings if each <= labels), set())
    return {said.strip(",")} & labels


def _further(rest: str, first: str, labels: set[str]) -> list[str] | None:
    """The other labels of a list such as "A/B or C"; None when the list is not sound."""
    joints, listed, at = [], [], 0
    while found := _NEXT_LABEL.match(rest, at):
        joints.append(found[1])
        listed.append(found[2].upper())
        at = found.end()
    if not listed or not re.match(_MARK, joints[0]) or listed[0] not in labels:
        return []
    not_applicable = (first, joints, listed) == ("N", ["/"], ["A"])
    if not_applicable or not labels.issuperset(listed) or not _AFTER_LABELS.match(rest, at):
        return None
    return [label for label in listed if label != first]
