"""`archspec.train`: keywords become overrides, and the result is the loaded run."""

import os
from pathlib import Path
from typing import Any

from archspec.compiler.spec import Spec
from archspec.errors import ArchspecError
from archspec.training import trainer
from archspec.training.report import Reporter
from archspec.training.run import Run
from archspec.training.run_folder import RunFolder


def train_from_python(
    spec: Spec | None,
    data: Any,
    out: str | Path | None,
    resume: str | Path | None,
    device: str | None,
    tensorboard: bool,
    quiet: bool,
    settings: dict[str, Any],
) -> Run:
    if isinstance(data, str | os.PathLike):
        settings["data"], data = data, None
    overrides = {
        f"train.{key}": os.path.abspath(value) if isinstance(value, os.PathLike) else value  # noqa: PTH100
        for key, value in settings.items()
    }
    if resume and not spec and overrides:
        spec = RunFolder(Path(resume).expanduser()).read_spec()
    if not isinstance(spec, Spec) and (spec is not None or not resume):
        hint = 'archspec.train(archspec.load("lenet5"), data="mnist-5k")'
        raise ArchspecError("train needs a loaded network, a spec's path, or a run to resume", hint)
    spec = spec and spec.with_overrides(overrides)
    if resume:
        folder = trainer.resume(Path(resume).expanduser(), spec, data, device, quiet)
    else:
        assert spec is not None
        place = Path(out).expanduser() if out else None
        folder = trainer.train(spec, data, place, device, tensorboard, quiet)
    run = Run(folder.path.absolute(), device, progress=not quiet)
    say = Reporter(not quiet and os.environ.get("RANK", "0") == "0")
    for line in str(run).splitlines():
        say(line)
    return run
