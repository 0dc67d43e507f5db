"""How messages about data spell counts, shapes and lists."""

from collections.abc import Iterable, Sequence

from archspec.layers.base import format_shape


def counted(count: int, singular: str, plural: str | None = None) -> str:
    return f"{count:,} {singular if count == 1 else plural or singular + 's'}"


def dimensions(shape: Iterable[int]) -> str:
    return format_shape(tuple(shape)) or "one number"


def some(names: Sequence[str], limit: int = 5) -> str:
    """The first few names, and how many more there are."""
    more = f" and {len(names) - limit:,} more" if len(names) > limit else ""
    return ", ".join(names[:limit]) + more


def itemised(lines: Iterable[str]) -> str:
    return "".join(f"\n  {line}" for line in lines)


def megabytes(count: int) -> str:
    return f"{count / 1e6:,.0f} MB" if count >= 1e7 else f"{count / 1e6:.1f} MB"
