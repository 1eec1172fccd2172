"""How long steps say where they are."""

from collections.abc import Callable

# Called as progress(step, done, total), from any thread; total is None when unknown.
Progress = Callable[[str, int, int | None], None]


def silent(step: str, done: int, total: int | None) -> None:
    """Show no progress."""
