"""Expanding blocks and repetitions and inferring shapes, in one pass."""

from collections import ChainMap
from collections.abc import Iterable
from typing import Any, NamedTuple

from archspec.compiler.graph import Graph, Group, Node
from archspec.compiler.leaves import Leaves
from archspec.language.diagnostics import Caller, Diagnostic, Problem, Report, Stop
from archspec.language.document import Document, walk
from archspec.language.entries import Block, Entry, too_many_layers
from archspec.language.expressions import UNKNOWN, Scope, Unknown, evaluate
from archspec.language.limits import MAX_LAYERS, MAX_NESTING
from archspec.language.tree import Yaml, describe
from archspec.language.validation import Invalid
from archspec.layers.base import LayerError, Shape, SizeError, format_shape
from archspec.layers.fields import ValueProblem, whole_number

Item = Node | Group
Inputs = tuple[Node, ...]
_SWITCH_WORDS = {"yes": True, "on": True, "no": False, "off": False}


class Path(NamedTuple):
    """An item's name and, under `reuse`, the name of the item whose weights it has."""

    name: str
    shares: str | None = None

    def child(self, key: str) -> "Path":
        name = f"{self.name}.{key}" if self.name else key
        return Path(name, self.shares and f"{self.shares}.{key}")


class Frame(NamedTuple):
    """One call of a block, or the network itself."""

    slots: dict[str, Node]
    done: dict[Entry, tuple[Item | None, Path, Scope]]  # for `reuse`
    callers: tuple[Caller, ...] = ()
    depth: int = 0


class Skip(NamedTuple):
    """An entry with several inputs that did not run."""

    entry: Entry
    inputs: Inputs
    callers: tuple[Caller, ...]


