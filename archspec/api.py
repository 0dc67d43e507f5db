"""The Python API. PyTorch is imported only by the calls that need it."""

import warnings
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from archspec.compiler.graph import Node
from archspec.compiler.spec import Spec
from archspec.language.diagnostics import Source
from archspec.language.sources import find_spec
from archspec.views.explain import explain_text
from archspec.views.rows import table_rows
from archspec.views.table import text_table

if TYPE_CHECKING:
    import networkx
    from torch import nn

    from archspec.runtime.importer import InputShapes
    from archspec.runtime.weights import Weights
    from archspec.training.run import Run
    from archspec.views.pictures.picture import Picture


class Network(Spec):
    """A checked network. `print` shows its table."""

    @property
    def name(self) -> str:
        return self.graph.name

    @property
    def layers(self) -> tuple[Node, ...]:
        """Every leaf layer in order, each with `name`, `kind`, `shape`, `params` and `macs`."""
        return self.graph.nodes

    @property
    def params(self) -> int:
        return self.graph.params

    @property
    def trainable_params(self) -> int:
        return self.graph.trainable_params

    @property
    def macs(self) -> int:
        return self.graph.macs

    def with_vars(self, /, **values: Any) -> Self:
        """The network checked again with other vars or another `input`; quicker than `load`."""
        return self.with_overrides(values)

    def table(self, depth: int | None = None, channels_last: bool = False) -> str:
        return text_table(self.graph, table_rows(self.graph, depth, channels_last))

    def explain(self) -> str:
        """Each layer's arithmetic."""
        return explain_text(table_rows(self.graph))

    def to_torch(
        self, weights: "str | Path | Weights | None" = None, new_head: bool = False
    ) -> "nn.Module":
        """A plain PyTorch module, with fresh weights or with `weights`.

        Those are a file, a run folder, `torchvision:NAME` or `hf:REPO`. With `new_head`, a last
        layer that they have for another number of classes stays fresh.
        """
        from archspec.runtime.module import build_module

        module = build_module(self.graph)
        if weights is not None:
            from archspec.runtime.weights import load_weights

            loaded = load_weights(module, self, weights, new_head)
            if loaded.replaced and not new_head:
                warnings.warn("; ".join(loaded.notes), stacklevel=2)
        return module

    def to_source(self, framework: str = "pytorch") -> str:
        """A Python file for "pytorch", with the class `Model`, or "keras", with `build_model`."""
        from archspec.runtime.export import source_of

        return source_of(self, framework)

    def to_networkx(self) -> "networkx.DiGraph[str]":
        """Inputs and layers by name, with `kind`, `shape`, `params` and `macs`."""
        from archspec.views.digraph import to_digraph

        return to_digraph(self.graph)

    def draw(self, path: str | Path | None = None, **options: Any) -> "Picture":
        """The picture, saved if a path is given. The options are those of `archspec draw`."""
        from archspec.views.pictures.options import Options
        from archspec.views.pictures.picture import Picture

        picture = Picture(self, Options(**options))
        if path is not None:
            picture.save(path)
        return picture

    def _repr_html_(self) -> str:
        """In a notebook: the diagram, and the table folded until it is short."""
        from archspec.views.pictures.page import html_table

        tables = (table_rows(self.graph, depth) for depth in (None, 2))
        rows = next((rows for rows in tables if len(rows) <= 60), None)
        return self.draw()._repr_html_() + html_table(self.graph, rows or table_rows(self.graph, 1))

    def __str__(self) -> str:
        return self.table()

    def __repr__(self) -> str:
        return f"<Network {self.name}: {len(self.layers)} layers, {self.params:,} params>"


def load(path: str | Path, /, **overrides: Any) -> Network:
    """Check a file, a run folder's spec or a bundled spec; raises SpecError.

    Keywords set vars, `input`, or dotted paths: `load("resnet18", **{"train.lr": 0.01})`.
    """
    return Network(find_spec(path), overrides)


def loads(text: str, /, **overrides: Any) -> Network:
    """Check a spec given as text; raises SpecError."""
    return Network(Source("<string>", text.removeprefix("\ufeff")), overrides)


def train(
    network: Spec | str | Path | None = None,
    /,
    data: Any = None,
    *,
    out: str | Path | None = None,
    resume: str | Path | None = None,
    device: str | None = None,
    tensorboard: bool = False,
    quiet: bool = False,
    **settings: Any,
) -> "Run":
    """Train a network into a new run folder, or go on with the run `resume`.

    `data` is a name, a path, arrays such as `(x, y)`, or a Dataset. Other keywords are keys of
    the `train` section: `train(net, data="mnist-5k", epochs=3)`.
    """
    from archspec.training.from_python import train_from_python

    spec = load(network) if isinstance(network, str | Path) else network
    return train_from_python(spec, data, out, resume, device, tensorboard, quiet, settings)


def load_run(path: str | Path, device: str | None = None) -> "Run":
    """Open a run folder, to `predict`, `evaluate` or take its `module`. No code in it is run."""
    from archspec.training.run import Run

    return Run(path, device)


def export(
    model: "Spec | Run", path: str | Path, to: str | None = None, *, force: bool = False
) -> list[Path]:
    """Write a network, or a run with its weights, as "pytorch", "keras" or "onnx".

    Returns the files written. `force` replaces files that exist.
    """
    from archspec.runtime.export import export_files

    spec, run = (model, None) if isinstance(model, Spec) else (model.spec, model)
    return export_files(spec, run, Path(path).expanduser(), to, force).files


class ImportedNetwork(Network):
    """A network from PyTorch. `net.to_torch(net.weights)` has the original's weights."""

    text: str  # the spec, to save or to edit
    weights: "Weights"

    def with_overrides(self, overrides: Mapping[str, Any]) -> Self:
        network = super().with_overrides(overrides)
        network.text, network.weights = network.to_yaml(), self.weights
        return network


def from_torch(
    module: "nn.Module", input_shape: "InputShapes", name: str | None = None
) -> ImportedNetwork:
    """Import a module, leaving it unchanged; raises ArchspecError unless the outputs agree.

    `input_shape` has no batch; for several inputs, give a list or a dict of shapes.
    """
    from archspec.runtime.importer import import_module

    imported = import_module(module, input_shape, name)
    network = ImportedNetwork(Source("<imported>", imported.text))
    network.text, network.weights = imported.text, imported.weights
    for note in imported.weights.notes:
        warnings.warn(note, stacklevel=2)
    return network
