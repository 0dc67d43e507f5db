"""Label files and folders with a finished run, or write what one of its layers gives for them.

examples:
  archspec predict runs/lenet5-1 digit.png
  archspec predict runs/resnet18-1 photos/ --top 3 --format csv
  archspec predict runs/unet-1 scans/ -o masks/
  archspec predict runs/resnet18-1 photos/ --layer layer4 -o features.npz
"""

import argparse
from pathlib import Path

from archspec.cli.options import positive_integer, say
from archspec.cli.run_options import add_run_options, open_run
from archspec.errors import ArchspecError
from archspec.files import write_file

_IMAGE_FOLDER = Path("predictions")
_LIST_SUFFIXES = (".csv", ".json", ".txt")


def configure(parser: argparse.ArgumentParser) -> None:
    add_run_options(parser)
    about = "images, folders of them, or a .csv, .npz or .npy file"
    parser.add_argument("files", metavar="FILE", nargs="+", help=about)
    about = "default: text, or as the output file's name ends"
    parser.add_argument("--format", choices=("text", "json", "csv"), help=about)
    about = "show the K likeliest classes"
    parser.add_argument(
        "--top", "--top-k", type=positive_integer, default=1, metavar="K", help=about
    )
    parser.add_argument("--layer", metavar="NAME", help="write this layer's output to -o FILE.npz")
    about = f"a file for the results; for masks and images, a folder (default: {_IMAGE_FOLDER})"
    parser.add_argument("-o", "--output", type=Path, metavar="PATH", help=about)
    parser.set_defaults(usage_error=parser.error)


def run(arguments: argparse.Namespace) -> int:
    output: Path | None = arguments.output
    if arguments.layer and (output is None or output.suffix.lower() != ".npz"):
        arguments.usage_error("--layer needs a file to write: -o features.npz")
    from archspec.training import prediction_files as files

    trained = open_run(arguments.run, arguments.device)
    if output:
        _refuse_to_replace_data(output, trained.data_source)
    if output and arguments.layer:
        _refuse_to_replace(output, arguments)
        names, features = trained.features(arguments.files, arguments.layer)
        files.write_features(output, names, features)
        say(f"features: {len(features):,} × {features.shape[1]:,}")
        print(output)
        return 0
    place = _IMAGE_FOLDER
    if trained.gives_images and not (output and output.suffix.lower() in _LIST_SUFFIXES):
        place, output = output or place, None
        if files.is_picture(place):
            _check_single_picture(place, arguments.files)
    elif output:
        _refuse_to_replace(output, arguments)
    predictions = trained.iter_predictions(arguments.files, arguments.top)
    rows = list(files.rows(predictions, trained.preprocessing.target_names, place))
    form = arguments.format or (output.suffix.lower().lstrip(".") if output else "text")
    text = {"json": files.as_json, "csv": files.as_csv}.get(form, files.as_text)(rows)
    if output:
        write_file(output, text + "\n")
    print(output or text)
    return 0


def _check_single_picture(output: Path, inputs: list[str]) -> None:
    from archspec.data.images import is_image_name

    if len(inputs) > 1 or not is_image_name(inputs[0]):
        raise ArchspecError(f"{output} can hold only one result", "give -o a folder")
    if output.resolve() == Path(inputs[0]).resolve():
        raise ArchspecError(f"the result would overwrite {output}", "give -o another name")


def _refuse_to_replace_data(output: Path, data: str | None) -> None:
    is_path = data and Path(data).is_absolute()
    if (
        data
        and is_path
        and output.is_file()
        and output.resolve().is_relative_to(Path(data).resolve())
    ):
        message = f"the results would overwrite {output}, which belongs to the run's data"
        raise ArchspecError(message, "give -o another name")


def _refuse_to_replace(output: Path, arguments: argparse.Namespace) -> None:
    from archspec.training.run_folder import is_part_of_run

    if not output.exists():
        return
    is_input = any(Path(file).exists() and output.samefile(file) for file in arguments.files)
    is_result = output.suffix.lower() in (*_LIST_SUFFIXES, ".npz") or not output.is_file()
    if is_input or is_part_of_run(output) or not is_result:
        raise ArchspecError(f"the results would overwrite {output}", "give -o another name")
