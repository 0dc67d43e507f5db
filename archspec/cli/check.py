"""Check specs, and show each layer's settings, output shape, parameters and MACs.

examples:
  archspec check lenet5.yaml --explain
  archspec check resnet18 --set classes=10 --input 3,64,64 --depth 1
"""

import argparse
import json
import shutil
import sys

from archspec.cli.options import (
    add_spec_options,
    open_spec,
    positive_integer,
    print_diagnostics,
    say,
)
from archspec.compiler.memory import OPTIMIZER_STATES
from archspec.compiler.spec import Spec
from archspec.errors import ArchspecError
from archspec.views.explain import explain_text
from archspec.views.rows import table_rows
from archspec.views.summary import Training, json_report, summary_lines
from archspec.views.table import text_table


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("specs", nargs="+", metavar="SPEC", help="a YAML file, a run folder or a bundled name")
    add("--format", choices=["text", "json", "csv", "markdown", "latex"], default="text")
    add("--explain", action="store_true", help="show each layer's arithmetic (text and json)")
    add("--depth", type=positive_integer, metavar="N", help="fold what is nested deeper than N")
    add("--channels-last", action="store_true", help="show shapes as Keras does: 32×32×3")
    add("--strict", action="store_true", help="fail on warnings too")
    add("--quiet", "-q", action="store_true", help="print only errors and warnings")
    add("--batch-size", type=positive_integer, metavar="N", help="for the memory estimate")
    add("--optimizer", type=str.lower, choices=OPTIMIZER_STATES, help="for the memory estimate")
    add_spec_options(parser)


def run(arguments: argparse.Namespace) -> int:
    failed, reports = False, []
    for position, name in enumerate(arguments.specs):
        try:
            spec = open_spec(name, arguments, lenient=True)
        except ArchspecError as error:
            if len(arguments.specs) == 1:
                raise
            say(f"error: {error}")
            failed = True
            continue
        passed = not (spec.diagnostics if arguments.strict else spec.errors)
        failed |= not passed
        training = (
            None if spec.errors else Training.of(spec, arguments.batch_size, arguments.optimizer)
        )
        if arguments.format == "json":
            view = (arguments.depth, arguments.channels_last, arguments.explain)
            reports.append(json_report(spec, training, *view) | {"ok": passed})
        elif not arguments.quiet and (table := _table(spec, training, arguments)):
            print("\n" * bool(position) + table + "\n" * bool(spec.diagnostics))
        print_diagnostics(spec.diagnostics)
        if arguments.format == "text" and (spec.diagnostics or not arguments.quiet):
            (print if passed else say)(_verdict(spec, name, passed))
    if arguments.format == "json":
        print(json.dumps(reports if len(arguments.specs) > 1 else reports[0], indent=2))
    return int(failed)


def _table(spec: Spec, training: Training | None, arguments: argparse.Namespace) -> str:
    if not spec.has_graph or (spec.errors and arguments.format != "text"):
        return ""
    graph = spec.graph
    rows = table_rows(graph, arguments.depth, arguments.channels_last)
    if arguments.format != "text":
        from archspec.views import formats

        writers = {"csv": formats.csv_table, "markdown": formats.markdown_table}
        return writers.get(arguments.format, formats.latex_table)(graph, rows)
    # With errors, the table runs to the first layer without a shape: that is what teaches.
    end = next((index + 1 for index, row in enumerate(rows) if row.shape is None), len(rows))
    width = shutil.get_terminal_size().columns if sys.stdout.isatty() else None
    parts = [text_table(graph, rows[:end], width)]
    if arguments.explain:
        parts.insert(0, explain_text(table_rows(graph, None, arguments.channels_last)) + "\n")
    return "\n".join(parts + (summary_lines(graph, training) if training else []))


def _verdict(spec: Spec, name: str, passed: bool) -> str:
    counts = {"error": len(spec.errors), "warning": len(spec.warnings)}
    found = [f"{count} {word}{'s' * (count > 1)}" for word, count in counts.items() if count]
    return f"{name}: {', '.join(['ok'] * passed + found)}"
