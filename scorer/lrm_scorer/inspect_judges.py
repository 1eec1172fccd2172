"""The grade in a judge's retained reply, as Inspect's `model_graded_qa` and `_fact` read it.

The judge is not asked again. The quirks are Inspect's, as of version 0.3.298.
"""

import math
import re
from collections.abc import Mapping

_WORDS = {"CORRECT": "C", "PARTIAL": "P", "INCORRECT": "I"}
_POINTS = {"C": 1.0, "P": 0.5, "I": 0.0, "N": 0.0}
_BLANK = r"[\s\u200b-\u200f\u2060\u2063\ufeff]"
_STYLE, _OPENING = "[*_`]", r"[*_`(\[]*"
_WORD = rf"(?<!\w)(?:(?<!{_STYLE}){_STYLE}+)?grade{_STYLE}*(?!\w)"
_INLINE = rf"{_WORD}{_BLANK}*[:=：](?:{_STYLE}+(?={_BLANK}))?"
_ALONE = rf"{_OPENING}[^\W_]+(?:_+[^\W_]+)*[*_`)\]]*[. \t]*(?:\r?\n|\Z)"
_HEADING = rf"(?<![^\n])#{{1,6}}[ \t]+{_WORD}[ \t]*(?=\r?\n{_BLANK}*{_ALONE})"
_VERDICT = re.compile(rf"(?i)(?=(?:{_INLINE}|{_HEADING}){_BLANK}*{_OPENING}(\w*))")
# A whole line that gives a grade in some looser form, such as "Grade - I".
_AFTERTHOUGHT = re.compile(
    r"""^[ \t]* (?: (?:[*_`\#>]{1,6} | <[a-z]{1,6}>) [ \t]* ){0,3} grade\b
    ( (?: [ \t]* (?:</?[a-z]{1,6}> | \([^\n()]{0,20}\)) ){0,3}
      [ \t]* (?:[^\s\w*`<(\[]{1,4}[ \t]*)? )
    [*_`(\[]* ([a-z]{1,12}) [ \t]*
    (?: (?:[*_`.!)\]] | </[a-z]{1,6}>) [ \t]* ){0,8} \r?$""",
    re.IGNORECASE | re.MULTILINE | re.VERBOSE,
)


def reply_about(judge: Mapping[str, str] | None, *texts: str) -> str:
    """The judge's reply, provided that its prompt shows each of `texts`."""
    if judge is None:
        raise ValueError("the log keeps no judge's reply for this response")
    prompt = _defused(judge["prompt"])
    if not all(_defused(text) in prompt for text in texts):
        raise ValueError("the judge was shown another completion or target than the log holds")
    return judge["reply"]


def _defused(text: str) -> str:
    """Inspect alters these markers before it shows a text to the judge."""
    return re.sub(r"(?i)(\[(?:begin|end)) (data\])", r"\1-\2", text)


def grade(
    reply: str,
    *,
    partial_credit: bool = False,
    grade_pattern: str | None = None,
    own_instructions: bool = False,
) -> float | None:
    """1, 0.5 or 0 from the last verdict. A reply that has none is unscored."""
    if grade_pattern:
        found = re.search(grade_pattern, reply)
        return None if not found or found[1] is None else _points(found[1])
    if not (verdicts := list(_VERDICT.finditer(reply))):
        return None
    word = verdicts[-1][1].strip("_").upper()
    letter = _WORDS.get(word, word)
    if letter not in (("C", "P", "I") if partial_credit or own_instructions else ("C", "I")):
        return None
    if not own_instructions:
        later = _AFTERTHOUGHT.finditer(reply, verdicts[-1].end(1))
        words = (_WORDS.get(each[2].upper(), each[2].upper()) for each in later if each[1].strip())
        if [letter, *(word for word in words if len(word) == 1)][-1] != letter:
            return None
    return _POINTS[letter]


def _points(text: str) -> float:
    try:
        return value if math.isfinite(value := float(text)) else 0.0
    except ValueError:
        return _POINTS.get(text, float(text.lower() in ("yes", "true")))
