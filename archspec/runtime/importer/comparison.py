"""Moving the original's weights into the spec's module, and comparing the two models."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn

from archspec.compiler.graph import Graph
from archspec.errors import ArchspecError
from archspec.runtime.comparison import TOLERANCE
from archspec.runtime.importer.recording import tensors_in
from archspec.runtime.importer.steps import Program
from archspec.runtime.module import build_module

_SIGNAL_OVER_ERROR = 100
_BATCH = 3  # not the recording's, so that a batch size written into `forward` shows
_WEIGHTED = (nn.Linear, nn.modules.conv._ConvNd)


class Comparison(NamedTuple):
    error: float  # the largest difference between the two models' outputs
    signal: float  # the largest difference between the original's outputs for two inputs
    size: float  # the largest output

    @property
    def is_close(self) -> bool:
        return self.error <= TOLERANCE * max(1.0, self.size)

    @property
    def is_telling(self) -> bool:
        return self.signal > _SIGNAL_OVER_ERROR * self.error


def original_keys(program: Program, graph: Graph) -> dict[str, str]:
    """For each key of the spec's module, the original's. Folding keeps the layers' order."""
    steps = [step for step in program.steps if step.tensors]
    nodes = [node for node in graph.nodes if node.tensors]
    return {
        f"{node.key}.{name}": key
        for step, node in zip(steps, nodes, strict=True)
        for name, key in step.tensors.items()
    }


class Twins:
    """A copy of the original, which this may change, and the spec's module."""

    def __init__(self, original: nn.Module, graph: Graph, keys: dict[str, str]) -> None:
        self.original, self.keys = original, keys
        with torch.device("meta"):
            self.ours = build_module(graph).eval()
        self.inputs = [torch.randn(_BATCH, *(node.shape or ())) for node in graph.inputs]

    def tensors(self) -> dict[str, Tensor]:
        """The original's own tensors, under our keys and in our shapes."""
        stored = dict([*self.original.named_parameters(), *self.original.named_buffers()])
        tensors = {}
        for key, ours in self.ours.state_dict().items():
            if key.endswith(".num_batches_tracked"):
                mean = self.keys[key.replace(".num_batches_tracked", ".running_mean")]
                counter = mean.replace("running_mean", "num_batches_tracked")
                tensors[key] = stored.get(counter, torch.tensor(0))
            else:
                tensors[key] = stored[self.keys[key]].detach().reshape(ours.shape)
        return tensors

    def verify(self) -> Comparison:
        """Compare with the weights as they are, then calibrated; raises if the models differ."""
        given = self._compare()
        if given.size < float("inf") and not given.is_close:
            raise _differ(given)
        _calibrate(self.original, self.inputs)
        calibrated = self._compare()
        if not calibrated.is_close:
            raise _differ(calibrated)
        if not calibrated.is_telling:
            raise ArchspecError(
                "the import cannot be checked: the model gives the same output for every input",
                "look for a softmax over one value, or a layer that zeroes everything",
            )
        return calibrated

    def _compare(self) -> Comparison:
        found = self._measure()
        if not found.is_close or (found.error and not found.is_telling):
            # A deep network magnifies rounding, which all but vanishes in float64; a fault stays.
            self.original.double()
            found = self._measure(torch.float64)
            self.original.float()
        return found

    @torch.no_grad()
    def _measure(self, dtype: torch.dtype = torch.float32) -> Comparison:
        self.ours.load_state_dict(self.tensors(), assign=True)
        expected, got = (
            _outputs(model, self.inputs, dtype) for model in (self.original, self.ours)
        )
        error = (expected - got).abs().max() if expected.shape == got.shape else torch.inf
        signal = (expected[1:] - expected[0]).abs().max()
        return Comparison(float(error), float(signal), float(expected.abs().max()))


def _outputs(model: nn.Module, inputs: Sequence[Tensor], dtype: torch.dtype) -> Tensor:
    try:
        results = tensors_in(model(*(tensor.to(dtype, copy=True) for tensor in inputs)))
        return torch.cat([result.reshape(_BATCH, -1) for result in results], dim=1)
    except Exception as error:
        message = f"the model fails on a batch of {_BATCH}: {type(error).__name__}: {error}"
        raise ArchspecError(message, "forward must take batches of any size") from error


def _differ(found: Comparison) -> ArchspecError:
    return ArchspecError(
        f"the spec's outputs differ from the model's by {found.error:.2g}, so nothing was imported",
        "the model may depend on its batch size, on its weights' values or on earlier calls",
    )


@torch.no_grad()
def _calibrate(model: nn.Module, inputs: Sequence[Tensor]) -> None:
    """Make every layer count: fresh deep networks give nearly one output for all inputs.

    Scales and shifts are drawn anew, and one pass gives each convolution's output a size near 1
    and each batch norm the statistics of its input.
    """
    hooks = []
    for module in model.modules():
        for name, tensor in module.named_parameters(recurse=False):
            is_scale = tensor.numel() == max(tensor.shape, default=1) and not name.endswith("bias")
            if is_scale and not isinstance(module, _WEIGHTED):
                tensor.uniform_(0.5, 1)
            elif name.endswith("bias") or not tensor.any():
                tensor.normal_(0, 0.1)
        if isinstance(module, _WEIGHTED):
            hooks.append(module.register_forward_hook(_rescale))
        elif isinstance(getattr(module, "running_var", None), Tensor):
            hooks.append(module.register_forward_pre_hook(_take_statistics))
    _outputs(model, inputs, torch.float32)
    for hook in hooks:
        hook.remove()


def _rescale(module: Any, _: Any, output: Tensor) -> Tensor:
    spread = output.square().mean().sqrt().clamp(min=1e-6)
    for tensor in module.parameters(recurse=False):
        tensor.div_(spread)
    return output / spread


def _take_statistics(module: Any, inputs: tuple[Tensor, ...]) -> None:
    variance, mean = torch.var_mean(inputs[0].transpose(0, 1).flatten(1), dim=1)
    module.running_mean.copy_(mean)
    # A 1×1 map has only the batch to vary over, and a variance near 0 would magnify rounding.
    module.running_var.copy_(variance + 0.1 * variance.mean())
