"""The frozen result of compiling a spec: its layers in order, and the tree of block calls."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal

from archspec.errors import ArchspecError
from archspec.language.diagnostics import Place
from archspec.language.document import Document
from archspec.language.entries import Entry
from archspec.layers.base import Layer, Shape, Tensor
from archspec.layers.spelling import suggest


@dataclass(frozen=True, slots=True, eq=False)
class Node:
    """One leaf layer, or an input. `layer` and `shape` are None where an error hides them."""

    name: str  # the dotted path, such as layer2.0.conv1
    kind: str  # "input" for an input
    place: Place = field(repr=False)
    layer: Layer | None = field(default=None, repr=False)
    inputs: tuple["Node", ...] = field(default=(), repr=False)
    shape: Shape | None = None
    tensors: tuple[Tensor, ...] = field(default=(), repr=False)
    macs: int = 0
    shares: str | None = None  # the node whose weights this one uses again
    faulty: bool = False  # an error was reported on this very node

    @property
    def key(self) -> str:
        """The prefix of this layer's tensors in the state dict."""
        return self.shares or self.name

    @property
    def input_shapes(self) -> tuple[Shape, ...]:
        """The shapes that are known; all of them in a graph without errors."""
        return tuple(node.shape for node in self.inputs if node.shape is not None)

    @property
    def is_known(self) -> bool:
        """No error hides its settings, its input shapes or its costs."""
        return self.shape is not None and len(self.input_shapes) == len(self.inputs)

    @property
    def params(self) -> int:
        """Parameters that this node adds: shared weights count where they first appear."""
        return 0 if self.shares else sum(t.size for t in self.tensors if t.role != "statistic")

    @property
    def trainable_params(self) -> int:
        return 0 if self.shares else sum(t.size for t in self.tensors if t.role == "trainable")

    @property
    def statistics(self) -> int:
        """Running statistics, which are stored but not learned."""
        return 0 if self.shares else sum(t.size for t in self.tensors if t.role == "statistic")

    def leaves(self) -> Iterator["Node"]:
        yield self

    @property
    def output(self) -> "Node":
        return self


@dataclass(frozen=True, slots=True, eq=False)
class Group:
    """A block call, a `seq`, the repetitions of one entry, or the whole network."""

    name: str  # the dotted path; empty for the network
    kind: Literal["network", "block", "seq", "repeat"]
    entry: Entry | None = field(repr=False)  # what the spec says; None for the network
    inputs: tuple[Node, ...] = field(repr=False)
    output: Node = field(repr=False)
    # One for each entry or repetition, in order; None where `if` skipped it.
    steps: tuple["Node | Group | None", ...] = field(repr=False)
    block: str | None = None  # the name of the block called
    arguments: Mapping[str, Any] = field(default_factory=dict)  # its parameters, `in` and `i`
    shares: str | None = None  # the group whose weights this one uses again

    @property
    def children(self) -> tuple["Node | Group", ...]:
        return tuple(step for step in self.steps if step is not None)

    @property
    def shape(self) -> Shape | None:
        return self.output.shape

    def leaves(self) -> Iterator[Node]:
        for child in self.children:
            yield from child.leaves()


@dataclass(frozen=True, eq=False)
class Graph:
    """A compiled network. `nodes` are in execution order and leave out the inputs."""

    name: str
    inputs: tuple[Node, ...]
    nodes: tuple[Node, ...]
    outputs: tuple[Node, ...]
    root: Group
    document: Document = field(repr=False)
    vars: Mapping[str, Any] = field(repr=False)

    @cached_property
    def by_name(self) -> Mapping[str, Node]:
        return {node.name: node for node in (*self.inputs, *self.nodes)}

    @cached_property
    def consumers(self) -> Mapping[Node, list[Node]]:
        """For each node and input, the nodes that read it."""
        readers: dict[Node, list[Node]] = {node: [] for node in (*self.inputs, *self.nodes)}
        for node in self.nodes:
            for source in node.inputs:
                readers[source].append(node)
        return readers

    @cached_property
    def params(self) -> int:
        return sum(node.params for node in self.nodes)

    @cached_property
    def trainable_params(self) -> int:
        return sum(node.trainable_params for node in self.nodes)

    @cached_property
    def statistics(self) -> int:
        return sum(node.statistics for node in self.nodes)

    @cached_property
    def macs(self) -> int:
        return sum(node.macs for node in self.nodes)

    def output_of(self, name: str) -> Node:
        """What an input, a layer, a block call or a repetition gives, by its name in the table."""
        known, pending = dict(self.by_name), [self.root]
        while pending:
            groups = [child for child in pending.pop().children if isinstance(child, Group)]
            known |= {group.name: group.output for group in groups}
            pending += groups
        if name not in known:
            meant = suggest(name, known)
            hint = f"did you mean {meant}?" if meant else "archspec check lists the layers"
            raise ArchspecError(f"{self.name} has no layer {name}", hint)
        return known[name]

    def ancestors(self, outputs: tuple[Node, ...]) -> set[Node]:
        """The given nodes and all that they depend on, inputs included."""
        needed = set(outputs)
        for node in reversed(self.nodes):
            if node in needed:
                needed.update(node.inputs)
        return needed
