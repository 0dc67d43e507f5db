"""ONNX, through PyTorch's exporter, and checked in ONNX Runtime."""

import logging
import os
import textwrap
import warnings
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from copy import deepcopy
from math import prod
from typing import Any

import torch
from torch import Tensor, nn

from archspec.compiler.graph import Graph, Node
from archspec.compiler.memory import BYTES_PER_VALUE
from archspec.compiler.spec import Spec
from archspec.data import available_memory
from archspec.emit.signature import Namer
from archspec.errors import ArchspecError
from archspec.layers.base import Shape
from archspec.layers.pools import Pool
from archspec.runtime.comparison import OutputsDiffer, largest_difference, sample_inputs
from archspec.runtime.flat import flat_forward
from archspec.runtime.module import build_module

# ONNX Runtime reports its use to Microsoft, unless this is set before it is imported.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")

MAX_WEIGHT_BYTES = 2_000_000_000  # a protocol buffer ends at 2 GiB
_MAPS_IN_MEMORY = 16  # a few feature maps at once, for three samples and two runtimes
_ADVICE = "export to pytorch or keras"


class _Refused(Exception):
    """The exporter or ONNX Runtime cannot handle the module."""


def checked_onnx(
    spec: Spec, trained: nn.Module | None, notes: Mapping[str, str]
) -> tuple[bytes, float]:
    """The file, with `notes` as metadata, and how far its outputs differ from the module's."""
    graph = spec.graph
    _require_room(spec)
    with torch.random.fork_rng([], device_type="cpu"):
        torch.default_generator.manual_seed(0)
        module = _exportable(build_module(graph) if trained is None else trained, graph).eval()
    shapes = [node.shape or () for node in graph.inputs]
    notes = {"name": graph.name, **notes}
    try:
        return _export(module, shapes, _opset(graph.nodes), _end_names(graph), notes)
    except (OutputsDiffer, _Refused) as fault:
        raise _blame(spec, module, fault) from None


class _GlobalMax(nn.Module):
    def forward(self, x: Tensor) -> Tensor:
        return x.amax(tuple(range(2, x.ndim)), keepdim=True)


def _exportable(module: nn.Module, graph: Graph) -> nn.Module:
    """A copy on the same tensors, without adaptive max pools, which PyTorch 2.11 cannot export."""
    module = deepcopy(module, {id(t): t for t in module.state_dict(keep_vars=True).values()})
    for node in graph.nodes:
        if node.kind == "global_maxpool":
            module.set_submodule(node.key, _GlobalMax())
    return module


def _require_room(spec: Spec) -> None:
    graph = spec.graph
    size = (graph.params + graph.statistics) * BYTES_PER_VALUE
    if size > MAX_WEIGHT_BYTES:
        message = f"one ONNX file holds 2 GB, but the weights take {size / 1e9:,.1f} GB"
        heaviest = max(graph.nodes, key=lambda node: node.params)
        raise spec.error(heaviest, "too-large", message, f"make this layer smaller, or {_ADVICE}")
    widest = max((*graph.inputs, *graph.nodes), key=lambda node: prod(node.shape or ()))
    if prod(widest.shape or ()) * BYTES_PER_VALUE * _MAPS_IN_MEMORY > available_memory():
        message = f"there is too little memory to run {widest.name} and check the ONNX file"
        raise spec.error(widest, "too-large", message, f"make the input smaller, or {_ADVICE}")


def _end_names(graph: Graph) -> list[str]:
    """For the inputs, then the outputs."""
    inputs = [node.name for node in graph.inputs]
    outputs = ["output"] if len(graph.outputs) == 1 else graph.document.outputs
    return [*inputs, *map(Namer(inputs).fresh, outputs)]


def _opset(nodes: Iterable[Node]) -> int:
    """More tools read 20. Only from 22 does a ceil pool drop a window that starts outside."""
    pools = ((n.layer, n.input_shapes[0]) for n in nodes if isinstance(n.layer, Pool))
    return 22 if any(w.output != w.steps for pool, x in pools for w in pool.windows(x)) else 20


