"""The `archspec` command. Only the chosen command's module is imported."""

import argparse
import atexit
import codecs
import gc
import io
import os
import sys
from collections.abc import Sequence
from importlib import import_module

from archspec import __version__
from archspec.errors import ArchspecError

COMMANDS = {
    "check": "check a spec, and show each layer's shape, parameters and MACs",
    "train": "train a network, and leave a run folder",
    "draw": "draw a network as SVG, PNG, PDF, DOT or a web page",
    "eval": "measure a finished run",
    "predict": "label files with a finished run",
    "export": "write a spec or a run as PyTorch, Keras or ONNX",
    "import": "turn a PyTorch model into a spec",
    "features": "show the filters and feature maps that a network has for one image",
    "diff": "compare two specs",
    "list": "list the bundled specs",
    "new": "copy a bundled spec to edit",
    "schema": "print the JSON Schema of specs, for editors",
}
_EXAMPLE = "example:\n  archspec check lenet5.yaml\n  archspec train lenet5.yaml --data mnist-5k"
_PLAIN = {"×": "x", "·": "*", "→": "->", "─": "-", "⊕": "+", "±": "+-", "…": "..."}


def _parser(chosen: str | None) -> argparse.ArgumentParser:
    layout = argparse.RawDescriptionHelpFormatter
    about = "Check, draw and train neural networks written in YAML."
    parser = argparse.ArgumentParser("archspec", None, about, _EXAMPLE, formatter_class=layout)
    parser.add_argument("--version", action="version", version=f"archspec {__version__}")
    commands = parser.add_subparsers(dest="command", metavar="COMMAND", required=True)
    for name, summary in COMMANDS.items():
        if chosen not in COMMANDS:
            commands.add_parser(name, help=summary)
        elif name == chosen:
            module = import_module(f"archspec.cli.{name}")
            command = commands.add_parser(name, description=module.__doc__, formatter_class=layout)
            module.configure(command)
            command.set_defaults(run_command=module.run)
    return parser


def _plain_text(error: UnicodeError) -> tuple[str, int]:
    """Stand-ins for what a terminal that is not UTF-8 cannot show."""
    assert isinstance(error, UnicodeEncodeError)
    missing = error.object[error.start : error.end]
    return "".join(_PLAIN.get(letter) or ascii(letter)[1:-1] for letter in missing), error.end


def main(argv: Sequence[str] | None = None) -> int:
    words = list(sys.argv[1:] if argv is None else argv)
    if argv is None:
        # Imports make many objects and no garbage. Searching them for cycles, at the start and
        # again on exit, would take a sixth of the time of a check.
        gc.set_threshold(200_000)
        atexit.register(gc.freeze)
    codecs.register_error("archspec", _plain_text)
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="archspec")
    try:
        parser = _parser(words[0] if words else None)
        if not words:
            parser.print_help(sys.stderr)
            return 2
        arguments = parser.parse_args(words)
        code: int = arguments.run_command(arguments)
        sys.stdout.flush()
    except ArchspecError as error:
        _print_error(error)
        return 1
    except KeyboardInterrupt:
        print("stopped", file=sys.stderr)
        return 130
    except BrokenPipeError:
        _discard_output()  # the reader, such as `head`, has all that it wants
        return 141
    except OSError as error:
        where = f"{error.filename}: " if error.filename else ""
        print(f"error: {where}{error.strerror or error}", file=sys.stderr)
        _discard_output()
        return 1
    return code


def _discard_output() -> None:
    """Python would fail once more when it flushes standard output on exit."""
    try:
        sys.stdout.flush()
    except OSError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def _print_error(error: ArchspecError) -> None:
    from archspec.cli.options import print_diagnostics, say
    from archspec.language.diagnostics import SpecError

    if isinstance(error, SpecError):
        print_diagnostics(error.diagnostics)
    else:
        say(f"error: {error}")
