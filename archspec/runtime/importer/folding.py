"""Folding a flat list of steps into blocks, along the model's own modules."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field
from itertools import groupby, pairwise

from archspec.layers.activations import ACTIVATIONS
from archspec.layers.base import format_value
from archspec.layers.kinds import KINDS
from archspec.runtime.importer.matching import Placement, place
from archspec.runtime.importer.naming import block_name
from archspec.runtime.importer.outline import Block, Item, Line, inputs_of, lines_of
from archspec.runtime.importer.parameters import Use, parametrize
from archspec.runtime.importer.sharing import repeated_calls
from archspec.runtime.importer.steps import NO_ACTIVATION, Program, Scope, Step

_LINES_OF_A_BLOCK = 3  # its name, its params and `layers:`


@dataclass(eq=False)
class _Group:
    """One call of a module. `items` is what stands for it, once that is settled."""

    scope: Scope
    children: list["_Group | Item"]
    items: list[Item] = field(default_factory=list)

    @property
    def family(self) -> str:
        """Calls of one family may become one block. A Sequential in a class is part of that."""
        if not self.scope[-1].is_container:
            return self.scope[-1].class_name
        return "block" if all(call.is_container for call in self.scope[1:]) else ""

    @property
    def is_ready(self) -> bool:
        return all(isinstance(child, Item) or child.items for child in self.children)


def fold(program: Program) -> tuple[list[Block], list[Item]]:
    """The blocks, and the network's own layers and calls."""
    _chain_concats(program.steps)
    _adopt_merges(program.steps)
    return _Folder(program).run()


def _chain_concats(steps: list[Step]) -> None:
    """DenseNet joins all earlier maps anew each time; that is the last join and one more map."""
    joined: dict[tuple[Step, ...], Step] = {}
    for step in steps:
        if step.kind == "concat":
            joined[step.sources] = step
            if earlier := joined.get(step.sources[:-1]):
                step.sources = (earlier, step.sources[-1])


def _adopt_merges(steps: list[Step]) -> None:
    """In a loop of `x = x + layer(x)`, the merge belongs with the layer, so that both repeat."""
    for index, (before, step) in enumerate(pairwise(steps), 1):
        if step.kind not in ("add", "concat") or before not in step.sources:
            continue
        depth = next((n for n, call in enumerate(before.scope) if call not in step.scope), None)
        if depth is None or not (call := before.scope[depth]).path[-1].isdigit():
            continue
        inside = [earlier for earlier in steps[:index] if call in earlier.scope]
        is_whole = len(inside) > 1 and not call.is_container
        if is_whole and {*step.sources} == {before, inside[0].sources[0]}:
            step.scope = before.scope[: depth + 1]


