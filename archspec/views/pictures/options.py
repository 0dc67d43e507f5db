"""The choices that a user has about a picture."""

from dataclasses import dataclass

from archspec.errors import ArchspecError
from archspec.views.pictures.theme import THEMES, Theme

CHOICES = {
    "style": ("graph", "volumes"),
    "direction": ("auto", "down", "right"),
    "theme": tuple(THEMES),
    "shade": ("family", "params", "macs"),
}


@dataclass(frozen=True)
class Options:
    style: str = "graph"
    depth: int | None = None  # None folds the network until it fits a slide
    direction: str = "auto"
    theme: str = "light"
    shade: str = "family"

    def __post_init__(self) -> None:
        for key, choices in CHOICES.items():
            if getattr(self, key) not in choices:
                message = f"{key} cannot be {getattr(self, key)!r}"
                raise ArchspecError(message, f"choose from {', '.join(choices)}")
        if self.depth is not None and (type(self.depth) is not int or self.depth < 1):
            raise ArchspecError(f"depth cannot be {self.depth!r}", "give a whole number from 1")
        if self.style == "volumes" and self.direction == "down":
            raise ArchspecError("volumes run from left to right", "leave the direction out")

    @property
    def colours(self) -> Theme:
        return THEMES[self.theme]
