"""From a model's recorded runs to one list of our layers."""

from collections.abc import Mapping
from itertools import zip_longest
from typing import Any

import torch
from pydantic import ValidationError
from torch import fx, nn

from archspec.errors import ArchspecError
from archspec.layers.base import LayerError, Shape
from archspec.layers.kinds import KINDS
from archspec.layers.merges import Mismatch
from archspec.runtime.importer import layer_calls, tensor_calls  # noqa: F401 (they register)
from archspec.runtime.importer.builder import TRANSLATIONS, Builder, Inexpressible, Value
from archspec.runtime.importer.recording import facts, record
from archspec.runtime.importer.steps import Program, Step, refusal

_TRAINING_ONLY = ("dropout", "drop_path")
_FINAL = ("softmax", "log_softmax", "sigmoid")
_HINTS = {
    "matmul": "for a product with learned weights, use nn.Linear",
    "prelu": "nn.LeakyReLU has a fixed slope",
    "stack": "use torch.cat(..., dim=1)",
}
_BATCH = 2  # batch norm cannot train on less


def read_program(model: nn.Module, shapes: Mapping[str, Shape], frozen: set[str]) -> Program:
    """The model in eval mode, with the dropout and stochastic depth of its training mode."""
    evaluating = _run(model.eval(), shapes, frozen, None)
    for step in evaluating.steps:
        if step.kind in _TRAINING_ONLY:
            reason = "it is switched on in eval mode too"
            raise refusal(step.kind, step.scope, reason, "pass training=self.training")
    buffers = [(buffer, buffer.clone()) for buffer in model.buffers()]
    # Auxiliary heads come after the real outputs.
    training = _run(model.train(), shapes, frozen, len(evaluating.outputs))
    model.eval()
    for buffer, before in buffers:
        buffer.copy_(before)
    _adopt_final_activation(training, evaluating)
    _require_same_layers(training, evaluating)
    _find_shared(training.steps)
    return training


def _run(
    model: nn.Module, shapes: Mapping[str, Shape], frozen: set[str], outputs: int | None
) -> Program:
    graph = record(model, [torch.randn(_BATCH, *shape) for shape in shapes.values()])
    *nodes, end = graph.nodes
    results = end.args[0][:outputs]
    if not results or not all(facts(node).varies for node in results):
        message = f"{type(model).__name__}.forward gives no tensor that depends on its input"
        raise ArchspecError(message, "return a tensor, or a tuple or a dict of tensors")
    needed = set(results)
    for node in reversed(nodes):
        if node in needed and facts(node).varies:
            needed.update(node.all_input_nodes)

    builder = Builder(model, frozen)
    values: dict[fx.Node, Any] = {}
    inputs = {}
    for node, (name, shape) in zip(nodes, shapes.items(), strict=False):
        inputs[name] = Step("input", {}, (), shape, facts(node).scope)
        values[node] = Value.of(inputs[name])
    builder.steps += inputs.values()
    for node in nodes[len(inputs) :]:
        if node in needed and facts(node).varies:
            values[node] = _translate(builder, node, values)
    ends = [_output(builder, node, values[node]) for node in results]
    program = Program(inputs, builder.steps[len(inputs) :], ends)
    program.prune()
    for step in program.steps:
        _check_step(step)
    return program


def _translate(builder: Builder, node: fx.Node, values: dict[fx.Node, Any]) -> Any:
    builder.call = call = facts(node)
    if node.all_input_nodes:
        builder.input_shape = facts(node.all_input_nodes[0]).shapes[0]
    args, kwargs = fx.map_arg((node.args, node.kwargs), lambda given: values.get(given, given))
    try:
        if call.operation not in TRANSLATIONS:
            raise Inexpressible("no kind of layer does this", _HINTS.get(call.operation))
        if not call.has_gradient:
            raise Inexpressible(
                "it runs under no_grad or in a custom autograd.Function, and a spec would train it",
                "freeze layers with requires_grad_(False) instead",
            )
        return TRANSLATIONS[call.operation](builder, *args, **kwargs)
    except Inexpressible as error:
        raise refusal(call.operation, call.scope, str(error), error.hint) from None
    except (TypeError, AttributeError) as error:  # PyTorch's functions have many overloads
        raise refusal(call.operation, call.scope, "no layer takes these arguments") from error


def _output(builder: Builder, node: fx.Node, value: Value) -> Step:
    builder.call = call = facts(node)
    call.scope = call.scope[:1]
    if value.is_permuted:
        raise refusal(call.operation, call.scope, "the output is not channels first")
    return builder.plain(value)


def _check_step(step: Step) -> None:
    """Our layer must accept these arguments, and give the shape that the model gave."""
    shapes = [source.shape for source in step.sources]
    if step.kind == "upsample" and len(shapes) > 1:
        shapes, expected = shapes[:1], None
    else:
        expected = step.shape
    try:
        layer = KINDS[step.kind].model_validate(_as_typed(step.arguments))
        inferred = layer.infer(*shapes).shape
    except ValidationError as error:
        found = error.errors()[0]
        reason = f"{step.kind} cannot have the {found['loc'][0]} {found['input']}"
        raise refusal(step.kind, step.scope, reason) from None
    except (LayerError, Mismatch) as error:
        reason = str(error) if isinstance(error, LayerError) else f"it needs {error.rule}"
        raise refusal(step.kind, step.scope, f"{reason}; its input is {shapes}") from None
    if expected not in (None, inferred):
        reason = f"it gives {list(step.shape)} where our layer gives {list(inferred)}"
        raise refusal(step.kind, step.scope, reason, "check the input's shape")


def _as_typed(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _as_typed(item) for key, item in value.items()}
    return [_as_typed(item) for item in value] if isinstance(value, tuple) else value


def _adopt_final_activation(training: Program, evaluating: Program) -> None:
    """`if not self.training: x = softmax(x)` is what a final softmax means in a spec."""
    last, own = evaluating.outputs[-1], training.outputs[-1]
    if last.kind in _FINAL and own.kind not in _FINAL:
        training.steps.append(Step(last.kind, {}, (own,), own.shape, last.scope[:1]))
        training.outputs[-1] = training.steps[-1]


def _require_same_layers(training: Program, evaluating: Program) -> None:
    twins = dict(zip(training.inputs.values(), evaluating.inputs.values(), strict=True))

    def twin(step: Step) -> Step | None:
        return twin(step.sources[0]) if step.kind in _TRAINING_ONLY else twins.get(step)

    kept = [step for step in training.steps if step.kind not in _TRAINING_ONLY]
    for step, other in zip_longest(kept, evaluating.steps):
        if not (step and other) or _settings(step) != _settings(other):
            raise _two_networks(step or other)
        if tuple(map(twin, step.sources)) != other.sources:
            raise _two_networks(step)
        twins[step] = other


def _settings(step: Step) -> tuple[Any, ...]:
    return step.kind, step.arguments, step.tensors


def _two_networks(step: Step) -> ArchspecError:
    reason = "from here on, training and eval mode run different layers"
    return refusal(step.kind, step.scope, reason, "a spec has one network for both modes")


def _find_shared(steps: list[Step]) -> None:
    owners: dict[str, Step] = {}
    for step in steps:
        for key in step.tensors.values():
            owner = owners.setdefault(key, step)
            if owner is not step:
                if _settings(owner) != _settings(step):
                    reason = f"it shares {key} with another layer, but not its other settings"
                    raise refusal(step.kind, step.scope, reason)
                step.shares = owner
