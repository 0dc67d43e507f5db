"""List the bundled specs. Any command takes their names in place of a file.

example:
  archspec list
"""

import argparse

from archspec.compiler.spec import Spec
from archspec.language.sources import bundled_specs
from archspec.layers.base import format_shape
from archspec.views.table import align


def configure(parser: argparse.ArgumentParser) -> None:
    pass


def run(arguments: argparse.Namespace) -> int:
    lines = [["name", "input", "params", "title"]]
    for name, path in bundled_specs().items():
        graph = Spec(path).graph
        shapes = ", ".join(format_shape(node.shape or ()) for node in graph.inputs)
        lines.append([name, shapes, f"{graph.params:,}", graph.name])
    print("\n".join(align(lines, right=[2])))
    return 0
