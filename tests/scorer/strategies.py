"""Outputs that a model or a harness might produce."""

import json

from hypothesis import strategies as st

WORDS = st.sampled_from(
    [
        *("id", "action_id", "evidence_id", "reason", "A1", "E1", "facts", "actions", "state"),
        *("met", "status", "tool", "arguments", "result", "save_note", "name", "text", "unblocks"),
    ]
)
TEXT = st.text(st.characters(exclude_categories=()), max_size=30)
JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | WORDS | TEXT,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(WORDS | TEXT, inner, max_size=4),
    max_leaves=10,
)
SCRAPS = st.lists(
    st.sampled_from(
        [*'{}[]",:\\ \n-./0159e', "```", "json", '"id"', "NaN", "answer: ", "A", "答案"]
    ),
    max_size=20,
).map("".join)
OUTPUTS = TEXT | SCRAPS | JSON | JSON.map(json.dumps)


@st.composite
def damaged(draw, value):
    """The value with at most one part replaced, removed, added to or turned into an array."""
    if isinstance(value, dict | list) and value and draw(st.integers(0, 3)):
        place = draw(st.sampled_from(list(value if isinstance(value, dict) else range(len(value)))))
        copy = value.copy()
        if draw(st.integers(0, 7)):
            copy[place] = draw(damaged(value[place]))
        else:
            del copy[place]
        return copy
    choices = [st.just(value), JSON]
    if isinstance(value, dict):
        choices.append(st.just({**value, "note": "多余"}))
        if all(isinstance(body, dict) for body in value.values()):
            choices.append(st.just([{"id": name, **body} for name, body in value.items()]))
    return draw(st.one_of(choices))


@st.composite
def respelled(draw, value):
    """JSON text for the value, in any key order, white space and escaping."""
    random = draw(st.randoms(use_true_random=False))

    def shuffle(node):
        if isinstance(node, dict):
            return {name: shuffle(node[name]) for name in random.sample(list(node), len(node))}
        return [shuffle(element) for element in node] if isinstance(node, list) else node

    space = st.text(" \t\r\n", max_size=2)
    text = json.dumps(
        shuffle(value),
        indent=draw(st.none() | space),
        separators=(draw(space) + ",", draw(space) + ":" + draw(space)),
        ensure_ascii=draw(st.booleans()),
    )
    return draw(space) + text + draw(space)
