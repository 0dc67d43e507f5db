"""Show a network's filters and feature maps for one image, and a classifier's Grad-CAM.
For a small matrix in a .csv or .npy file, print each layer's numbers.

examples:
  archspec features edges photo.jpg
  archspec features runs/lenet5 digit.png -o digit-features.png
  archspec features edges matrix.csv
"""

import argparse
from pathlib import Path

from archspec.cli.options import add_spec_options, load_spec, say
from archspec.cli.run_options import open_run
from archspec.errors import ArchspecError
from archspec.files import write_file
from archspec.views.pictures.picture import format_of, refuse_to_replace


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("network", metavar="RUN_OR_SPEC", help="a run folder, a YAML file or a bundled name")
    add("image", type=Path, metavar="IMAGE", help="an image, or a matrix as .csv or .npy")
    add("-o", "--output", type=Path, metavar="FILE", help="default: IMAGE-features.png here")
    about = "show only this layer; may be given several times"
    add("--layer", action="append", default=[], metavar="NAME", help=about)
    add("--weights", metavar="SOURCE", help="for a spec: as in archspec train")
    add_spec_options(parser)


def run(arguments: argparse.Namespace) -> int:
    image: Path = arguments.image.expanduser()
    if not image.is_file():
        raise ArchspecError(f"there is no file {image}", "give one image, .csv or .npy file")
    is_matrix = image.suffix.lower() in (".csv", ".npy")
    if is_matrix and arguments.output:
        raise ArchspecError("a matrix gives numbers, not a picture", "leave out -o")
    target = arguments.output or Path(f"{image.stem}-features.png")
    format_of(target, ["png"])
    refuse_to_replace(target, image)
    from archspec.training.inspection import Inspection  # loads PyTorch

    if (Path(arguments.network).expanduser() / "run.json").exists():
        if arguments.overrides or arguments.weights:
            hint = "leave out --set, --input and --weights, or give a spec"
            raise ArchspecError("a run's network and weights cannot be changed", hint)
        inspection = Inspection.of_run(open_run(arguments.network, "cpu"))
    else:
        spec = load_spec(arguments.network, arguments)
        refuse_to_replace(target, spec.path)
        inspection = Inspection.of_spec(spec, arguments.weights)
    if inspection.is_random:
        say("the weights are random; give a run folder or --weights to see trained ones")
    if is_matrix:
        print(inspection.numbers(image, arguments.layer))
    else:
        write_file(target, inspection.sheet(image, arguments.layer))
        print(target)
    return 0
