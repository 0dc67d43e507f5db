"""Draw a network so that it fits a slide. With no spec, draws each spec in this folder.

examples:
  archspec draw lenet5.yaml
  archspec draw lenet5.yaml --style volumes -o lenet5.png
  archspec draw resnet18 --shade macs --theme dark -o resnet18.html
"""

import argparse
import re
from pathlib import Path

from archspec.cli.options import add_spec_options, load_spec, positive_integer, say
from archspec.compiler.spec import Spec
from archspec.errors import ArchspecError
from archspec.language.diagnostics import Problem
from archspec.language.sources import SUFFIXES, read_source
from archspec.views.pictures.options import CHOICES, Options
from archspec.views.pictures.picture import FORMATS, Picture, format_of

_ABOUT = {
    "style": "boxes and arrows, or feature maps as solids",
    "direction": "of the flow; auto takes the one that gives the largest text",
    "theme": "dark text on white, or the reverse",
    "shade": "what the colours show",
}


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("spec", nargs="?", metavar="SPEC", help="a YAML file, a run folder or a bundled name")
    about = f"ends in {', '.join(FORMATS)}; default: SPEC.svg in this folder"
    add("-o", "--output", type=Path, metavar="FILE", help=about)
    about = "open N levels of blocks, as check does; default: fold until it fits"
    add("--depth", type=positive_integer, metavar="N", help=about)
    for key, choices in CHOICES.items():
        add(f"--{key}", type=str.lower, choices=choices, default=choices[0], help=_ABOUT[key])
    add_spec_options(parser)


def run(arguments: argparse.Namespace) -> int:
    options = Options(depth=arguments.depth, **{key: getattr(arguments, key) for key in CHOICES})
    if arguments.output:
        format_of(arguments.output)
    if arguments.spec is not None:
        return _draw(arguments.spec, arguments, options)
    files = [file for file in sorted(Path().iterdir()) if file.suffix.lower() in SUFFIXES]
    files = [file for file in files if _looks_like_spec(file)]
    if not files:
        hint = "archspec draw lenet5 draws a bundled one, and archspec list shows them all"
        raise ArchspecError("there is no spec in this folder", hint)
    if arguments.output and files[1:]:
        message = f"-o names one file, but this folder has {len(files)} specs"
        raise ArchspecError(message, f"name one: archspec draw {files[0]} -o {arguments.output}")
    failed = 0
    stems = [file.stem for file in files]
    for file in files:
        try:
            stem = file.name if stems.count(file.stem) > 1 else None
            failed |= _draw(str(file), arguments, options, stem)
        except ArchspecError as error:
            say(f"error: {file}: {error}")
            failed = 1
    return failed


def _looks_like_spec(file: Path) -> bool:
    """Folders hold other tools' YAML too. A spec with errors still counts."""
    try:
        text = read_source(file).text
    except (ArchspecError, Problem):
        text = ""
    if not (found := bool(re.search(r"\blayers['\"]?\s*[:：]", text))):
        say(f"skipping {file}, which has no layers")
    return found


def _draw(
    name: str, arguments: argparse.Namespace, options: Options, stem: str | None = None
) -> int:
    spec = load_spec(name, arguments, lenient=True)
    if not spec.has_graph:
        return 1
    picture = Picture(spec, options)
    suffix = "-volumes" * (options.style == "volumes")
    target = arguments.output or Path(f"{stem or picture_stem(name, spec)}{suffix}.svg")
    picture.save(target)
    print(target)
    if not picture.fits_slide:
        size = f"{picture.scene.width:.0f}×{picture.scene.height:.0f}"
        say(f"the picture is {size} pixels; without --depth it is folded to fit a slide")
    if spec.errors:
        say(f"{name} has errors; the picture goes as far as the shapes are known")
    return int(bool(spec.errors))


def picture_stem(name: str, spec: Spec) -> str:
    """The name of the spec's file, or of its run folder."""
    assert spec.path is not None
    is_run = spec.path.parent == Path(name).expanduser()
    return spec.path.resolve().parent.name if is_run else spec.path.stem
