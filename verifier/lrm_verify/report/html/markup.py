"""Build HTML. Every plain string is escaped and has its hidden characters spelt out."""

from collections.abc import Iterable
from dataclasses import dataclass
from html import escape
from typing import TypeAlias

from lrm_verify.text import printable


@dataclass(frozen=True)
class Markup:
    """Finished HTML. Never make one from an archive's text."""

    source: str


Content: TypeAlias = "Markup | str | Iterable[Content] | None"
_VOID = {"meta", "input", "link", "wbr"}
_GLYPHS = {
    "good": ("✓", ("verified", "ok", "match")),
    "bad": ("✕", ("refuted", "failed", "error", "mismatch", "rounding")),
    "open": ("?", ("incomplete", "unchecked", "unsupported")),
    "warn": ("!", ("warning",)),
}


def visible(text: str) -> str:
    return printable(text, keep="\n\t")


def h(selector: str, *content: Content, **attributes: str | int | None) -> Markup:
    """`h("p.note", text, data_view=3)`. An attribute that is None is left off."""
    tag, *classes = selector.split(".")
    written = "".join(
        f' {name.replace("_", "-")}="{escape(printable(str(value)))}"'
        for name, value in {"class": " ".join(classes) or None, **attributes}.items()
        if value is not None
    )
    return Markup(f"<{tag}{written}>" + ("" if tag in _VOID else f"{_source(content)}</{tag}>"))


def _source(content: Content) -> str:
    if content is None or isinstance(content, str):
        return escape(visible(content or ""), quote=False)
    return content.source if isinstance(content, Markup) else "".join(map(_source, content))


def tone(word: str) -> str:
    return next((name for name, (_, words) in _GLYPHS.items() if word in words), "plain")


def glyph(word: str) -> Markup:
    return h("span.glyph", _GLYPHS.get(tone(word), "–")[0], aria_hidden="true")


def badge(word: str) -> Markup:
    """A status as a shape and a word, so that colour only repeats it."""
    return h(f"span.badge.{tone(word)}", glyph(word), word)
