"""What `check` says of a whole network: parameters, memory, and the JSON report."""

from typing import Any, NamedTuple

from archspec.compiler.graph import Graph, Node
from archspec.compiler.memory import OPTIMIZER_STATES, training_memory
from archspec.compiler.spec import Spec
from archspec.views.explain import explain_node
from archspec.views.rows import Row, table_rows


class Training(NamedTuple):
    """What the memory estimate assumes."""

    batch_size: int
    optimizer: str
    states: int

    @classmethod
    def of(cls, spec: Spec, batch_size: int | None, optimizer: str | None) -> "Training":
        """The given values, else those of the spec's `train` section, else the defaults."""
        if spec.graph.document.tree.get("train") is None or optimizer:
            name = optimizer or "adamw"
            states = OPTIMIZER_STATES[name]
        else:
            name, options = spec.train.optimizer.name, spec.train.optimizer.options
            has_momentum = bool(getattr(options, "momentum", 0))
            states = has_momentum if name == "sgd" else OPTIMIZER_STATES[name] + has_momentum
        if batch_size is None and spec.graph.document.tree.get("train"):
            batch_size = spec.train.batch_size
        return cls(batch_size or 128, name, states)


def format_bytes(count: float) -> str:
    for unit in ("B", "kB", "MB", "GB", "TB"):
        if count < 999.5 or unit == "TB":
            break
        count /= 1000
    return f"{count:.3g} {unit}" if count < 999.5 else f"{count:,.0f} {unit}"


def summary_lines(graph: Graph, training: Training) -> list[str]:
    parts = [f"{graph.trainable_params:,} trainable"]
    if frozen := graph.params - graph.trainable_params:
        parts.append(f"{frozen:,} frozen")
    if graph.statistics:
        parts.append(f"and apart from them {graph.statistics:,} running statistics")
    memory = training_memory(graph, training.batch_size, training.states)
    assumed = f"batch {training.batch_size}, {training.optimizer}, float32"
    return [
        f"params: {', '.join(parts)}",
        f"memory: weights {format_bytes(memory.weights)}; training about "
        f"{format_bytes(memory.total)} ({assumed})",
    ]


def _layer_json(row: Row, explain: bool) -> dict[str, Any]:
    item, field = row.item, row.receptive_field
    layer = {
        "name": row.name,
        "kind": row.kind,
        "settings": row.settings,
        "inputs": [node.name for node in item.inputs],
        "shape": row.shape and list(row.shape),
        "params": row.params,
        "macs": row.macs,
        "receptive_field": field and max(field),
        "receptive_field_per_axis": field and list(field),
    }
    if explain and isinstance(item, Node):
        layer["arithmetic"] = [f"{label}: {text}" for label, text in explain_node(item)]
    return layer


def json_report(
    spec: Spec,
    training: Training | None = None,
    depth: int | None = None,
    channels_last: bool = False,
    explain: bool = False,
) -> dict[str, Any]:
    """Figures that an error hides are null."""
    keys = ("params", "trainable_params", "statistics", "macs")
    report: dict[str, Any] = {
        "name": None,
        "file": spec.path and str(spec.path),
        "ok": not spec.errors,
        "inputs": [],
        "layers": [],
        "totals": dict.fromkeys(keys),
        "memory": None,
        "diagnostics": [found.as_json() for found in spec.diagnostics],
    }
    if not spec.has_graph:
        return report
    graph = spec.graph
    rows, count = table_rows(graph, depth, channels_last), len(graph.inputs)
    report["name"] = graph.name
    report["inputs"] = [{"name": r.name, "shape": r.shape and list(r.shape)} for r in rows[:count]]
    report["layers"] = [_layer_json(row, explain) for row in rows[count:]]
    if all(node.is_known for node in graph.nodes):
        report["totals"] = {key: getattr(graph, key) for key in keys}
    if training:
        memory = training_memory(graph, training.batch_size, training.states)
        assumed = {"batch_size": training.batch_size, "optimizer_name": training.optimizer}
        report["memory"] = memory._asdict() | {"training": memory.total} | assumed
    return report
