"""The options of commands that run a network, and opening a run folder."""

import argparse
import warnings
from typing import TYPE_CHECKING

from archspec.cli.options import say

if TYPE_CHECKING:
    from archspec.training.run import Run


def add_device_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--device", help="cpu, cuda, cuda:1 or mps; default: the best one present")


def add_run_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("run", metavar="RUN", help="a folder that `archspec train` made")
    add_device_option(parser)


def open_run(path: str, device: str | None = None) -> "Run":
    """Load a run, and say so if it did not finish."""
    from archspec.training.run import Run, UnfinishedRunWarning

    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("ignore")
        warnings.simplefilter("always", UnfinishedRunWarning)
        run = Run(path, device)
    for warning in caught:
        say(f"warning: {warning.message}")
    return run
