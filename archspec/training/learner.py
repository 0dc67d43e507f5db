"""A network, its optimiser and its batches, put together for the fastest step on a device."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import torch
from torch import Tensor, nn

from archspec.compiler.spec import Spec
from archspec.data import Batch, Batches, Data
from archspec.runtime.rewrites import FastForward, Forward
from archspec.training.batch_statistics import refresh_statistics
from archspec.training.freezing import frozen_layers
from archspec.training.optimizer import Optimizer, rate_factor
from archspec.training.precision import unsafe_in_bfloat16
from archspec.training.records import RunRecord
from archspec.training.report import Reporter
from archspec.training.step import CudaCapture, EagerStep, GraphedStep
from archspec.training.task import Task
from archspec.training.team import Team


@dataclass(frozen=True)
class Setup:
    """What a run works with, whether it is new or resumed. The spec has its defaults written in."""

    spec: Spec
    record: RunRecord
    data: Data
    task: Task
    module: nn.Module
    team: Team
    say: Reporter


class Learner:
    def __init__(self, setup: Setup) -> None:
        self.setup, self.recipe = setup, setup.spec.train
        recipe, team, program = self.recipe, setup.team, setup.task.program
        assert recipe.batch_size is not None
        self.batches = Batches(
            setup.data.train,
            setup.data.preprocessing,
            recipe.batch_size,
            device=team.device,
            seed=recipe.seed,
            augment=recipe.augment,
            rank=team.rank,
            world_size=team.size,
        )
        self.per_epoch = len(self.batches)
        self.steps = recipe.steps or (recipe.epochs or 1) * self.per_epoch
        self.epochs = math.ceil(self.steps / self.per_epoch)
        frozen = frozen_layers(setup.spec, program, setup.record.new_layers)
        self.optimizer = Optimizer(self._groups(frozen), recipe)
        self._network = FastForward(setup.module, program, frozen)
        self._step = self._build_step(self._network)
        is_random = any(node.kind in ("dropout", "drop_path") for node in program.nodes)
        self._seed = _seeder(team.device) if is_random else None

    def _groups(self, frozen: frozenset[str]) -> list[tuple[list[Tensor], float]]:
        """The parameters that learn, with their highest rates; the rest stop taking gradients."""
        learning = {node.key for node in self.setup.task.program.nodes} - frozen
        body: list[Tensor] = []
        head: list[Tensor] = []
        for name, parameter in self.setup.module.named_parameters():
            key = name.rpartition(".")[0]
            parameter.requires_grad_(parameter.requires_grad and key in learning)
            if parameter.requires_grad:
                (head if key in self.setup.record.new_layers else body).append(parameter)
        assert self.recipe.lr is not None
        return [(body, self.recipe.lr), (head, self.recipe.head_lr or self.recipe.lr)]

    def _build_step(self, network: FastForward) -> Callable[[Batch], Tensor]:
        team, bfloat16 = self.setup.team, self.recipe.precision == "bfloat16"
        if bfloat16 and (node := unsafe_in_bfloat16(team.device, self.setup.spec.graph)):
            self.setup.say(f"using float32: a CPU's bfloat16 cannot be trusted with {node.name}")
            bfloat16 = False
        forward: Forward = network.forward
        if team.size > 1:
            forward = nn.parallel.DistributedDataParallel(network)
        step = EagerStep(forward, self.setup.task, self.batches, self.optimizer, team, bfloat16)
        # A batch norm without momentum reads its count on the host, which no graph can record.
        averages = any(getattr(layer, "momentum", 0) is None for layer in network.modules())
        if team.device.type != "cuda" or team.size > 1 or averages:
            return step
        return GraphedStep(step, list(self.state().values()), CudaCapture(), self.setup.say)

    def state(self) -> dict[str, Tensor]:
        """Every live tensor that a step changes."""
        parts = {"model": self.setup.module.state_dict(), "optimizer": self.optimizer.state()}
        return {f"{part}.{key}": t for part, tensors in parts.items() for key, t in tensors.items()}

    def learn(self, batch: Batch, step: int) -> Tensor:
        """Take step number `step`; see EagerStep for the result."""
        if self._seed:
            # Dropout then depends on the step alone, so a resumed run draws the same.
            team = self.setup.team
            self._seed(
                (self.recipe.seed * 2_654_435_761 + 1 + step * team.size + team.rank) % 2**32
            )
        self.optimizer.set_rate(rate_factor(self.recipe.schedule, step, self.steps, self.per_epoch))
        return self._step(batch)

    def evaluation_network(self, steps: int) -> FastForward:
        """The network as it would be used if training ended now."""
        setup, recipe = self.setup, self.recipe
        if not recipe.weights:  # loaded statistics need no time to settle
            size = (recipe.batch_size or 1) // setup.team.size
            refresh_statistics(self._network, self.batches, len(setup.data.train), size, steps)
        return FastForward(setup.module, setup.task.program)


def _seeder(device: torch.device) -> Callable[[int], object]:
    """Seeds one device; `torch.manual_seed` visits every backend, too slow for each step."""
    if device.type == "cuda":
        return torch.cuda.default_generators[device.index].manual_seed
    return torch.mps.manual_seed if device.type == "mps" else torch.default_generator.manual_seed
