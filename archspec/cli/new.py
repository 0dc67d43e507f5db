"""Copy a bundled spec into this folder, to edit. Any other name starts a copy of lenet5.

examples:
  archspec new resnet18
  archspec new resnet18 -o mine.yaml
"""

import argparse
import shlex
from pathlib import Path

from archspec.cli.options import say
from archspec.errors import ArchspecError
from archspec.files import write_file
from archspec.language.sources import SUFFIXES, bundled_specs
from archspec.layers.spelling import suggest


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("name", metavar="NAME", help="a name from `archspec list`, or a new one")
    parser.add_argument("-o", "--output", type=Path, metavar="FILE", help="default: NAME.yaml")
    parser.add_argument("--force", action="store_true", help="replace the file if it exists")


def run(arguments: argparse.Namespace) -> int:
    specs, given = bundled_specs(), Path(arguments.name)
    named = given if given.suffix.lower() in SUFFIXES else Path(f"{given}.yaml")
    start = named.stem if named.stem in specs else "lenet5"
    # A slip of the keys seldom hits the first letter, and mynet is no misspelt unet.
    meant = suggest(named.stem, [name for name in specs if name[0] == named.stem[:1].lower()])
    if start != named.stem and (meant or arguments.output):
        copy = f"archspec new lenet5 -o {shlex.quote(str(arguments.output or named))}"
        hint = f"did you mean {meant}? " * bool(meant) + f"{copy} starts a spec of your own"
        raise ArchspecError(f"there is no bundled spec {arguments.name}", hint)
    target: Path = arguments.output or named
    if target.exists() and not arguments.force:
        raise ArchspecError(
            f"{target} already exists", "choose another file with -o, or add --force"
        )
    write_file(target, specs[start].read_bytes())
    print(target)
    say(f"a copy of {start}; next: archspec check {shlex.quote(str(target))}")
    return 0
