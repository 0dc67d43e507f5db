"""The options that every command with a spec has, and loading that spec."""

import argparse
import os
import re
import sys
from typing import Any

from archspec.compiler.spec import Spec
from archspec.language.diagnostics import Diagnostic, Problem, Report, Source, SpecError
from archspec.language.reader import read_yaml
from archspec.language.sources import find_spec, is_bundled


def positive_integer(text: str) -> int:
    if not text.isdecimal() or not 0 < int(text[:30]) < 2**31:
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number from 1 to {2**31 - 1}")
    return int(text)


def _assignment(text: str) -> tuple[str, str]:
    name, equals, value = text.partition("=")
    if not equals or not name.strip():
        raise argparse.ArgumentTypeError(f"{text!r} is not NAME=VALUE, such as classes=10")
    return name.strip(), value.strip()


def parse_shape(text: str) -> list[int]:
    sizes = re.split(r"\s*[,x×]\s*", text.strip(" []()").rstrip(","))
    if not all(size.isdecimal() and len(size) < 20 for size in sizes):
        raise argparse.ArgumentTypeError(f"{text!r} is not a shape such as 3,224,224")
    return [int(size) for size in sizes]


def _input(text: str) -> tuple[str, str]:
    name, _, shape = text.rpartition("=")
    value = shape if shape.startswith("{") else str(parse_shape(shape))
    return f"inputs.{name}" if name else "input", value


def add_spec_options(parser: argparse.ArgumentParser) -> None:
    common: dict[str, Any] = {"dest": "overrides", "action": "append", "default": []}
    about = "change a var, or a path such as train.lr; may be given several times"
    parser.add_argument("--set", type=_assignment, metavar="NAME=VALUE", help=about, **common)
    about = "the input's shape, such as 3,224,224; for one of several, NAME=3,224,224"
    parser.add_argument("--input", type=_input, metavar="SHAPE", help=about, **common)


def overrides_of(arguments: argparse.Namespace) -> dict[str, Any]:
    """The values of --set and --input, read as YAML."""
    values = {}
    for name, text in arguments.overrides:
        report = Report()
        try:
            values[name] = read_yaml(Source(f"--set {name}", text), report)
        except Problem as problem:
            report.add(problem.diagnostic)
        if report.has_errors:
            raise SpecError(report.diagnostics)
    return values


def load_spec(name: str, arguments: argparse.Namespace, lenient: bool = False) -> Spec:
    """Find and check a spec, and print its diagnostics. Errors raise SpecError unless `lenient`."""
    spec = open_spec(name, arguments, lenient)
    print_diagnostics(spec.diagnostics)
    return spec


def open_spec(name: str, arguments: argparse.Namespace, lenient: bool = False) -> Spec:
    """As `load_spec`, but the caller prints the diagnostics."""
    path = find_spec(name)
    if is_bundled(path) and name != str(path):
        say(f"using the bundled {path.name} (archspec new {path.stem} makes a copy to edit)")
    return Spec(path, overrides_of(arguments), lenient=lenient)


def say(message: str) -> None:
    """Progress and notes go to standard error, after the results so far."""
    sys.stdout.flush()
    print(message, file=sys.stderr)


def print_diagnostics(diagnostics: tuple[Diagnostic, ...]) -> None:
    colour = (
        sys.stderr.isatty() and not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"
    )
    colour &= os.name != "nt" or "WT_SESSION" in os.environ  # the old console prints the codes
    for diagnostic in diagnostics:
        say(diagnostic.render(colour) + "\n")
