"""Turn a PyTorch model into a spec, and check that both give the same outputs.

A Python file is run to build its model, so import only files that you trust.

examples:
  archspec import torchvision:resnet50 -o resnet50.yaml
  archspec import timm:convnext_tiny --arg num_classes=10
  archspec import model.py:Net --input 1,28,28 --weights trained.pt -o net.yaml
"""

import argparse
import ast
import re
import shlex
from pathlib import Path
from typing import TYPE_CHECKING, Any

from archspec.cli.options import parse_shape, print_diagnostics, say
from archspec.errors import ArchspecError
from archspec.files import replacing, write_file
from archspec.language.diagnostics import Source
from archspec.language.sources import SUFFIXES

if TYPE_CHECKING:
    from archspec.runtime.importer import Imported

_WORDS = {"true": True, "false": False, "null": None, "none": None}


def _argument(text: str) -> tuple[str, Any]:
    name, equals, value = (part.strip() for part in text.partition("="))
    if not equals or not name.isidentifier():
        raise argparse.ArgumentTypeError(f"{text!r} is not NAME=VALUE, such as num_classes=10")
    try:
        return name, ast.literal_eval(value)
    except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
        return name, _WORDS.get(value.lower(), value)


def _input(text: str) -> tuple[str, list[int]]:
    name, _, shape = text.rpartition("=")
    return name.strip(), parse_shape(shape)


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    several: dict[str, Any] = {"action": "append", "default": []}
    add("source", metavar="SOURCE", help="torchvision:NAME, timm:NAME or file.py:Class")
    add("-o", "--output", type=Path, metavar="SPEC", help="default: the model's name, with .yaml")
    about = "one input's shape, such as 3,224,224; for several, NAME=SHAPE in forward's order"
    add("--input", type=_input, metavar="SHAPE", help=about, **several)
    about = "an argument of the model's constructor; may be given several times"
    add("--arg", type=_argument, metavar="NAME=VALUE", help=about, **several)
    about = "load these first, and save them: a file, torchvision:NAME or hf:OWNER/REPO"
    add("--weights", metavar="WEIGHTS", help=about)
    about = "save the model's weights beside the spec, as safetensors"
    add("--save-weights", action="store_true", help=about)
    add("--force", action="store_true", help="replace the files if they exist")


def run(arguments: argparse.Namespace) -> int:
    targets = _targets(arguments)
    from archspec.runtime.importer import import_module
    from archspec.runtime.importer.sources import load_original, open_source
    from archspec.runtime.weights import read_weights

    with open_source(arguments.source, dict(arguments.arg)) as original:
        shapes = _shapes(arguments.input) or original.shape
        if shapes is None:
            hint = "add it, channels first and without the batch, as in --input 1,28,28"
            raise ArchspecError(f"the input's shape of {original.title} is not known", hint)
        weights = read_weights(arguments.weights) if arguments.weights else None
        if weights:
            load_original(original.module, weights)
        imported = import_module(original.module, shapes, original.title, weights)
    _write(imported, *targets)
    for target in targets:
        print(target)
    _report(imported, *targets)
    return 0


def _targets(arguments: argparse.Namespace) -> list[Path]:
    """The spec's file, and the weights' if they are asked for."""
    name = re.split(r"[:/\\]", arguments.source.strip(":"))[-1].removesuffix(".py")
    spec: Path = arguments.output or Path(f"{name.lower()}.yaml")
    if spec.suffix.lower() not in SUFFIXES:
        raise ArchspecError(f"{spec} is no name for a spec", "end it in .yaml, as in -o net.yaml")
    saves = arguments.save_weights or arguments.weights
    targets = [spec, spec.with_suffix(".safetensors")] if saves else [spec]
    for target in targets:
        if target.is_dir():
            raise ArchspecError(f"{target} is a folder", "choose another file with -o")
        if target.exists() and not arguments.force:
            hint = "choose another file with -o, or add --force"
            raise ArchspecError(f"{target} already exists", hint)
    given = Path(arguments.weights or "")
    if saves and given.is_file() and targets[1].exists() and targets[1].samefile(given):
        message = f"the saved weights would replace {given}, which has the model's own keys"
        raise ArchspecError(message, "choose another file with -o")
    return targets


def _shapes(given: list[tuple[str, list[int]]]) -> dict[str, list[int]]:
    shapes = {}
    for number, (name, shape) in enumerate(given, 1):
        name = name or (f"input{number}" if len(given) > 1 else "input")
        if name in shapes:
            raise ArchspecError(f"--input {name} is given twice", "give each input its own name")
        shapes[name] = shape
    return shapes


def _write(imported: "Imported", spec: Path, weights: Path | None = None) -> None:
    from archspec.runtime.weight_sources import as_safetensors

    with replacing(spec) as scratch:  # the spec comes last, so that a failure leaves neither
        scratch.write_bytes(imported.text.encode())
        if weights:
            write_file(weights, as_safetensors(imported.weights))


def _report(imported: "Imported", spec: Path, weights: Path | None = None) -> None:
    from archspec.compiler.spec import Spec
    from archspec.data.wording import counted

    print_diagnostics(Spec(Source(str(spec), imported.text)).diagnostics)
    for note in imported.weights.notes:
        say(f"note: {note}")
    graph, lines = imported.spec.graph, imported.text.count("\n")
    error = imported.comparison.error
    say(
        f"imported {counted(len(graph.nodes), 'layer')} and {counted(graph.params, 'parameter')} "
        f"in {lines} lines; "
        f"the outputs equal the model's {f'to {error:.1g}' if error else 'exactly'}"
    )
    name = spec.as_posix()  # backslashes would be quoted in a way that cmd.exe does not read
    command = ["train", name, "--weights", weights.as_posix()] if weights else ["check", name]
    say(f"next: archspec {shlex.join(command)}" + " --data YOUR_DATA" * bool(weights))
