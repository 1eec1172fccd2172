"""Read an article in any of its formats. It is the caller's own file, so faults are UsageError."""

import codecs
import re
from pathlib import Path

from lrm_verify.errors import UsageError
from lrm_verify.limits import Limits
from lrm_verify.review.paper.document import Builder, Paper
from lrm_verify.review.paper.from_html import read_html, read_markdown
from lrm_verify.review.paper.from_text import read_text

_FORMATS = "give the article as Markdown, text, HTML, LaTeX or PDF"


def load_paper(path: Path, limits: Limits) -> Paper:
    file, builder = str(path), Builder()
    data, ending = _read(path, limits), path.suffix.lower()
    try:
        text = _decode(data, file)
        if ending in (".html", ".htm", ".xhtml") or re.match(
            r"\s*<(!doctype html|html)", text, re.I
        ):
            read_html(text, file, builder)
        elif ending in (".txt", ".text", ".rst"):
            read_text(text, file, builder)
        else:
            read_markdown(text, file, builder)
    except RecursionError:
        raise UsageError(f"{file} is nested too deeply to read; try it as a PDF") from None
    paper = builder.finish(file)
    if not any(piece.text for piece in paper.pieces):
        raise UsageError(f"{file} has no visible text; {_FORMATS}, and not as a scan")
    return paper


def _read(path: Path, limits: Limits) -> bytes:
    try:
        with path.open("rb") as stream:
            data = stream.read(limits.record_bytes + 1)
    except OSError as error:
        raise UsageError(f"cannot read {path}: {error.strerror}; {_FORMATS}") from None
    if len(data) > limits.record_bytes:
        raise UsageError(str(limits.exceeded("record_bytes", "its size", str(path))))
    return data


def _decode(data: bytes, file: str) -> str:
    wide = data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    if b"\0" in data and not wide:
        raise UsageError(f"{file} is not text; {_FORMATS}")
    try:
        text = data.decode("utf-16" if wide else "utf-8-sig")
    except UnicodeDecodeError as error:
        # A guess could turn a minus sign into something else.
        line = data.count(b"\n", 0, error.start) + 1
        raise UsageError(f"{file}:{line}: this is not UTF-8; save the article as UTF-8") from None
    return re.sub(r"\r\n?", "\n", text)
