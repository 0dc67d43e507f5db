"""Times archspec beside its peers, and prints Markdown tables of ratios.

Example: python -m benchmarks --data DATA lenet check
"""

import argparse
import sys
import tempfile
from pathlib import Path

from benchmarks import static, sweep, training
from benchmarks.bench import Bench

PARTS = {
    "lenet": training.lenet,
    "accuracy": training.accuracy,
    "larger": training.larger,
    "photos": training.photos,
    "predict": training.predict,
    "scaling": training.scaling,
    "check": static.check,
    "draw": static.draw,
    "commands": sweep.commands,
    "api": sweep.api,
}


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("parts", nargs="*", help=f"of {', '.join(PARTS)}; all if none is given")
    parser.add_argument(
        "--data", type=Path, required=True, help="a folder that holds mnist/ and ants-bees/"
    )
    parser.add_argument(
        "--keras-python", default=sys.executable, help="a Python with Keras, TensorFlow and JAX"
    )
    parser.add_argument("--device", default="cpu", choices=("cpu", "cuda"))
    options = parser.parse_args()
    if unknown := set(options.parts) - set(PARTS):
        parser.error(f"there is no part {', '.join(sorted(unknown))}")
    for folder in ("mnist", "ants-bees"):
        if not (options.data / folder).is_dir():
            parser.error(f"{options.data} has no folder {folder}")
    with tempfile.TemporaryDirectory() as scratch:
        bench = Bench(options.data.resolve(), Path(scratch), options.device, options.keras_python)
        print(bench.python("machine.py", options.device).result, flush=True)
        for name in options.parts or PARTS:
            PARTS[name](bench)


main()
