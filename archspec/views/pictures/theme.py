"""Colours. The hues are Okabe and Ito's, which colour-blind readers can tell apart."""

from typing import NamedTuple

# The word in the legend, the hue, and how strong the fill is: fills differ in lightness too.
FAMILIES = {
    "conv": ("convolution", "#56b4e9", 0.55),
    "pool": ("pooling", "#e69f00", 0.6),
    "fc": ("fully connected", "#009e73", 0.5),
    "norm": ("normalisation", "#cc79a7", 0.3),
    "activation": ("activation", "#f0e442", 0.4),
    "regularizer": ("regularisation", "#777777", 0.42),
    "shape": ("reshaping", "#999999", 0.16),
    "block": ("block", "#0072b2", 0.16),
}


def mix(first: str, second: str, share: float) -> str:
    """`share` of the way from one colour to another."""
    pairs = zip(bytes.fromhex(first[1:]), bytes.fromhex(second[1:]), strict=True)
    return "#" + bytes(round(a + (b - a) * share) for a, b in pairs).hex()


class Theme(NamedTuple):
    paper: str
    ink: str
    muted: str
    line: str
    error: str
    strength: float  # of fills, which must stay far from the ink

    def fill(self, family: str) -> str:
        if family not in FAMILIES:
            return self.paper
        _, hue, strength = FAMILIES[family]
        return mix(self.paper, hue, strength * self.strength)

    def border(self, family: str) -> str:
        return mix(FAMILIES[family][1], self.ink, 0.35) if family in FAMILIES else self.line

    def heat(self, share: float) -> str:
        return mix(self.paper, "#e8790c", (0.04 + 0.81 * share) * self.strength)

    @property
    def faint(self) -> str:
        return mix(self.paper, self.line, 0.35)


THEMES = {
    "light": Theme("#ffffff", "#15191e", "#49525c", "#59636e", "#d1001c", 1),
    "dark": Theme("#14181d", "#f4f6f8", "#c0c8d1", "#a3adb8", "#ff5c5c", 0.8),
}
