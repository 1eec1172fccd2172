"""Numbers as Inspect's `match(numeric=True)` reads them: 1e3, −7, １２, 2½, 10², 三十五."""

import math
import re
import unicodedata
from decimal import Decimal

_AROUND = "!?:;()[]{}'\"`！？：；（）［］｛｝＇＂｀。「」『』【】"
_MINUS, _PLUS = "-−﹣－", "+＋﹢"
_GROUPING = re.compile(r"[\s,，﹐、٬'’ʼ＇]")
_POWER = re.compile(r"(?<![⁰¹²³⁴-⁹])[⁺⁻]?[⁰¹²³⁴-⁹]+\Z")
_HAN_DIGITS = {
    char: value
    for value, chars in enumerate(
        [
            "零〇○",
            "一壹幺",
            "二贰貳两兩",
            "三叁參",
            "四肆",
            "五伍",
            "六陆陸",
            "七柒",
            "八捌",
            "九玖",
        ]
    )
    for char in chars
}
_HAN_TENS = {"廿": 20, "卅": 30, "卌": 40}
_HAN_UNITS = {"十": 10, "拾": 10, "百": 100, "佰": 100, "千": 1000, "仟": 1000}
_HAN_MYRIADS = {"兆": 10**12, "亿": 10**8, "億": 10**8, "万": 10**4, "萬": 10**4}
_HAN_PLACES = {*_HAN_TENS, *_HAN_UNITS, *_HAN_MYRIADS}


def without_marks(text: str) -> str:
    """Drop currency signs, commas, emphasis, and any point that no digit follows."""
    return re.sub(r"\.(?!\d)", "", re.sub(r"\\?[$£€,*_]", "", text))


def trimmed(word: str) -> str:
    return word.strip(_AROUND)


def number(word: str) -> float | None:
    for read in (float, _signed):
        try:
            if math.isfinite(value := read(word)):
                return value
        except (ValueError, ArithmeticError, RecursionError):
            pass
    return None


def same_number(one: str, other: str) -> bool:
    """Whole numbers must be equal; any others agree to five significant digits."""
    wholes = _whole(one), _whole(other)
    if None not in wholes:
        return wholes[0] == wholes[1]
    first, second = number(one), number(other)
    return first is not None and second is not None and f"{first:.5g}" == f"{second:.5g}"


def _whole(word: str) -> Decimal | None:
    try:
        value = Decimal(word) if math.isfinite(float(word)) else None
    except (ValueError, ArithmeticError):
        return None
    return value if value is not None and value == value.to_integral_value() else None


def _signed(word: str) -> float:
    word, sign = word.strip(), 1
    while word and word[0] in f"{_MINUS}负負{_PLUS}正":
        sign *= -1 if word[0] in f"{_MINUS}负負" else 1
        word = word[1:].lstrip()
    if len(word) == 1 and (single := unicodedata.numeric(word, None)) is not None:
        return sign * single
    power = 1
    if (raised := _POWER.search(word)) and raised.start():
        power = int(unicodedata.normalize("NFKC", raised[0]).replace("−", "-"))
        word = word[: raised.start()].rstrip()
    if word and 0 < (part := unicodedata.numeric(word[-1], 0)) < 1:
        return (sign * (part + (_unsigned(word[:-1].strip()) if word[:-1] else 0))) ** power
    return (sign * _unsigned(word)) ** power


def _unsigned(word: str) -> float:
    if any(char in _HAN_DIGITS or char in _HAN_PLACES or char in "点點" for char in word):
        whole, *rest = re.split("[点點．.]", "".join(word.split()), maxsplit=1)
        value = _han(whole) if _HAN_PLACES.intersection(whole) else int(_digits(whole) or 0)
        return value + float("0." + _digits("".join(rest)))
    if len(word) == 1:
        return unicodedata.numeric(word)
    plain = dict.fromkeys(_MINUS, "-") | dict.fromkeys(_PLUS, "+") | dict.fromkeys("٫．.", ".")
    chars = _GROUPING.sub("", word).lower()
    return float(
        "".join(plain.get(char) or (char if char == "e" else _digits(char)) for char in chars)
    )


def _digits(text: str) -> str:
    return "".join(str(_HAN_DIGITS[c] if c in _HAN_DIGITS else unicodedata.digit(c)) for c in text)


def _han(text: str) -> int:
    if myriads := [char for char in text if char in _HAN_MYRIADS]:
        many, unit, rest = text.partition(max(myriads, key=_HAN_MYRIADS.__getitem__))
        return _han(many) * _HAN_MYRIADS[unit] + _han(rest)
    total = pending = 0
    for char in text:
        if char in _HAN_UNITS:
            total, pending = total + (pending or 1) * _HAN_UNITS[char], 0
        elif char in _HAN_TENS:
            total += _HAN_TENS[char]
        elif char in _HAN_DIGITS:
            pending = _HAN_DIGITS[char] or pending
        else:
            pending = pending * 10 + unicodedata.digit(char)
    return total + pending
