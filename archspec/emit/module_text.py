"""A whole generated file: its docstring, and the imports and helpers that its body uses."""

import re
from collections.abc import Mapping

from archspec.compiler.graph import Graph


def module_text(
    graph: Graph, shapes: str, body: str, helpers: Mapping[str, str], imports: Mapping[str, str]
) -> str:
    """`helpers` has definitions by name, and `imports` has lines by the pattern that needs them."""
    about = f"{graph.name}: takes {shapes}; {graph.params:,} parameters."
    docstring = about.replace("\\", "\\\\").replace('"""', '\\"\\"\\"')
    docstring = "".join(c if c.isprintable() else ascii(c)[1:-1] for c in docstring)
    used = [text.strip() for name, text in helpers.items() if _uses(rf"{name}\(", body)]
    code = "\n\n\n".join([*used, body])
    head = "\n".join(line for pattern, line in imports.items() if _uses(pattern, code))
    for package in set(re.findall(r"from \w+ import ", head)):  # one line for each package
        first, found, rest = head.partition(package)
        head = first + found + rest.replace(f"\n{package}", ", ")
    gap = "\n" * (3 if code.startswith(("class ", "def ", "@")) else 2)
    return f'"""{docstring}"""\n\n{head}{gap}{code}\n'


def _uses(pattern: str, source: str) -> bool:
    return re.search(rf"(?<![.\w]){pattern}", re.sub(r"#.*", "", source)) is not None
