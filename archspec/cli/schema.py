"""Print the JSON Schema of specs, so that an editor can complete and validate them.

example:
  archspec schema -o archspec.schema.json

Then start a spec with this line:
  # yaml-language-server: $schema=archspec.schema.json
"""

import argparse
import json
from pathlib import Path

from archspec.errors import ArchspecError
from archspec.files import write_file
from archspec.language.schema import spec_schema


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("-o", "--output", type=Path, metavar="FILE.json", help="write to a file")


def run(arguments: argparse.Namespace) -> int:
    text = json.dumps(spec_schema(), indent=1)
    if arguments.output is None:
        print(text)
    elif arguments.output.suffix.lower() == ".json":
        write_file(arguments.output, text + "\n")
    else:
        raise ArchspecError(f"{arguments.output} is no .json file", "try -o archspec.schema.json")
    return 0
