"""A figure that a harness wrote, as a claim."""

from decimal import Decimal
from typing import Any

TOLERANCE = 1e-9
_PLACES = 12


def logged_claim(name: str, figure: float, expression: str) -> dict[str, Any]:
    return {"name": name, "printed": _printed(figure), "value": expression, "tolerance": TOLERANCE}


def _printed(figure: float) -> str:
    """A log's 1.0 is not rounded, but a claim that printed it so would also match 0.96."""
    number = Decimal(repr(figure) if isinstance(figure, float) else int(figure))
    if abs(number) >= 1000:  # a large float's last digits are further apart than any tolerance
        return f"{number:.9e}"
    whole, _, places = f"{number:f}".partition(".")
    return f"{whole}.{places[:20].ljust(_PLACES, '0')}"
