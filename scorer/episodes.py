"""Scorers for the tool episodes: the structural gate, and then the files themselves."""

from typing import Any

from lrm_scorer.artifacts import check_checklist, check_image, check_links, checklist_item
from lrm_scorer.outcomes import OK, Scores, combine
from lrm_scorer.traces import gate, saved_texts, score_trace


def score(item: dict[str, Any], output: object) -> Scores:
    """A structural pass: a sound trace that saved a long enough note under the right name."""
    scores = combine(
        score_trace(output, tools=item["tools"], unready=item["unready"]),
        gate(saved_texts(output, "save_note"), [item["note"]], item["min_length"]),
    )
    return {"structural": scores["outcome"] == OK, **scores}


def score_artifacts(item: dict[str, Any], output: object) -> Scores:
    """Diagnostic: the saved note has its links and items, and what it says of the photo is so."""
    files = item["artifacts"]
    note = files.get(item["note"])
    # The file counts only if it is the one that this trace saved.
    text = saved_texts(output, "save_note").get(item["note"])
    if text is None or note != text.encode(errors="replace"):
        note = None
    checks = {
        "checklist": check_checklist(note, listed=item["listed"], ticked=item["ticked"]),
        "links": check_links(note, item["links"]),
    }
    if photo := item.get("photo"):
        # No tool can compress, so an open box is honest. A ticked one must be true of the file.
        limit = photo["max_bytes"] if checklist_item(note, photo["item"]) else None
        checks["photo"] = check_image(files.get(photo["name"]), types=["png"], max_bytes=limit)
    scores = combine(score(item, output), **checks)
    return {"usable": scores["outcome"] == OK, **scores}
