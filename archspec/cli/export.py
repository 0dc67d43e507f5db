"""Write a spec as PyTorch or Keras source, or as ONNX. A run takes its weights along.

examples:
  archspec export resnet18 --to pytorch -o resnet18.py
  archspec export runs/lenet5-1 --to keras -o lenet5.py
  archspec export runs/lenet5-1 --to onnx -o lenet5.onnx
"""

import argparse
import os
import shlex
from pathlib import Path

from archspec.cli.options import add_spec_options, load_spec, say
from archspec.cli.run_options import open_run
from archspec.errors import ArchspecError
from archspec.runtime.export import SUFFIXES, export_files, source_of

_RUN_FILES = ("run.json", "weights.safetensors")


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("model", metavar="SPEC_OR_RUN", help="a YAML file, a bundled name or a run folder")
    add("--to", type=str.lower, choices=SUFFIXES, help="may be left out for a .onnx file")
    about = "a .py or .onnx file; without it, a spec's source goes to standard output"
    add("-o", "--output", type=Path, metavar="FILE", help=about)
    add("--force", action="store_true", help="replace files that exist")
    add_spec_options(parser)
    parser.set_defaults(usage_error=parser.error)


def run(arguments: argparse.Namespace) -> int:
    name, to, output = arguments.model, arguments.to, arguments.output
    folder = Path(name).expanduser()
    # A run that has lost a file is reported as damaged, not exported without its weights.
    is_run = folder.name in _RUN_FILES or any((folder / file).exists() for file in _RUN_FILES)
    if to is None and (output is None or output.suffix.lower() != ".onnx"):
        arguments.usage_error("choose a format: --to pytorch, --to keras or --to onnx")
    if output is None and (is_run or to == "onnx"):
        arguments.usage_error(f"name the file to write: -o model{SUFFIXES[to]}")
    if is_run and arguments.overrides:
        raise ArchspecError(
            "--set and --input cannot change a run: its weights belong to its spec",
            f"export {shlex.quote((folder / 'spec.yaml').as_posix())} for a network without them",
        )
    trained = open_run(name, "cpu") if is_run else None
    spec = trained.spec if trained else load_spec(name, arguments)
    if output is None:
        print(source_of(spec, to), end="")
        return 0
    if trained and to == "keras":
        os.environ["KERAS_BACKEND"] = "torch"  # already loaded, and the file suits every backend
    files, difference = export_files(spec, trained, output, to, arguments.force)
    print(*files, sep="\n")
    if difference is not None:
        runtime = "Keras" if to == "keras" else "ONNX Runtime"
        say(f"checked: {runtime} gives PyTorch's outputs (largest difference {difference:.1e})")
        if not trained:
            say("the weights are random; export a run folder to get trained ones")
    return 0
