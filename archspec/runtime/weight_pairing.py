"""Pairing a network's tensors with a checkpoint's, by name and never by order."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, field

from torch import Tensor

from archspec.compiler.graph import Graph, Node
from archspec.compiler.weight_names import WeightNames
from archspec.data.wording import counted, dimensions, itemised, some
from archspec.language.diagnostics import printable
from archspec.layers.base import Shape

_COUNTER = "num_batches_tracked"  # no part of the function; older checkpoints have none
_SHOWN = 6
_FEW = 3  # with more layers astray, the weights are most likely another network's


def layer_of(key: str) -> str:
    return key.rpartition(".")[0] or key


def fits(ours: Shape, theirs: Shape) -> bool:
    """Whether one shape is the other with more axes of size 1. A 1×3 kernel is no 3×1."""
    short, long = sorted((ours, theirs), key=len)
    rest = iter(long)
    same_sizes = [n for n in short if n != 1] == [n for n in long if n != 1]
    return same_sizes and all(size in rest for size in short)


@dataclass
class Pairing:
    """How far a checkpoint fits under one way of naming. All keys but `extra` are ours."""

    graph: Graph
    ours: Mapping[str, Shape]
    theirs: Mapping[str, Tensor]
    names: WeightNames
    fresh: set[str] = field(default_factory=set)
    notes: list[str] = field(default_factory=list)

    def __post_init__(self) -> None:
        self.keys = {key: self.names.rename(key) for key in self.ours}
        wanted = set(self.keys.values())
        self.is_one_to_one = len(wanted) == len(self.keys)
        self.theirs = _unwrapped(self.theirs, wanted)
        self.extra = [k for k in self.theirs if k not in wanted and not k.endswith(_COUNTER)]

    def partner(self, key: str) -> Tensor | None:
        return self.theirs.get(self.keys[key])

    def has_partner(self, key: str) -> bool:
        partner = self.partner(key)
        return partner is not None and fits(self.ours[key], tuple(partner.shape))

    @property
    def unpaired(self) -> list[str]:
        needed = (key for key in self.ours if key not in self.fresh and not key.endswith(_COUNTER))
        return [key for key in needed if not self.has_partner(key)]

    @property
    def loaded(self) -> dict[str, Tensor]:
        keys = (key for key in self.ours if key not in self.fresh and self.has_partner(key))
        return {key: self.theirs[self.keys[key]] for key in keys}

    @property
    def faults(self) -> int:
        return len(self.unpaired) + len(self.extra) + (not self.is_one_to_one)

    def _keep_fresh(self, layers: Collection[str]) -> None:
        self.fresh.update(key for key in self.ours if layer_of(key) in layers)

    def excuse_optional(self, names: WeightNames) -> None:
        """Apply the null rules of `weight_names`."""
        if dropped := {key: None for key in self.extra if names.is_optional(key)}:
            self.extra = [key for key in self.extra if key not in dropped]
            self.notes.append(f"left out, as weight_names says: {some(_layers(dropped))}")
        if excused := [key for key in self.unpaired if names.is_optional(key)]:
            whole = [layer for layer in _layers(excused) if names.is_optional(layer)]
            self.fresh.update(excused)
            self._keep_fresh(set(whole))
            parts = [key for key in excused if layer_of(key) not in whole]
            self.notes.append(f"new, as weight_names allows: {some(whole + parts)}")

    def other_heads(self) -> Iterator[tuple[list[Node], int | None]]:
        """Each head that the checkpoint has for another number of outputs, or lacks (None)."""
        for head in filter(None, map(_head, self.graph.outputs)):
            key = f"{head[0].key}.weight"
            partner = self.partner(key)
            if key in self.fresh or self.has_partner(key):
                continue
            if partner is None:
                yield head, None
                continue
            axis, shape = int(head[0].kind == "conv_transpose"), self.ours[key]
            if partner.ndim > axis:
                count = partner.shape[axis]
                if fits((*shape[:axis], count, *shape[axis + 1 :]), tuple(partner.shape)):
                    yield head, count

    def renew_heads(self) -> None:
        for head, count in self.other_heads():
            if count is None and self.extra:
                continue  # it may well be there, under another name
            self._keep_fresh({node.key for node in head})
            had = "none" if count is None else f"one with {count:,}"
            outputs = counted((head[0].shape or (0,))[0], "output")
            self.notes.append(f"{head[0].key} is a new head with {outputs}; the weights have {had}")

    def describe_faults(self) -> str:
        def named(key: str) -> str:
            return key if self.keys[key] == key else f"{key} ({self.keys[key]})"

        reshaped, missing = [], []
        for key in self.unpaired:
            here = dimensions(self.ours[key])
            if (partner := self.partner(key)) is None:
                missing.append(f"{named(key)}, {here}, is not in the weights")
            else:
                there = dimensions(partner.shape)
                reshaped.append(f"{named(key)} is {here} in the network, {there} in the weights")
        extra = [
            f"{key}, {dimensions(self.theirs[key].shape)}, is not in the network"
            for key in self.extra
        ]
        lines = []
        for group in (reshaped, missing, extra):
            lines += group[:_SHOWN]
            if len(group) > _SHOWN:
                lines.append(f"  and {len(group) - _SHOWN:,} more like these")
        return itemised(map(printable, lines))

    def hint(self) -> str:
        missing = [key for key in self.unpaired if self.partner(key) is None]
        for key in missing[:_SHOWN]:
            for other in self.extra:
                same_role = other.rpartition(".")[2] == key.rpartition(".")[2]
                if same_role and fits(self.ours[key], tuple(self.theirs[other].shape)):
                    rule = f"weight_names: {{{layer_of(key)}: {layer_of(other)}}}"
                    return f"if only the names differ, say so in the spec, as in {rule}"
        for head, count in self.other_heads():
            keys = {node.key for node in head}
            if count and not self.extra and set(_layers(self.unpaired)) <= keys:
                setting = "classes" if "classes" in self.graph.vars else f"{head[0].key}'s out"
                return f"set {setting} to {count}, or pass new_head=True to start that layer afresh"
        layers = _layers([*self.unpaired, *self.extra])
        if len(layers) <= _FEW and len(layers) < len(_layers(self.loaded)):
            rules = ", ".join(f"{layer}: null" for layer in layers)
            return f"to load all the rest, say so in the spec: weight_names: {{{rules}}}"
        return "check that the weights belong to this network, with these vars and this input"


def _layers(keys: Collection[str]) -> list[str]:
    return list(dict.fromkeys(map(layer_of, keys)))


def _head(output: Node) -> list[Node]:
    """The last conv or fc layer before an output, then the layers that follow it."""
    chain = [output]
    while chain[0].kind not in ("conv", "conv_transpose", "fc"):
        if len(chain[0].inputs) != 1:
            return []
        chain.insert(0, chain[0].inputs[0])
    return chain


def _unwrapped(tensors: Mapping[str, Tensor], wanted: set[str]) -> Mapping[str, Tensor]:
    """Without a start that every key has, such as DataParallel's `module.`, if that finds keys."""
    inner = tensors
    while wanted.isdisjoint(inner):
        if len({key.partition(".")[0] for key in inner}) != 1 or not all("." in k for k in inner):
            return tensors
        inner = {key.partition(".")[2]: tensor for key, tensor in inner.items()}
    return inner
