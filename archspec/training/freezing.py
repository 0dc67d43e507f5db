"""Which layers `freeze` holds still."""

from collections.abc import Collection

from archspec.compiler.spec import Spec
from archspec.layers.spelling import suggest
from archspec.runtime.rewrites import Program
from archspec.training.matching import head_of


def frozen_layers(spec: Spec, program: Program, new_layers: Collection[str]) -> frozenset[str]:
    """The keys of the layers whose weights and statistics must not change."""
    freeze = spec.train.freeze
    stored = [node for node in program.nodes if node.tensors]
    if freeze is True:
        body = program.nodes[: program.nodes.index(head_of(program))]
        frozen = {node.key for node in body if node.tensors and node.key not in new_layers}
    else:
        frozen = set()
        for name in freeze or ():
            inside = {node.key for node in stored if f"{node.name}.".startswith(f"{name}.")}
            if not inside:
                names = dict.fromkeys(node.name.partition(".")[0] for node in stored)
                meant = suggest(name, [*names, *(node.name for node in stored)])
                hint = f"did you mean {meant}?" if meant else f"name some of {', '.join(names)}"
                message = f"there is no layer or block {name} with weights to freeze"
                raise spec.error("train.freeze", "unknown-name", message, hint)
            frozen |= inside
    if new := sorted(frozen.intersection(new_layers)):
        message = f"{new[0]} is new, so freezing it would keep its random weights"
        raise spec.error("train.freeze", "bad-value", message, "freeze: true spares the head")
    if not any(node.trainable_params and node.key not in frozen for node in stored):
        message = "freeze leaves no weights to learn"
        raise spec.error("train.freeze", "bad-value", message, "freeze: true spares the head")
    return frozenset(frozen)
