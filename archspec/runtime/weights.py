"""Loading weights into a spec's module: all of them, or an error that names what does not fit."""

from pathlib import Path
from typing import NamedTuple

from torch import Tensor, nn, strided

from archspec.compiler.spec import Spec
from archspec.compiler.weight_names import WeightNames
from archspec.errors import ArchspecError
from archspec.language.diagnostics import SpecError
from archspec.runtime.weight_pairing import Pairing, layer_of
from archspec.runtime.weight_sources import Weights, read_weights

__all__ = ["Loaded", "Weights", "load_weights", "read_weights"]


class Loaded(NamedTuple):
    weights: Weights  # without `classes` where a layer is new
    replaced: tuple[str, ...]  # the layers that keep fresh tensors
    notes: tuple[str, ...]  # sentences on all that was new or left out


def load_weights(
    module: nn.Module, spec: Spec, source: str | Path | Weights, new_head: bool = False
) -> Loaded:
    """Fill `spec`'s module; after an error it is unchanged.

    With `new_head`, a last layer that the weights have for other classes keeps its fresh tensors.
    """
    weights = source if isinstance(source, Weights) else read_weights(source)
    state = module.state_dict()
    pairing = _best_pairing(state, spec, weights, new_head)
    doubts = [found for found in spec.warnings if found.code == "weight-names"]
    if doubts and (pairing.extra or not pairing.is_one_to_one):
        raise SpecError([found._replace(severity="error") for found in doubts])
    if pairing.faults:
        message = f"{weights.source} does not fit {spec.graph.name}:{pairing.describe_faults()}"
        raise ArchspecError(message, pairing.hint())
    loaded = pairing.loaded
    if state and not loaded:
        message = f"no tensor of {weights.source} fits {spec.graph.name}"
        raise ArchspecError(message, "check that the weights belong to this network")
    for key, tensor in loaded.items():
        if problem := _problem(tensor, state[key]):
            raise ArchspecError(f"{pairing.keys[key]} in {weights.source} {problem}")
    module.load_state_dict(state | {k: t.reshape(state[k].shape) for k, t in loaded.items()})
    replaced = tuple(dict.fromkeys(layer_of(key) for key in state if key in pairing.fresh))
    weights = weights._replace(classes=()) if replaced else weights
    return Loaded(weights, replaced, (*weights.notes, *pairing.notes))


def _best_pairing(
    state: dict[str, Tensor], spec: Spec, weights: Weights, new_head: bool
) -> Pairing:
    """The checkpoint has the names that `weight_names` gives, or the network's own."""
    shapes = {key: tuple(tensor.shape) for key, tensor in state.items()}
    mapped, own = WeightNames(spec.weight_names), WeightNames({})
    pairings = []
    for names in (own, mapped) if weights.from_run else (mapped, own):
        pairings.append(pairing := Pairing(spec.graph, shapes, weights.tensors, names))
        pairing.excuse_optional(mapped)
        if new_head:
            pairing.renew_heads()
    # Fresh tensors count too, or a null rule could excuse what the other naming would load.
    return min(pairings, key=lambda found: (found.faults > 0, found.faults + len(found.fresh)))


def _problem(tensor: Tensor, ours: Tensor) -> str | None:
    if tensor.is_meta or tensor.layout != strided:
        return "is sparse, or has no values"
    if tensor.is_floating_point() != ours.is_floating_point() and ours.ndim:
        kind = str(tensor.dtype).removeprefix("torch.")
        return f"is of type {kind}; quantised weights cannot be loaded"
    if not tensor.to(ours.dtype).isfinite().all():
        return "has values that are NaN or infinite"
    return None
