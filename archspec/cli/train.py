"""Train a network, and leave its weights, metrics and plots in a new run folder.

examples:
  archspec train lenet5.yaml --data mnist-5k
  archspec train resnet18 --data photos/ --weights hf:timm/resnet18.a1_in1k
  archspec train --resume runs/lenet5-1
"""

import argparse
import os
from pathlib import Path

from archspec.cli.options import (
    add_spec_options,
    load_spec,
    overrides_of,
    positive_integer,
)
from archspec.cli.run_options import add_device_option
from archspec.compiler.spec import Spec
from archspec.language.sources import find_spec

# Each is short for `--set train.KEY=VALUE`.
_SHORTHANDS = {
    "data": ("NAME_OR_PATH", "mnist-5k, mnist, fashion-mnist, cifar10, cifar100, or a path"),
    "epochs": ("N", "passes over the data"),
    "batch_size": ("N", "samples a step, over all devices"),
    "lr": ("RATE", "the highest learning rate"),
    "seed": ("N", "seeds the weights, the order, the split and dropout"),
    "weights": ("SOURCE", "start from a file, a run, hf:REPO or torchvision:NAME"),
}
_NUMBERS = {"epochs": positive_integer, "batch_size": positive_integer, "lr": float, "seed": int}


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("spec", metavar="SPEC", nargs="?", help="a file, or a bundled spec's name")
    for key, (metavar, about) in _SHORTHANDS.items():
        flag = f"--{key.replace('_', '-')}"
        parser.add_argument(flag, type=_NUMBERS.get(key, str), metavar=metavar, help=about)
    about = "hold layers still: those named (conv1,layer1), or all but the head"
    parser.add_argument("--freeze", nargs="?", const=True, metavar="NAMES", help=about)
    parser.add_argument("--out", type=Path, metavar="DIR", help="default: the next runs/NAME-N")
    parser.add_argument("--resume", type=Path, metavar="DIR", help="go on with a stopped run")
    add_device_option(parser)
    about = "train in N processes: one for each GPU, or sharing the CPU"
    parser.add_argument("--devices", type=positive_integer, default=1, metavar="N", help=about)
    parser.add_argument("--tensorboard", action="store_true", help="also write TensorBoard logs")
    add_spec_options(parser)
    parser.set_defaults(usage_error=parser.error)


def run(arguments: argparse.Namespace) -> int:
    if not arguments.spec and not arguments.resume:
        arguments.usage_error("name a SPEC, such as lenet5.yaml, or a run to --resume")
    if arguments.resume and arguments.out and arguments.out.resolve() != arguments.resume.resolve():
        arguments.usage_error("--resume goes on in the run's own folder, so leave --out out")
    rank = os.environ.get("RANK") if "WORLD_SIZE" in os.environ else None
    leads, launches = rank in (None, "0"), arguments.devices > 1 and rank is None
    spec = _spec(arguments, speaks=leads and not launches)
    if launches:
        from archspec.training.launch import launch

        return launch(arguments.devices, _words(arguments))
    from archspec.training import report, trainer
    from archspec.training.run_folder import is_unused

    if arguments.resume and arguments.spec and is_unused(arguments.resume):
        # It was stopped before it made its folder, and the command says all that it was to be.
        report.Reporter(leads)(f"{arguments.resume} has no run yet, so one starts there")
        arguments.out, arguments.resume = arguments.resume, None
    try:
        if arguments.resume:
            folder = trainer.resume(arguments.resume, spec, device=arguments.device)
        else:
            assert spec is not None
            folder = trainer.train(
                spec, None, arguments.out, arguments.device, arguments.tensorboard
            )
    except KeyboardInterrupt:
        if leads:
            raise
        return 130
    if leads:
        print(*report.summary(folder.read_metrics()), f"run: {folder.path}", sep="\n")
    return 0


def _shorthands(arguments: argparse.Namespace) -> dict[str, object]:
    given = {f"train.{key}": getattr(arguments, key) for key in (*_SHORTHANDS, "freeze")}
    return {key: value for key, value in given.items() if value is not None}


def _spec(arguments: argparse.Namespace, speaks: bool) -> Spec | None:
    """The spec with all options applied; None where `--resume` came alone."""
    if arguments.spec:
        spec = load_spec(arguments.spec, arguments) if speaks else None
        spec = spec or Spec(find_spec(arguments.spec), overrides_of(arguments))
    elif arguments.overrides or _shorthands(arguments):
        from archspec.training.run_folder import RunFolder

        folder = RunFolder(arguments.resume)
        folder.read_record()
        spec = folder.read_spec().with_overrides(overrides_of(arguments))
    else:
        return None
    return spec.with_overrides(_shorthands(arguments))


def _words(arguments: argparse.Namespace) -> list[str]:
    """The same command for each process of `--devices`."""
    settings = [
        *arguments.overrides,
        *[("train.freeze", arguments.freeze)] * bool(arguments.freeze),
    ]
    options = {key: getattr(arguments, key) for key in (*_SHORTHANDS, "out", "resume", "device")}
    return [
        "train",
        *(f"--set={name}={value}" for name, value in settings),
        *(
            f"--{key.replace('_', '-')}={value}"
            for key, value in options.items()
            if value is not None
        ),
        *["--tensorboard"] * arguments.tensorboard,
        *["--", arguments.spec] * bool(arguments.spec),
    ]
