"""A straight-line PyTorch function over any nodes, which runs on an existing module's layers."""

from collections.abc import Sequence

from archspec.compiler.graph import Node
from archspec.emit.python_text import render
from archspec.layers.activations import Activation
from archspec.layers.code import Arg, Call, Name


def activated(expression: str, activation: Activation) -> str:
    function = activation.function()
    return render(Call(function.function, (Arg("input", Name(expression)), *function.args)))


def flat_source(inputs: Sequence[Node], nodes: Sequence[Node], outputs: Sequence[Node]) -> str:
    """Defines `forward`, which returns a tuple. It expects node i's module as `layer{i}`."""
    variables = {node.name: f"input{index}" for index, node in enumerate(inputs)}
    last_use = {source.name: index for index, node in enumerate(nodes) for source in node.inputs}
    kept = {node.name for node in outputs}
    lines = [f"def forward({', '.join(variables.values())}):"]
    for index, node in enumerate(nodes):
        assert node.layer is not None
        code = node.layer.torch(*node.input_shapes)
        sources = [variables[source.name] for source in node.inputs]
        slots = {slot.name: render(slot.value) for slot in code.slots}
        expression = code.forward.format(*sources, layer=f"layer{index}", **slots)
        if isinstance(activation := node.layer.applied_activation, Activation):
            expression = activated(expression, activation)
        variables[node.name] = f"value{index}"
        lines.append(f"    value{index} = {expression}")
        # Without a backward pass, this frees each feature map as soon as it has been used.
        spent = {s.name for s in node.inputs if last_use[s.name] == index and s.name not in kept}
        lines += [f"    del {variables[name]}" for name in sorted(spent)]
    lines.append(f"    return ({''.join(f'{variables[node.name]}, ' for node in outputs)})")
    return "\n".join(lines) + "\n"
