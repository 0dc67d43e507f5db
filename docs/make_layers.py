"""Write docs/layers.md from the layer classes: `python docs/make_layers.py`."""

from pathlib import Path

from archspec.layers.base import Layer, format_value
from archspec.layers.kinds import KINDS, main_argument

PAGE = Path(__file__).with_name("layers.md")
FAMILIES = {
    "conv": "Convolutions",
    "fc": "Fully connected",
    "pool": "Pools",
    "norm": "Normalisation",
    "activation": "Activations",
    "regularizer": "Regularisers",
    "shape": "Shapes",
    "merge": "Merges",
}
HEAD = """<!-- Written by docs/make_layers.py from the layer classes. -->
# Layers

A bare value fills the argument in bold: `maxpool: 2` is `maxpool: {kernel: 2}`. Every layer also
takes `name`, `from`, `repeat`, `first` and `if`. [The language](language.md) explains those, and
windows, padding, `init` and `weights`.
"""


def section(kind: type[Layer]) -> str:
    example = f" Example: `{kind.kind}: {kind.example}`" if kind.example else ""
    rows = ["| **from** | required | Two or more earlier layers. |"] if kind.merges else []
    for key, field in kind.model_fields.items():
        default = "" if field.default is None else f"`{format_value(field.default)}`"
        name = f"**{key}**" if key == main_argument(kind) else key
        rows.append(
            f"| {name} | {'required' if field.is_required() else default} | {field.description} |"
        )
    table = (
        "\n".join(["\n\n| argument | default | meaning |", "|---|---|---|", *rows]) if rows else ""
    )
    return f"### {kind.kind}\n\n{kind.__doc__}{example}{table}\n"


def page() -> str:
    parts = [HEAD]
    for family, title in FAMILIES.items():
        parts += [f"## {title}\n", *(section(k) for k in KINDS.values() if k.family == family)]
    return "\n".join(parts)


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
