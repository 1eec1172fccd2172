"""What every block returns: a flat dict of scores, an `outcome` and a `layer`.

- `outcome` is "ok" or the kind of failure; `layer` is "ok" or the first layer that failed.
- Only outcomes are strings, because a report counts any string but "ok" as a kind of failure.
- A failure at one layer is no verdict on the others: a score that could not be taken is None.
- A block returns the same names whatever the output, so its scores are whole columns.
"""

OK = "ok"
LAYERS = ("contract", "facts", "conditions", "tools", "artifacts")

Scores = dict[str, bool | int | float | str | None]


def result(layer: str, outcome: str, /, **scores: bool | int | float | str | None) -> Scores:
    """The scores of one check at `layer`, with its outcome."""
    if layer not in LAYERS:
        raise ValueError(f"unknown layer {layer!r}; the layers are {', '.join(LAYERS)}")
    return {**scores, "outcome": outcome, "layer": OK if outcome == OK else layer}


def combine(*results: Scores, **named: Scores) -> Scores:
    """Merge results. The earliest layer that failed gives the outcome; within it, the first given.

    A result passed by keyword has that name put before its own (`photo_size`, `photo_outcome`),
    so one block can be used twice, and a later layer's failure stays visible.
    """
    columns = [item for part in results for item in part.items() if item[0] not in _LABELS]
    for prefix, part in named.items():
        columns += [(f"{prefix}_{name}", value) for name, value in part.items() if name != "layer"]
    merged: Scores = {}
    for name, value in columns:
        if name in merged:
            raise ValueError(f"two results have a score {name!r}; pass one of them by keyword")
        merged[name] = value
    failed = [part for part in (*results, *named.values()) if part.get("outcome", OK) != OK]
    first = min(failed, key=lambda part: LAYERS.index(str(part["layer"])), default={})
    return merged | {label: first.get(label, OK) for label in _LABELS}


_LABELS = ("outcome", "layer")
