"""Following one image or matrix through a run's or a spec's network."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from math import prod
from pathlib import Path
from typing import Self

import torch
from PIL import Image
from torch import nn

from archspec.compiler.graph import Graph, Node
from archspec.compiler.spec import Spec
from archspec.data import Batches, Preprocessing, available_memory, load_inputs, plain_preprocessing
from archspec.errors import ArchspecError
from archspec.language.diagnostics import SpecError
from archspec.layers.base import format_shape
from archspec.layers.conv import Conv
from archspec.runtime import feature_sheet as sheets
from archspec.runtime.feature_maps import grad_cam, layer_outputs
from archspec.runtime.module import build_module
from archspec.runtime.weight_sources import read_weights
from archspec.runtime.weights import load_weights
from archspec.runtime.worked_example import read_matrix, tensor_text
from archspec.training.run import Run
from archspec.views.pictures.boxes import boxes_of
from archspec.views.pictures.captions import shape_label

_FINALS = ("softmax", "log_softmax", "sigmoid")


def _build(graph: Graph) -> nn.Module:
    """With the same random weights each time."""
    if len(graph.inputs) > 1:
        message = f"features follows one input, but {graph.name} has {len(graph.inputs)}"
        raise ArchspecError(message, "copy one branch into a spec of its own")
    if (
        4 * (graph.params + sum(prod(node.shape or ()) for node in graph.nodes))
        > available_memory()
    ):
        raise ArchspecError(f"{graph.name} does not fit in memory", "use a smaller network")
    with torch.random.fork_rng([], device_type="cpu"):
        torch.default_generator.manual_seed(0)
        return build_module(graph).eval()


def _trunk(graph: Graph) -> set[Node]:
    """The layers that no branch leads past, such as the ends of residual blocks."""
    places = {node: index for index, node in enumerate((*graph.inputs, *graph.nodes))}
    trunk, reach = set(), 0
    for node, index in places.items():
        if reach <= index:
            trunk.add(node)
        reach = max([reach, *(places[reader] for reader in graph.consumers[node])])
    return trunk


@dataclass(frozen=True)
class Inspection:
    spec: Spec
    module: nn.Module
    preprocessing: Preprocessing
    is_random: bool = False
    is_classifier: bool = False

    @classmethod
    def of_run(cls, run: Run) -> Self:
        return cls(
            run.spec, run.module, run.preprocessing, False, run.task.kind == "classification"
        )

    @classmethod
    def of_spec(cls, spec: Spec, source: str | None) -> Self:
        graph = spec.graph
        module, shape, fit = _build(graph), graph.inputs[0].shape or (), spec.train.fit
        if source is None:
            learns = [n for n in graph.nodes if n.layer and n.layer.family in ("conv", "fc")]
            is_random = not all(getattr(node.layer, "weights", None) for node in learns)
            return cls(spec, module, plain_preprocessing(shape, fit), is_random)
        if (Path(source).expanduser() / "run.json").exists():
            hint = f"archspec features {source} IMAGE prepares the image as training did"
            raise ArchspecError(f"{source} is a run folder", hint)
        weights = read_weights(source)
        load_weights(module, spec, weights)
        normalize = (weights.mean, weights.std) if weights.mean and weights.std else False
        resizing = (weights.crop_fraction, weights.interpolation)
        scores = graph.outputs[0].shape or ()
        is_classifier = prod(scores) == scores[0] > 1
        preprocessing = plain_preprocessing(shape, fit, normalize, *resizing)
        if len(weights.classes) == scores[0]:
            preprocessing = preprocessing.model_copy(update={"classes": weights.classes})
        return cls(spec, module, preprocessing, False, is_classifier)

    def numbers(self, path: Path, names: Sequence[str]) -> str:
        """Each layer's output for a matrix that is neither scaled nor resized."""
        values, graph, module = read_matrix(path), self.spec.graph, self.module
        shape = graph.inputs[0].shape or ()
        if values.squeeze().shape == tuple(size for size in shape if size > 1):
            values = values.reshape(shape)
        else:  # the network is built again for the matrix's size
            values = values.squeeze((0, 1)) if len(shape) <= 2 and values.ndim > 1 else values
            values = values[None] if values.ndim == len(shape) - 1 else values
            sizes = (
                f"{path} is {format_shape(values.shape)}, but the input is {format_shape(shape)}"
            )
            misfit = ArchspecError(sizes, "give a matrix of that shape, or change `input`")
            key = "input" if graph.document.tree.get("input") else f"inputs.{graph.inputs[0].name}"
            if values.ndim != len(shape) or len(values) != shape[0]:
                raise misfit
            try:
                graph = self.spec.with_overrides({key: list(values.shape)}).graph
            except SpecError:
                raise misfit from None
            if [n.tensors for n in graph.nodes] != [n.tensors for n in self.spec.graph.nodes]:
                raise misfit
            module = _build(graph)
            module.load_state_dict(self.module.state_dict())
        nodes = [*map(graph.output_of, names)] or graph.nodes
        outputs = layer_outputs(module, graph, nodes, values.float())
        return "\n\n".join(
            f"{node.name}: {shape_label(node.shape)}\n{tensor_text(output)}"
            for node, output in zip((*graph.inputs, *nodes), (values, *outputs), strict=True)
        )

    def _stages(self, most: int) -> list[Node]:
        """Layers after their norm and activation; of a deep network, an even choice."""
        graph = self.spec.graph
        nodes = [box.leaves[-1] for box in boxes_of(graph, graph.nodes)]
        if len(nodes) > most:
            nodes = [node for node in nodes if prod((node.shape or ())[1:]) > 1] or nodes
            trunk = _trunk(graph)
            main = [node for node in nodes if node in trunk]
            nodes = main if len(main) >= most else nodes
        picks = (round(step * (len(nodes) - 1) / (most - 1)) for step in range(most))
        return nodes if len(nodes) <= most else [nodes[pick] for pick in picks]

    def sheet(self, path: Path, names: Sequence[str]) -> bytes:
        """A PNG of the image, the first layer's filters, and feature maps from shallow to deep."""
        graph = self.spec.graph
        if not self.preprocessing.is_image:
            message = f"the input of {graph.name} is {shape_label(graph.inputs[0].shape)}, no image"
            raise ArchspecError(message, "give its numbers in a .csv or .npy file")
        nodes = [*map(graph.output_of, names)] or self._stages(sheets.MOST_ROWS - 2)
        split = load_inputs(path, self.preprocessing, False)
        batch, _ = Batches(split, self.preprocessing, 1, device=torch.device("cpu")).take([0])
        photo = Image.fromarray(self.preprocessing.to_pixels(batch)[0].squeeze(-1).numpy())
        first = sheets.Band("input", shape_label(graph.inputs[0].shape), [photo], 1)
        subtitle = path.name + " · random weights" * self.is_random
        if self.is_classifier:
            first, verdict = self._with_attention(first, batch[0])
            subtitle += f" · {verdict}"
        bands = [first]
        for node in [node for node in graph.nodes if isinstance(node.layer, Conv)][:1]:
            weight = self.module.get_parameter(f"{node.key}.weight").detach()
            bands.append(sheets.filter_band(node.name, weight))
        outputs = layer_outputs(self.module, graph, nodes, batch[0])
        for node, output in zip(nodes, outputs, strict=True):
            values = output.flatten() if output.numel() == len(output) else output
            bands.append(sheets.map_band(node.name, shape_label(node.shape), values))
        return sheets.feature_sheet(graph.name, subtitle, bands)

    def _with_attention(self, band: sheets.Band, sample: torch.Tensor) -> tuple[sheets.Band, str]:
        """The input's row with Grad-CAM for the likeliest class, and that class in words."""
        graph = self.spec.graph
        score = logits_of(graph)
        logits = layer_outputs(self.module, graph, [score], sample)[0].flatten()
        chosen = int(logits.argmax()) if len(logits) > 1 else int(logits[0] > 0)
        classes = self.preprocessing.classes
        verdict = f"predicted class: {classes[chosen] if classes else chosen}"
        found = grad_cam(self.module, graph, score, sample, chosen)
        if found is None:
            return band, verdict
        tiles = [*band.tiles, sheets.overlay(band.tiles[0], found.heat)]
        return sheets.Band("input and Grad-CAM", f"from {found.layer.name}", tiles, 2), verdict


def logits_of(graph: Graph) -> Node:
    """The output without its final softmax or sigmoid, whose gradient vanishes when it is sure."""
    node = graph.outputs[0]
    applied = node.layer and node.layer.applied_activation
    if node.layer and applied and applied.kind in _FINALS:
        return replace(node, layer=node.layer.model_copy(update={"activation": None}))
    return node.inputs[0] if node.kind in _FINALS else node