def _name_ends(graph: Any, names: Sequence[str]) -> None:
    """The exporter would let our names clash with those of its own values."""
    inner = [value for node in graph for value in node.outputs]
    for value in [*graph.initializers.values(), *inner]:
        if value.name in names:
            value.name += ".inner"
    for value, name in zip([*graph.inputs, *graph.outputs], names, strict=False):
        value.name = name


def _export(
    module: nn.Module,
    shapes: Sequence[Shape],
    opset: int,
    names: Sequence[str] = (),
    notes: Mapping[str, str] | None = None,
) -> tuple[bytes, float]:
    batch = torch.export.Dim("batch")
    try:
        with _quiet():
            program = torch.onnx.export(
                _Holder(module).eval(),
                sample_inputs(shapes, 2),  # a batch of 1 would be taken for a fixed size
                dynamic_shapes=(tuple({0: batch} for _ in shapes),),
                opset_version=opset,
                dynamo=True,
                verbose=False,
            )
        assert program is not None
        _name_ends(program.model.graph, names)
        for node in program.model.graph.all_nodes():
            node.metadata_props.clear()  # stack traces, with this computer's paths
        program.model.metadata_props.update(notes or {})
        content = program.model_proto.SerializeToString()
        session = open_onnx(content)
        return content, largest_difference(module, shapes, lambda x: run_onnx(session, x))
    except (OutputsDiffer, MemoryError):
        raise
    except Exception as error:  # neither library has a base class for its errors
        cause = str(error.__cause__ or error).strip().partition("\n")[0]
        raise _Refused(f"it cannot be converted or run ({textwrap.shorten(cause, 120)})") from error


def open_onnx(content: bytes) -> Any:
    import onnxruntime

    onnxruntime.disable_telemetry_events()  # for Windows builds that ignore the variable
    options = onnxruntime.SessionOptions()
    options.log_severity_level = 4  # its errors are raised as well
    options.intra_op_num_threads = torch.get_num_threads()
    return onnxruntime.InferenceSession(content, options, ["CPUExecutionProvider"])


def run_onnx(session: Any, inputs: Sequence[Tensor]) -> list[Any]:
    feed = {given.name: x.numpy() for given, x in zip(session.get_inputs(), inputs, strict=True)}
    return list(session.run(None, feed))


@contextmanager
def _quiet() -> Iterator[None]:
    """The exporter's notes are about its own workings; our check speaks for the result."""
    level = logging.root.manager.disable
    logging.disable(logging.CRITICAL)
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    finally:
        logging.disable(level)


class _Holder(nn.Module):
    """At the top, a layer called code or graph would clash with the exporter's own attributes."""

    def __init__(self, module: nn.Module) -> None:
        super().__init__()
        self.model = module

    def forward(self, *inputs: Tensor) -> Any:
        return self.model(*inputs)


class _Alone(nn.Module):
    """One layer of a module, for layers with one input."""

    def __init__(self, module: nn.Module, node: Node) -> None:
        super().__init__()
        self.whole, self.node = module, node

    def forward(self, x: Tensor) -> Tensor:
        return flat_forward(self.whole, self.node.inputs, [self.node], [self.node])(x)[0]


def _blame(spec: Spec, module: nn.Module, fault: Exception) -> ArchspecError:
    """Export each layer alone, to find the line at fault."""
    distinct = {(n.place, n.input_shapes): n for n in spec.graph.nodes if len(n.inputs) == 1}
    for node in sorted(distinct.values(), key=lambda node: bool(node.tensors)):
        try:
            _export(_Alone(module, node).eval(), node.input_shapes, _opset([node]))
        except (OutputsDiffer, _Refused) as own:
            message = f"this {node.kind} does not survive export to ONNX: {own}"
            return spec.error(node, "cannot-export", message, f"change its options, or {_ADVICE}")
    return ArchspecError(f"the ONNX file was not written, because {fault}", _ADVICE)
