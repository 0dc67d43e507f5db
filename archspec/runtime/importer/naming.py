"""Names for blocks, parameters and layers, taken from the model's own where they can be."""

import re
from collections import Counter
from collections.abc import Collection, Iterable
from itertools import count

from archspec.language.entry_parser import STRUCTURES
from archspec.language.names import RESERVED_IN_SEQ
from archspec.layers.kinds import KINDS
from archspec.runtime.importer.outline import Line

_LONGEST = 40


def _is_usable(name: str) -> bool:
    is_plain = re.fullmatch(r"[A-Za-z]\w*", name, re.ASCII) and len(name) <= _LONGEST
    is_value = name.lower() in ("true", "false", "null", "none")
    return bool(is_plain) and not is_value and not name.startswith("register_")


def unique_name(wanted: str, taken: Collection[str], fallback: str) -> str:
    wanted = wanted if _is_usable(wanted) else fallback
    joint = "_" * wanted[-1].isdigit()
    names = (f"{wanted}{joint}{number}" if number > 1 else wanted for number in count(1))
    return next(name for name in names if name not in taken)


def block_name(class_name: str, taken: Collection[str]) -> str:
    name = re.sub(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z\d])(?=[A-Z][a-z])", "_", class_name)
    name = name.lower().strip("_")
    return unique_name(f"{name}_block" if name in (*KINDS, *STRUCTURES) else name, taken, "block")


def kind_name(line: Line) -> str:
    return line.kind if isinstance(line.kind, str) else line.kind.name


def line_names(lines: list[Line], referred: set[int], inputs: Iterable[str]) -> dict[int, str]:
    """Names for the lines that others refer to, and for those that the model's author named."""
    taken = {*RESERVED_IN_SEQ, *inputs}
    modules = Counter(line.path[-1:] for line in lines)
    names, unnamed = {}, Counter[str]()
    for at, line in enumerate(lines):
        layer = KINDS.get(line.kind) if isinstance(line.kind, str) else None
        prefix = (layer.prefix if layer else None) or kind_name(line)
        prefix += "_" * prefix[-1].isdigit()
        automatic = f"{prefix}{unnamed[prefix] + 1}"
        own = line.path[-1] if line.path and modules[line.path[-1:]] == 1 else ""
        has_weights = layer is None or layer.family in ("conv", "fc", "norm")
        is_labelled = has_weights and (len(line.path) == 1 or layer is None) and line.reuses is None
        if at in referred:
            wanted = own if _is_usable(own) else "_".join(line.path) * (line.kind != "slice")
            numbered = next(f"{prefix}{n}" for n in count(1) if f"{prefix}{n}" not in taken)
            names[at] = unique_name(wanted, taken, numbered)
        elif is_labelled and _is_usable(own) and own not in {*taken, automatic}:
            names[at] = own
        else:
            unnamed[prefix] += 1
            continue
        taken.add(names[at])
    return names
