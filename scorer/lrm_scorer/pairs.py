"""Matched pairs in seeded option orders.

- The two variants differ in exactly one observation, and both their keys differ.
- Under one seed they show the same options in the same positions.
- An order comes from SHA-256, not from `random`, whose shuffle may change between versions.
- Shown ids are positions (A1, E1), so an option's own name gives nothing away.
"""

import hashlib
import json
from collections.abc import Iterable, Mapping
from typing import Any

_CHOICES = (("actions", "action_id", "A"), ("evidence", "evidence_id", "E"))


def seeded_order(names: Iterable[str], seed: int, salt: str = "") -> list[str]:
    """The names, sorted by the SHA-256 of the JSON array `[seed, salt, name]`."""
    return sorted(
        names, key=lambda name: hashlib.sha256(json.dumps([seed, salt, name]).encode()).digest()
    )


def arrange(case: Mapping[str, Any], seed: int, salt: str = "") -> dict[str, Any]:
    """One case with its options in seeded order, as an item for `score_choices`.

    `actions` and `evidence` map names to texts; `key` has an `action_id` and an `evidence_id`
    among those names. Other fields are kept.
    """
    item = {**case, "key": {}}
    for options, field, letter in _CHOICES:
        texts, keyed = case[options], case["key"][field]
        if keyed not in texts:
            raise ValueError(f"{salt}: the key's {field} {keyed!r} is not among the {options}")
        if len(set(texts.values())) < len(texts):
            raise ValueError(f"{salt}: two of the {options} have the same text")
        order = seeded_order(texts, seed, f"{salt}/{options}")
        item[options] = {f"{letter}{place}": texts[name] for place, name in enumerate(order, 1)}
        item["key"][field] = f"{letter}{order.index(keyed) + 1}"
    return item


def build_pair(
    name: str, shared: Mapping[str, Any], variants: Mapping[str, Any], seeds: Iterable[int]
) -> list[dict[str, Any]]:
    """Fixtures (`id`, `pair`, `variant`, `seed`, `item`) for two variants under each seed.

    `shared` is a case without its key. Each variant gives its `key` and the `observations` that
    it adds to the shared ones or replaces.
    """
    seeds = list(seeds)
    if len(variants) != 2:
        raise ValueError(f"{name}: a pair has two variants, not {len(variants)}")
    if not seeds or len(set(seeds)) < len(seeds):
        raise ValueError(f"{name}: give one or more seeds, each once")
    fixtures = []
    for seed in seeds:
        items = {}
        for label, variant in variants.items():
            observations = {**shared.get("observations", {}), **variant.get("observations", {})}
            items[label] = arrange({**shared, **variant, "observations": observations}, seed, name)
        try:
            check_pair(*items.values())
        except ValueError as error:
            raise ValueError(f"{name}: {error}") from None
        fixtures += [
            {"id": f"{name}-{v}-{seed}", "pair": name, "variant": v, "seed": seed, "item": item}
            for v, item in items.items()
        ]
    return fixtures


def check_pair(first: Mapping[str, Any], second: Mapping[str, Any]) -> None:
    """Raise `ValueError` unless the two items are a matched pair."""
    changed = _differences(first["observations"], second["observations"])
    if len(changed) != 1:
        raise ValueError(f"exactly one observation must differ, but {len(changed)} do: {changed}")
    for options, field, _ in _CHOICES:
        if list(first[options].items()) != list(second[options].items()):
            raise ValueError(f"the variants must show the same {options} in the same positions")
        if first["key"][field] == second["key"][field]:
            raise ValueError(f"both variants have the same {field} as their key")
    if others := [f for f in _differences(first, second) if f not in ("observations", "key")]:
        raise ValueError(f"the variants also differ in {', '.join(others)}")


def _differences(first: Mapping[str, Any], second: Mapping[str, Any]) -> list[str]:
    both = first.keys() & second.keys()
    return sorted(
        name for name in {*first, *second} if name not in both or first[name] != second[name]
    )