class Expander:
    """Builds a graph. After an error, what depends on it is unknown and stays silent."""

    def __init__(self, document: Document, variables: Scope, report: Report) -> None:
        self.document, self.variables, self.report = document, variables, report
        self.leaves = Leaves()
        self.nodes: list[Node] = []
        self.callers: dict[Node, tuple[Caller, ...]] = {}
        self.skips: list[Skip] = []
        self.size_errors: list[tuple[Diagnostic, Node]] = []
        self.steps = 0  # skipped entries and block calls take time too

    def run(self, title: str, shapes: dict[str, Shape | None]) -> Graph:
        """Raises Stop past a limit."""
        document = self.document
        place = document.tree.key_places.get("input") or document.tree.place
        inputs = tuple(Node(name, "input", place, shape=shape) for name, shape in shapes.items())
        frame = Frame(dict(zip(shapes, inputs, strict=True)), {})
        steps = self._entries(document.entries, frame, Path(""), {})
        outputs = tuple(frame.slots[slot] for slot in document.outputs)
        root = Group("", "network", None, inputs, outputs[0], steps)
        return Graph(title, inputs, tuple(self.nodes), outputs, root, document, self.variables)

    def _entries(
        self, entries: tuple[Entry, ...], frame: Frame, path: Path, scope: Scope
    ) -> tuple[Item | None, ...]:
        steps = []
        for entry in entries:
            inputs = tuple([frame.slots[slot] for slot in entry.sources])
            own_path = path.child(entry.key)
            item = self._entry(entry, inputs, frame, own_path, scope)
            frame.slots[entry.slot] = item.output if item else inputs[0]
            frame.done[entry] = (item, own_path, scope)
            steps.append(item)
        return tuple(steps)

    def _entry(
        self, entry: Entry, inputs: Inputs, frame: Frame, path: Path, scope: Scope
    ) -> Item | None:
        run = self._once if entry.repeat is None else self._repeated
        try:
            if not entry.broken:
                return run(entry, inputs, frame, path, scope)
            faulty = True
        except Unknown:
            faulty = False
        except (Problem, Invalid) as error:
            faulty = True
            for found in error.diagnostics if isinstance(error, Invalid) else [error.diagnostic]:
                self.report.add(found._replace(callers=frame.callers))
        node = Node(path.name, entry.kind, entry.place, inputs=inputs, faulty=faulty)
        for hidden in walk(entry.body):
            frame.slots[hidden.slot] = node
        return self._add(node, frame)

    def _add(self, node: Node, frame: Frame) -> Node:
        self.nodes.append(node)
        if frame.callers:
            self.callers[node] = frame.callers
        return node

    def _repeated(
        self, entry: Entry, inputs: Inputs, frame: Frame, path: Path, scope: Scope
    ) -> Item | None:
        assert entry.repeat is not None
        value = evaluate(entry.repeat, self._with_vars({"i": 0, "in": _channels(inputs), **scope}))
        if isinstance(value, int | float) and value > MAX_LAYERS:
            raise too_many_layers(entry.repeat.place)
        try:
            count = whole_number(value, 0)
        except ValueProblem as problem:
            message = f"repeat {problem}, but is {describe(value)}"
            hint = "give the number of times to run, as in repeat: 2"
            raise Problem("bad-value", message, hint, entry.repeat.place) from None
        steps: list[Item | None] = []
        current = inputs[0]
        for index in range(count):
            arguments = entry.first if index == 0 else None
            own = (path.child(str(index)), {**scope, "i": index}, arguments)
            steps.append(step := self._once(entry, (current, *inputs[1:]), frame, *own))
            current = step.output if step else current
        if count == 0:
            self._skip(entry, inputs, frame)
        if not any(steps):
            return None
        return Group(path.name, "repeat", entry, inputs, current, tuple(steps), shares=path.shares)

    def _skip(self, entry: Entry, inputs: Inputs, frame: Frame) -> None:
        self.steps += 1
        if len(inputs) > 1:
            self.skips.append(Skip(entry, inputs, frame.callers))

    def _once(
        self,
        entry: Entry,
        inputs: Inputs,
        frame: Frame,
        path: Path,
        scope: Scope,
        arguments: Yaml | None = None,
    ) -> Item | None:
        self.steps += 1
        if len(self.nodes) >= MAX_LAYERS or self.steps > 4 * MAX_LAYERS:
            self._stop(too_many_layers(frame.callers[-1].place if frame.callers else entry.place))
        if entry.layer_class is None and "in" not in scope:
            scope = {**scope, "in": _channels(inputs)}
        if entry.condition is not None and not _holds(entry.condition, self._with_vars(scope)):
            self._skip(entry, inputs, frame)
            return None
        arguments = arguments or entry.arguments
        if entry.layer_class is not None:
            return self._leaf(entry, arguments, inputs, frame, path, scope)
        if frame.depth >= MAX_NESTING:
            message = f"blocks nest more than {MAX_NESTING} deep"
            self._stop(Problem("limit", message, "use repeat for what recurs", entry.place))
        frame = frame._replace(depth=frame.depth + 1)
        if entry.kind == "reuse":
            return self._reuse(entry, inputs, frame, path)
        if entry.kind == "seq":
            frame.slots[entry.input_slot] = inputs[0]
            steps = self._entries(entry.body, frame, path, scope)
            output = frame.slots[entry.body[-1].slot]
            known = {name: scope[name] for name in ("in", "i") if name in scope}
            return Group(path.name, "seq", entry, inputs, output, steps, None, known, path.shares)
        block = self.document.blocks[entry.kind]
        values = self._parameters(block, arguments, inputs, scope)
        callers = (Caller(path.name, entry.place), *frame.callers)
        inner = Frame(dict(zip(block.inputs, inputs, strict=True)), {}, callers, frame.depth)
        steps = self._entries(block.entries, inner, path, values)
        output = inner.slots[block.entries[-1].slot]
        return Group(
            path.name, "block", entry, inputs, output, steps, block.name, values, path.shares
        )

    def _with_vars(self, scope: Scope) -> Scope:
        """A scope holds only `in`, `i` and parameters, so that it is cheap to copy."""
        return ChainMap(scope, self.variables)  # type: ignore[arg-type]

    def _stop(self, problem: Problem) -> None:
        self.report.add(problem.diagnostic)
        raise Stop

    def _parameters(
        self, block: Block, arguments: Yaml, inputs: Inputs, scope: Scope
    ) -> dict[str, Any]:
        if block.broken:
            raise Unknown
        values: dict[str, Any] = {"in": _channels(inputs), "i": scope.get("i", 0)}
        for name, default in block.params.items():
            try:
                if name in arguments.data or default is None:
                    values[name] = evaluate(arguments.data[name], self._with_vars(scope))
                else:
                    values[name] = evaluate(default, self._with_vars(values))
            except Unknown:
                values[name] = UNKNOWN
        return values

    def _leaf(
        self, entry: Entry, arguments: Yaml, inputs: Inputs, frame: Frame, path: Path, scope: Scope
    ) -> Node:
        layer = self.leaves.layer(entry, arguments, self._with_vars(scope))
        like = frame.slots[entry.like] if entry.like else None
        start = (path.name, entry.kind, entry.place)
        try:
            layer, result = self.leaves.infer(entry, layer, inputs, like)
        except LayerError as error:
            node = self._add(Node(*start, layer, inputs, faulty=True), frame)
            given = arguments.get(error.key) if error.key else None
            place = given.place if given else entry.place
            found = Diagnostic("error", error.code, error.message, error.hint, place, frame.callers)
            self.report.add(found)
            if isinstance(error, SizeError):
                self.size_errors.append((found, node))
            return node
        shape, tensors, macs = result or (None, (), 0)
        return self._add(Node(*start, layer, inputs, shape, tensors, macs, path.shares), frame)

    def _reuse(self, entry: Entry, inputs: Inputs, frame: Frame, path: Path) -> Item | None:
        assert entry.target is not None
        if entry.target not in frame.done:  # inside a seq that has an error
            raise Unknown
        original, home, scope = frame.done[entry.target]
        if original is None:
            return None
        if not all(node.is_known for node in original.leaves()):
            raise Unknown
        callers = (Caller(path.name, entry.place), *frame.callers)
        again = Frame(dict(frame.slots), dict(frame.done), callers, frame.depth)
        shared, count = Path(path.name, home.shares or home.name), len(self.nodes)
        item = self._entry(entry.target, inputs, again, shared, scope)
        leaves = list(item.leaves()) if item else []
        if all(node.is_known for node in leaves) and _codes(leaves) != _codes(original.leaves()):
            del self.nodes[count:]
            name, first = entry.target.key, format_shape(original.inputs[0].shape or ())
            message = f"{name} was built for {first}, and {format_shape(inputs[0].shape or ())} "
            message += "needs other weights or sizes"
            hint = f"give it an input like its first, or use a new {entry.target.kind} here"
            raise Problem("shape-mismatch", message, hint, entry.place)
        return item


def _channels(inputs: Inputs) -> Any:
    return inputs[0].shape[0] if inputs[0].shape else UNKNOWN


def _holds(condition: Yaml, scope: Scope) -> bool:
    value = evaluate(condition, scope)
    if isinstance(value, int | float) or (value is None and condition.dynamic):
        return bool(value)
    if isinstance(value, str) and value.lower() in _SWITCH_WORDS:
        return _SWITCH_WORDS[value.lower()]
    message = f"if must be true or false, but is {describe(value)}"
    hint = "write a comparison, with $ before each var: if: $stride > 1"
    raise Problem("bad-value", message, hint, condition.place)


def _codes(nodes: Iterable[Node]) -> list[Any]:
    """What must be equal for two runs to share one module."""
    return [(node.key, node.layer.torch(*node.input_shapes)) for node in nodes if node.layer]
