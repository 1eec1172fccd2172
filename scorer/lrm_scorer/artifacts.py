"""Validators for the files that a response produced. They read the bytes, never a description.

Each takes one value of `item["artifacts"]`: bytes, or None for a file that is not in the archive,
which is "missing-artifact". Each gives `passed`; use `combine` with keywords for several.
"""

import re
import unicodedata
from collections.abc import Collection, Iterable
from urllib.parse import urlsplit

from . import _images
from .outcomes import OK, Scores, result

# A link ends at white space, a quote, a bracket or Chinese punctuation.
_LINK = re.compile(
    r"https?://(?:[^\s<>\"`()\[\]\u2018-\u201f\u3000-\u303f\uff00-\uff65]|\([\w-]*+\))++",
    re.IGNORECASE,
)
_BOX = re.compile(r"\s*+(?:(?:[-*+]|[0-9]++[.)])\s*+)?\[([ xX✓✔]?)\](?!\()(.*)")


def check_size(data: bytes | None, *, max_bytes: int | None = None, min_bytes: int = 1) -> Scores:
    """The file's true `size` in bytes, within both limits (inclusive)."""
    size = len(data or b"")
    failures = {
        "too-small": size < min_bytes,
        "too-large": max_bytes is not None and size > max_bytes,
    }
    return _mark(data, failures, size=size)


def check_image(
    data: bytes | None,
    *,
    types: Collection[str] = tuple(_images.READERS),
    max_bytes: int | None = None,
    min_dimensions: tuple[int, int] = (1, 1),
    max_dimensions: tuple[int, int] | None = None,
) -> Scores:
    """A whole image of an allowed type; gives `size`, `width` and `height`."""
    if unknown := set(types) - _images.READERS.keys():
        raise ValueError(f"unknown image type {min(unknown)!r}; use {', '.join(_images.READERS)}")
    size = len(data or b"")
    image = _images.measure(data or b"")
    if image is None:
        return _mark(data, {"not-an-image": True}, size=size, width=None, height=None)
    kind, width, height = image
    (least_width, least_height), most = min_dimensions, max_dimensions or (width, height)
    fits = least_width <= width <= most[0] and least_height <= height <= most[1]
    failures = {
        "wrong-image-type": kind not in types,
        "too-large": max_bytes is not None and size > max_bytes,
        "wrong-dimensions": not fits,
    }
    return _mark(data, failures, size=size, width=width, height=height)


def check_links(data: bytes | None, required: Iterable[str]) -> Scores:
    """Every required link is in the text; gives the number `missing`. Nothing is fetched.

    A required link that ends in `*` stands for any longer one on the same host.
    """
    text = _decode(data)
    found = _LINK.findall(text or "")
    # Chinese prose may follow a link with no space, and a link may itself hold Chinese.
    found += [re.split(r"[^\0-\x7f]", link, maxsplit=1)[0] for link in found]
    links = [_address(link.rstrip(".,;:!?*'")) for link in found]
    missing = 0
    for wanted in required:
        address = _address(wanted.removesuffix("*"))
        if address is None or not _LINK.match(wanted):
            raise ValueError(f"the required link {wanted!r} is not an http or https address")
        if wanted.endswith("*"):
            missing += not any(
                link and link != address and link.startswith(address) for link in links
            )
        else:
            missing += address not in links
    return _mark(data, {"not-text": text is None, "missing-link": missing > 0}, missing=missing)


def checklist_item(data: bytes | None, words: str) -> bool | None:
    """Whether the `- [x]` lines with these words are all ticked; None when there is none."""
    if not (wanted := _fold(words)):
        raise ValueError("a checklist item needs some words")
    # "ID" is not in "video", but Chinese has no spaces to mark where a word ends.
    start, end = (edge.isascii() and edge.isalnum() for edge in (wanted[0], wanted[-1]))
    pattern = re.compile("(?<![a-z0-9])" * start + re.escape(wanted) + "(?![a-z0-9])" * end)
    boxes = [_BOX.match(_fold(line)) for line in (_decode(data) or "").splitlines()]
    ticks = [bool(box[1].strip()) for box in boxes if box and pattern.search(box[2])]
    return all(ticks) if ticks else None


def check_checklist(
    data: bytes | None, *, listed: Iterable[str] = (), ticked: Iterable[str] = ()
) -> Scores:
    """The checklist has every item, with those in `ticked` done; gives `missing` and `open`."""
    done = [checklist_item(data, words) for words in ticked]
    missing = [*done, *(checklist_item(data, words) for words in listed)].count(None)
    failures = {
        "not-text": _decode(data) is None,
        "missing-item": missing > 0,
        "open-item": False in done,
    }
    return _mark(data, failures, missing=missing, open=done.count(False))


def _mark(data: bytes | None, failures: dict[str, bool], **scores: int | None) -> Scores:
    if data is None:
        return result("artifacts", "missing-artifact", passed=False, **dict.fromkeys(scores))
    outcome = next((name for name, failed in failures.items() if failed), OK)
    return result("artifacts", outcome, passed=outcome == OK, **scores)


def _decode(data: bytes | None) -> str | None:
    data = data or b""
    try:
        return data.decode("utf-16" if data[:2] in (b"\xff\xfe", b"\xfe\xff") else "utf-8-sig")
    except UnicodeDecodeError:
        return None


def _fold(text: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", text).casefold().split())


def _address(link: str) -> str | None:
    """The link in a form to compare. The slash after the host keeps a prefix on that host."""
    try:
        url = urlsplit(link)
    except ValueError:
        return None
    query = f"?{url.query}" if url.query else ""
    return f"{url.scheme}://{url.netloc.lower()}{url.path or '/'}{query}"
