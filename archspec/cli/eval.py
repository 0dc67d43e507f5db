"""Measure a finished run on test data, else on validation data: its own, or other data.

examples:
  archspec eval runs/lenet5-1
  archspec eval runs/lenet5-1 --data my-digits/ --format json
"""

import argparse
import json

from archspec.cli.run_options import add_run_options, open_run


def configure(parser: argparse.ArgumentParser) -> None:
    add_run_options(parser)
    parser.add_argument("--data", metavar="NAME_OR_PATH", help="default: the run's own data")
    parser.add_argument("--format", choices=("text", "json"), default="text")


def run(arguments: argparse.Namespace) -> int:
    from archspec.training import report

    scores = open_run(arguments.run, arguments.device).evaluate(arguments.data)
    if arguments.format == "json":
        print(json.dumps(json.loads(scores.model_dump_json()), indent=2))
        return 0
    print(report.headline(scores), *report.verdicts(scores), sep="\n")
    if scores.per_class:
        print("", *report.class_table(scores), sep="\n")
    return 0