class _Folder:
    def __init__(self, program: Program) -> None:
        self.readers = Counter(source for step in program.steps for source in step.sources)
        self.readers.update(program.outputs)
        self.reused = repeated_calls(program)
        apart = (step for step in program.steps if not self.reused.keys() & step.scope)
        self.shared = {step.shares for step in apart}
        self.blocks: list[Block] = []
        self.groups: list[_Group] = []
        self.root = self._group(program.steps, 1)

    def _group(self, steps: list[Step], depth: int) -> _Group:
        group = _Group(steps[0].scope[:depth], [])
        for call, run in groupby(steps, lambda step: step.scope[depth : depth + 1]):
            inside = list(run)
            if not call:
                group.children += map(self._item, inside)
            elif (first := self.reused.get(call[0], inside[-1])) is not inside[-1]:
                scope = group.scope + call
                group.children.append(
                    Item("reuse", {}, inside[0].sources[:1], inside[-1], scope, first)
                )
            else:
                group.children.append(inner := self._group(inside, depth + 1))
                self.groups.append(inner)
        return group

    def _item(self, step: Step) -> Item:
        arguments = dict(step.arguments)
        if "activation" in KINDS[step.kind].model_fields:
            arguments["activation"] = NO_ACTIVATION
        if step.kind == "slice":  # so that each end can be an expression
            arguments = dict(zip(("start", "stop"), arguments["channels"], strict=True))
        shares = step if step in self.shared else step.shares
        return Item(step.kind, arguments, step.sources, step, step.scope, shares)

    def run(self) -> tuple[list[Block], list[Item]]:
        while waiting := [group for group in self.groups if not group.items]:
            ready: dict[str, list[_Group]] = defaultdict(list)
            for group in waiting:
                if group.is_ready:
                    ready[group.family].append(group)
            # A family is settled all at once, unless it holds calls of itself.
            unready = {group.family for group in waiting if not group.is_ready} - {""}
            nested = "block" if "block" in ready else next(iter(ready))
            for family in [name for name in ready if name not in unready] or [nested]:
                self._settle(family, ready[family])
        return self.blocks, self._contents(self.root)

    def _contents(self, group: _Group) -> list[Item]:
        """The group's items, with each activation in the layer before it."""
        kept: dict[Step, Item] = {}
        items = []
        for child in group.children:
            for item in [child] if isinstance(child, Item) else child.items:
                host = kept.get(item.sources[0])
                if item.kind in ACTIVATIONS and host and self._is_bare(host):
                    host.arguments["activation"] = _activation(item)
                    host.output = item.output
                    kept[item.output] = host
                else:
                    items.append(item)
                    kept[item.output] = item
        return items

    def _is_bare(self, item: Item) -> bool:
        is_free = isinstance(item.kind, str) and item.arguments.get("activation") == NO_ACTIVATION
        return is_free and self.readers[item.output] == 1 and not item.shares

    def _settle(self, family: str, groups: list[_Group]) -> None:
        for group in groups:
            group.items = self._contents(group)
            if group.scope[-1] in self.reused:
                self._make_reusable(group)
        if not family or any(_is_stage(group.items) for group in groups):
            return
        candidates = [group for group in groups if self._is_closed(group.items)]
        # The longest call gives the lines, and shorter ones skip some of them.
        patterns: list[tuple[list[Line], dict[_Group, Placement]]] = []
        for group in sorted(candidates, key=lambda group: -len(group.items)):
            lines = lines_of(group.items, inputs_of(group.items), group.scope)
            for pattern, members in patterns:
                if placement := place(lines, pattern, may_skip=family != "block"):
                    members[group] = placement
                    break
            else:
                patterns.append((lines, {group: tuple(range(len(lines)))}))
        for pattern, members in patterns:
            saved = sum(len(group.items) - 1 for group in members)
            if saved >= len(pattern) + _LINES_OF_A_BLOCK:
                self._make_block(family, pattern, {g: members[g] for g in groups if g in members})

    def _make_reusable(self, group: _Group) -> None:
        if len(group.items) > 1:
            call = group.scope[-1]
            lines = lines_of(group.items, inputs_of(group.items), group.scope)
            name = "tower" if call.is_container else call.class_name
            self._make_block(name, lines, {group: tuple(range(len(lines)))})
        (item,) = group.items
        item.shares, item.scope = item.output, group.scope

    def _is_closed(self, items: list[Item]) -> bool:
        """Only its last item is read from outside, and no weights are shared."""
        inside = Counter(source for item in items for source in item.sources)
        is_private = all(self.readers[item.output] == inside[item.output] for item in items[:-1])
        return len(items) > 1 and is_private and not any(item.shares for item in items)

    def _make_block(self, family: str, lines: list[Line], members: dict[_Group, Placement]) -> None:
        name = block_name(family, {block.name for block in self.blocks})
        inputs = {group: inputs_of(group.items) for group in members}
        block = Block(name, lines, len(next(iter(inputs.values()))))
        uses = [
            Use(
                {at: item.arguments for at, item in zip(placement, group.items, strict=True)},
                inputs[group][0].shape[0],
                group.items[-1].output.shape[0],
            )
            for group, placement in members.items()
        ]
        for group, arguments in zip(members, parametrize(block, uses), strict=True):
            # The call reads each input once, however often its layers did.
            self.readers.subtract(source for item in group.items for source in item.sources)
            self.readers.update(inputs[group])
            output = group.items[-1].output
            group.items = [Item(block, arguments, tuple(inputs[group]), output, group.scope)]
        self.blocks.append(block)


def _is_stage(items: list[Item]) -> bool:
    """A numbered row of residual blocks reads best as a `repeat` among the network's layers."""
    is_uniform = all(item.kind == items[0].kind for item in items)
    return any(
        isinstance(item.kind, Block)
        and item.kind.joins_branches
        and item.kind is after.kind
        and (is_uniform or item.scope[-1].path.rpartition(".")[2].isdigit())
        for item, after in pairwise(items)
    )


def _activation(item: Item) -> str:
    assert isinstance(item.kind, str)
    fields = KINDS[item.kind].model_fields
    given = [value for key, value in item.arguments.items() if value != fields[key].default]
    return format_value({item.kind: given[0]}) if given else item.kind
