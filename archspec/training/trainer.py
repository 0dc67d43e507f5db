"""Training from start to end: a new run, or one that goes on."""

import shlex
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import torch

from archspec.compiler.spec import Spec
from archspec.data.wording import counted
from archspec.errors import ArchspecError
from archspec.extras import require_extra
from archspec.runtime.rewrites import FastForward
from archspec.training import plots
from archspec.training.evaluation import evaluate, require_finite
from archspec.training.learner import Learner, Setup
from archspec.training.loop import Loop
from archspec.training.memory import explaining_memory
from archspec.training.preparing import prepare_new, prepare_resumed
from archspec.training.recipe import describe_recipe
from archspec.training.records import Metrics
from archspec.training.report import Reporter
from archspec.training.run_folder import RunFolder, creating, require_unused
from archspec.training.target_scale import with_scale
from archspec.training.team import Team, join_team


def train(
    spec: Spec,
    data: Any = None,
    out: Path | None = None,
    device: str | None = None,
    tensorboard: bool = False,
    quiet: bool = False,
) -> RunFolder:
    """Train a new run. Ctrl-C leaves a checkpoint, then raises KeyboardInterrupt."""
    with _working(device, quiet) as (team, say):
        with team.leader_first():
            if tensorboard:
                require_extra("tensorboard", "writing TensorBoard logs")
            if out and team.leads:
                require_unused(out)
            setup = prepare_new(spec, data, team, say, tensorboard)
            _require_apart(setup.data.source, out or Path("runs"))
        loop = Loop(Learner(setup))
        folder = RunFolder(Path())
        with team.leader_first():
            if team.leads:
                folder = _create(loop, out)
        folder.path = team.gather(folder.path)[0]
        try:
            _carry_out(loop, folder)
        except ArchspecError:
            if not loop.metrics.steps and team.leads:
                folder.remove()  # it has learned nothing, and the next try may want its name
            raise
    return folder


def resume(
    path: Path,
    asked: Spec | None = None,
    data: Any = None,
    device: str | None = None,
    quiet: bool = False,
) -> RunFolder:
    """Go on from a run's checkpoint, to the weights that it would have had without the break."""
    folder = RunFolder(path)
    with _working(device, quiet) as (team, say):
        with team.leader_first():
            if folder.read_record().tensorboard:
                require_extra("tensorboard", "writing TensorBoard logs")
            status = folder.read_metrics().status
            if status == "diverged":
                hint = "start a new run with a lower --lr"
                raise ArchspecError(f"{path} ended with a NaN loss, and would do so again", hint)
            if status == "finished":
                say(f"{path} has finished already; --weights {path} starts a new run from it")
                return folder
            setup = prepare_resumed(folder, asked, data, team, say)
        loop = Loop(Learner(setup))
        loop.restore(folder)
        say(f"going on after {counted(loop.metrics.steps, 'step')}")
        _carry_out(loop, folder)
    return folder


@contextmanager
def _working(device: str | None, quiet: bool) -> Iterator[tuple[Team, Reporter]]:
    """Sets PyTorch's global state for training, and puts the caller's back afterwards."""
    with join_team(device) as team, explaining_memory(team.device):
        gpus = [team.device] if team.device.type == "cuda" else []
        benchmark, torch.backends.cudnn.benchmark = torch.backends.cudnn.benchmark, True
        try:
            with torch.random.fork_rng(gpus, device_type="cuda"), torch.enable_grad():
                yield team, Reporter(team.leads and not quiet)
        finally:
            torch.backends.cudnn.benchmark = benchmark


def _require_apart(source: str | None, out: Path) -> None:
    if (
        source
        and Path(source).is_absolute()
        and out.resolve().is_relative_to(Path(source).resolve())
    ):
        message = f"the run would be written inside its own data, {source}"
        raise ArchspecError(message, "name a folder outside it with --out")


def _create(loop: Loop, out: Path | None) -> RunFolder:
    setup, spec = loop.setup, loop.setup.spec
    is_named = spec.path and spec.path.stem != "spec"
    with creating(out, spec.path.stem if spec.path and is_named else spec.graph.name) as folder:
        folder.write_description(spec, setup.record)
        loop.save(folder)
        batches, data = loop.learner.batches, setup.data.preprocessing
        plots.draw_sample_batch(folder, spec.graph.name, setup.task, data, batches)
    return folder


def _carry_out(loop: Loop, folder: RunFolder) -> None:
    setup, learner = loop.setup, loop.learner
    learning = sum(parameter.numel() for parameter in learner.optimizer.parameters)
    setup.say(f"{setup.task.kind}: {counted(learning, 'parameter')} to learn, into {folder.path}")
    setup.say(f"  {describe_recipe(setup.spec, learner.per_epoch)}")
    try:
        with explaining_memory(setup.team.device, setup.spec.train.batch_size):
            loop.run(folder)
        learner.batches.close()
        _finish(setup, loop.metrics, folder)
    except KeyboardInterrupt:
        setup.say(f"to go on: archspec train --resume {shlex.quote(folder.path.as_posix())}")
        raise
    finally:
        learner.batches.close()


def _finish(setup: Setup, metrics: Metrics, folder: RunFolder) -> None:
    """Score the weights as they were saved. Only now is the test data looked at."""
    team, data, module, name = setup.team, setup.data, setup.module, setup.spec.graph.name
    if team.leads:
        module.load_state_dict(folder.read_weights())
    team.copy_from_leader(iter(module.state_dict().values()))
    task = with_scale(setup.task, setup.record, team.device, folded=True)
    network = FastForward(module, task.program)
    splits = [split for split in (data.train, data.validation, data.test) if split is not None]
    for split in splits:
        scores = evaluate(network, task, split, data.preprocessing, team, setup.say.speaks)
        metrics.results[split.role] = require_finite(scores)
        if task.has_classes:
            setattr(metrics, f"{split.role}_accuracy", scores.accuracy)
    metrics.status = "finished"
    if team.leads:
        plots.draw_confusion(folder, name, scores)
        plots.draw_mistakes(folder, name, network, task, data.preprocessing, splits[-1], scores)
        folder.write_metrics(metrics)
        folder.drop_checkpoint()
    team.gather(None)  # the run is whole before any member goes on to read it
