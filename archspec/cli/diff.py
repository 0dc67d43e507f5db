"""Compare two specs: layers added (+), removed (-) and changed (~), and what that costs.

--set and --input apply to both.

example:
  archspec diff lenet5 mine.yaml
"""

import argparse
import json

from archspec.cli.options import add_spec_options, load_spec
from archspec.views.diff import compare, diff_text


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("old", metavar="A", help="a YAML file, a run folder or a bundled name")
    parser.add_argument("new", metavar="B", help="the spec to compare with A")
    parser.add_argument("--format", choices=["text", "json"], default="text")
    add_spec_options(parser)


def run(arguments: argparse.Namespace) -> int:
    old, new = (load_spec(name, arguments).graph for name in (arguments.old, arguments.new))
    changes = compare(old, new)
    if arguments.format == "json":
        totals = {"params": new.params - old.params, "macs": new.macs - old.macs}
        print(json.dumps({"changes": [c._asdict() for c in changes], "totals": totals}, indent=2))
    else:
        print(diff_text(old, new, changes))
    return 0
