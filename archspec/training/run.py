"""A run folder, loaded for use."""

import warnings
from collections.abc import Iterator
from copy import deepcopy
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from archspec.data import Split, load_data, load_evaluation, load_inputs, resolve_source
from archspec.data.sources import stored_name
from archspec.errors import ArchspecError
from archspec.runtime.module import build_module
from archspec.runtime.rewrites import FastForward, Program
from archspec.training.devices import choose_device, place
from archspec.training.evaluation import digest_of, evaluate, require_finite, run_over
from archspec.training.kernel_faults import around_faulty_kernels
from archspec.training.matching import infer_task
from archspec.training.memory import explaining_memory
from archspec.training.prediction import Prediction, gives_images, interpret
from archspec.training.records import Scores
from archspec.training.report import summary
from archspec.training.run_folder import RECORD, SPEC, WEIGHTS, RunFolder, require_in_place
from archspec.training.target_scale import with_scale
from archspec.training.team import Team


class UnfinishedRunWarning(UserWarning):
    """The weights are those of a run that stopped early."""


class Run:
    """A trained network, with its `spec`, `classes`, `preprocessing` and `metrics`."""

    def __init__(self, path: str | Path, device: str | None = None, progress: bool = True) -> None:
        self.path, self._progress = Path(path).expanduser(), progress
        folder = self._folder = RunFolder(self.path)
        self._record = folder.read_record()
        self.spec, self._metrics = folder.read_spec(), folder.read_metrics()
        self.preprocessing = self._record.preprocessing
        self.classes = list(self.preprocessing.classes)
        self._weights = folder.read_weights()
        self._check_parts_agree()
        self._team = Team(choose_device(device))
        task = infer_task(self.spec, self.preprocessing)
        self.task = with_scale(task, self._record, self._team.device, folded=True)
        if self._metrics.status != "finished":
            message = f"{self.path} is {self}; these are the weights that it last saved"
            warnings.warn(message, UnfinishedRunWarning, stacklevel=3)

    def _check_parts_agree(self) -> None:
        graph = self.spec.graph
        if [node.shape for node in graph.inputs] != [self.preprocessing.input_shape]:
            raise self._folder.damaged(RECORD, f"and {SPEC} disagree on the input")
        wanted = {f"{n.key}.{t.name}": t.shape for n in graph.nodes for t in n.tensors}
        stored = {k: tuple(t.shape) for k, t in self._weights.items() if t.dtype == torch.float32}
        for key in sorted(wanted.keys() | stored.keys()):
            if wanted.get(key) != stored.get(key):
                raise self._folder.damaged(WEIGHTS, f"and {SPEC} disagree on {key}")

    @property
    def metrics(self) -> dict[str, Any]:
        """The content of metrics.json."""
        return self._metrics.model_dump(mode="json")

    @property
    def test_accuracy(self) -> float | None:
        return self._metrics.test_accuracy

    @property
    def gives_images(self) -> bool:
        return gives_images(self.task, self.preprocessing)

    @cached_property
    def module(self) -> nn.Module:
        """The plain PyTorch module with the run's weights: on the CPU, in evaluation mode."""
        with torch.random.fork_rng([], device_type="cpu"):
            module = build_module(self.spec.graph)
        module.load_state_dict(self._weights, strict=False)  # batch counts may be absent
        return module.eval()

    @cached_property
    def _network(self) -> FastForward:
        return self._rewritten(self.task.program)

    def _rewritten(self, program: Program) -> FastForward:
        """On a copy, so that `module` keeps its device and its memory layout."""
        module = around_faulty_kernels(deepcopy(self.module), self.spec.graph)
        return FastForward(place(module, self._team.device), program)

    def evaluate(self, data: Any = None) -> Scores:
        """Scores on the test data, else the validation data, of the run's own data or of `data`."""
        with explaining_memory(self._team.device):
            split = self._split_of(data)
            scores = evaluate(
                self._network, self.task, split, self.preprocessing, self._team, self._progress
            )
        return require_finite(scores)

    @property
    def data_source(self) -> str | None:
        """The name or the absolute path of the run's own data; None for data from Python."""
        return self.spec.train.data and resolve_source(self.spec.train.data, self.path)

    def _split_of(self, data: Any) -> Split:
        if data is None:
            return self._own_split()
        if not isinstance(data, str | Path):
            return load_evaluation(data, self.preprocessing, None, self._progress)
        if (source := stored_name(data)) == self.data_source:
            return self._own_split()
        split = load_evaluation(source, self.preprocessing, None, self._progress)
        results = self._metrics.results.values()
        if split.role in ("all", "train") and len(split) == sum(r.samples for r in results):
            # A moved or copied data set is still the run's own, and most of it was trained on.
            again = load_data(source, self._record.data_settings, self._progress)
            if again.fingerprint == self._record.data_fingerprint:
                return again.validation or again.train
        return split

    def _own_split(self) -> Split:
        hint = "give data to evaluate on: --data PATH, or run.evaluate(data)"
        if not (own := self.data_source):
            raise ArchspecError(f"{self.path} was trained on data from Python", hint)
        require_in_place(own, self.path)
        hold_out = (self._record.data_settings.validation, self._record.data_settings.seed)
        split = load_evaluation(own, self.preprocessing, hold_out, self._progress)
        if split.role != "validation" or self._record.validation_digest in (None, digest_of(split)):
            return split
        # Held out again from changed data, the part would have samples that the run trained on.
        split = load_evaluation(own, self.preprocessing, None, self._progress)
        if split.role != "validation":
            message = f"{own} has changed since training, so the held-out part is no longer known"
            raise ArchspecError(message, "give --data that the run has not seen")
        return split

    def predict(self, inputs: Any, top: int = 1) -> list[Prediction]:
        """One prediction for each sample in `inputs`: files, folders, PIL images or arrays."""
        return list(self.iter_predictions(inputs, top))

    def iter_predictions(self, inputs: Any, top: int = 1) -> Iterator[Prediction]:
        """As `predict`, without holding every mask or image in memory at once."""
        split = load_inputs(inputs, self.preprocessing, self._progress)
        for indices, outputs in self._outputs(split, self._network):
            yield from interpret(self.task, self.preprocessing, split, indices, outputs, top)

    def features(self, inputs: Any, layer: str) -> tuple[list[str], np.ndarray[Any, Any]]:
        """The samples' names, and for each a flat row of what a layer or block gives."""
        graph = self.spec.graph
        network = self._rewritten(Program.of(graph, graph.output_of(layer)))
        split = load_inputs(inputs, self.preprocessing, self._progress)
        rows = [outputs.flatten(1).cpu() for _, outputs in self._outputs(split, network)]
        return [split.name(index) for index in range(len(split))], torch.cat(rows).numpy()

    def _outputs(self, split: Split, network: FastForward) -> Iterator[tuple[list[int], Tensor]]:
        with explaining_memory(self._team.device):
            for indices, outputs, _ in run_over(
                network, split, self.preprocessing, self._team, self._progress
            ):
                yield indices.tolist(), outputs

    def __reduce__(self) -> tuple[Any, ...]:
        """Generated functions do not pickle, and the folder holds all that a run is."""
        return type(self), (self.path.resolve(), str(self._team.device), self._progress)

    def __str__(self) -> str:
        return "\n".join(summary(self._metrics))

    def __repr__(self) -> str:
        return f"<Run {self.path}: {self.spec.graph.name}, {self._metrics.status}>"
