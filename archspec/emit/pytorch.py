"""A network as PyTorch source that needs only torch: a class for each block, and `Model`."""

import re
from collections.abc import Iterator, Sequence
from graphlib import TopologicalSorter
from typing import NamedTuple

from archspec.compiler.graph import Graph, Group
from archspec.emit.holes import Mismatch
from archspec.emit.python_text import INDENT, WIDTH, Brackets, lay_out
from archspec.emit.torch_body import Body, Column, Line
from archspec.emit.torch_helpers import GLOBAL_NAMES, preamble
from archspec.emit.torch_signature import Namer, Signature
from archspec.emit.torch_variables import Variables
from archspec.language.document import walk
from archspec.language.limits import MAX_NESTING
from archspec.language.names import RESERVED_FOR_LAYERS
from archspec.layers.code import Call, Name

_LOOP_INDICES = ["i" * depth for depth in range(1, MAX_NESTING + 2)]


def pytorch_source(graph: Graph) -> str:
    """Only validated names and the `repr` of validated values reach the text."""
    body = "\n\n\n".join(_Writer(graph).classes())
    shapes = ", ".join("x".join(map(str, ("N", *(node.shape or ())))) for node in graph.inputs)
    about = f"{graph.name}: takes {shapes}; {graph.params:,} parameters."
    docstring = about.replace("\\", "\\\\").replace('"""', '\\"\\"\\"')
    docstring = "".join(c if c.isprintable() else ascii(c)[1:-1] for c in docstring)
    return f'"""{docstring}"""\n\n{preamble(body)}\n\n\n{body}\n'


class _Class(NamedTuple):
    methods: str
    signature: Signature


class _Writer:
    def __init__(self, graph: Graph) -> None:
        self.graph = graph
        self.class_names = Namer(GLOBAL_NAMES)
        self.constructors: dict[Group, Call] = {}

    def classes(self) -> Iterator[str]:
        calls: dict[str, list[Group]] = {}
        for group in _block_calls(self.graph.root):
            calls.setdefault(group.block or "", []).append(group)
        blocks = self.graph.document.blocks
        inner = {
            name: [entry.kind for entry in walk(blocks[name].entries) if entry.kind in calls]
            for name in calls
        }
        for name in TopologicalSorter(inner).static_order():
            for members, written in self._variants(calls[name]):
                title = self.class_names.fresh(_class_name(name))
                for number, group in enumerate(members):
                    self.constructors[group] = Call(title, written.signature.arguments(number))
                yield f"class {title}(nn.Module):\n{written.methods}"
        yield f"class Model(nn.Module):\n{self._write([self.graph.root]).methods}"

    def _variants(self, calls: list[Group]) -> list[tuple[list[Group], _Class]]:
        """One class for a block, or as few as its calls' differences in structure allow."""
        if written := self._attempt(calls):
            return [(calls, written)]
        alike: dict[str, list[Group]] = {}
        for call in calls:
            alike.setdefault(re.sub(r"#.*|\d+", "", self._write([call]).methods), []).append(call)
        variants: list[tuple[list[Group], _Class]] = []
        for bucket in alike.values():
            for batch in [bucket] if self._attempt(bucket) else [[call] for call in bucket]:
                for index, (members, _) in enumerate(variants):
                    if written := self._attempt(members + batch):
                        variants[index] = (members + batch, written)
                        break
                else:
                    variants.append((batch, self._write(batch)))
        return variants

    def _attempt(self, calls: list[Group]) -> _Class | None:
        try:
            return self._write(calls)
        except Mismatch:
            return None

    def _write(self, calls: Sequence[Group]) -> _Class:
        document = self.graph.document
        block = document.blocks.get(calls[0].block or "")
        entries, inputs = (block or document).entries, (block or document).inputs
        outputs = [entries[-1].slot] if block else document.outputs
        variables = Variables(entries, inputs, outputs, Namer(GLOBAL_NAMES))
        arguments = ", ".join(["self", *(variables.of[slot] for slot in inputs)])
        attributes = Namer([*RESERVED_FOR_LAYERS, *(entry.key for entry in entries)])
        body = Body(variables, attributes, self.constructors.__getitem__)
        body.channels[inputs[0]] = "$in"
        cases: Column = {(number,): call for number, call in enumerate(calls)}
        pieces = body.entries(entries, cases, lambda entry: f"self.{entry.key}")
        lines = [line for piece in pieces for line in piece.lines]
        result = ", ".join(variables.of[slot] for slot in outputs)
        if lines and lines[-1].text.startswith(f"{result} = "):
            lines[-1] = lines[-1]._replace(text=lines[-1].text.replace(f"{result} =", "return", 1))
        else:
            lines.append(Line(f"return {result}"))
        forward = "\n".join(map(_forward_line, lines))

        names = Namer([*self.class_names.taken, *_LOOP_INDICES])
        signature = Signature(block, calls, self.graph.vars, names)
        members = {e.key: p.module for e, p in zip(entries, pieces, strict=True) if p.module}
        members |= {k: v for k, v in body.stored.items() if re.search(rf"self\.{k}\b", forward)}
        assignments = [
            line
            for key, code in members.items()
            for line in lay_out(signature.fill(code), INDENT * 2, f"self.{key} = ")
        ]
        parameters = tuple(map(Name, ["self", *signature.parameters()]))
        header = lay_out(Brackets("def __init__(", parameters, "):"), INDENT)
        constructor = "\n".join([*header, f"{INDENT * 2}super().__init__()", *assignments])
        return _Class(f"{constructor}\n\n{INDENT}def forward({arguments}):\n{forward}", signature)


def _forward_line(line: Line) -> str:
    text = INDENT * 2 + line.text
    commented = f"{text}  # {line.comment}"
    return commented if line.comment and len(commented) <= WIDTH else text


def _class_name(block: str) -> str:
    name = "".join(part[:1].upper() + part[1:] for part in block.split("_"))
    return name if name.isascii() else f"Block_{block}"


def _block_calls(group: Group) -> Iterator[Group]:
    """The calls that have weights of their own."""
    for child in group.children:
        if isinstance(child, Group) and child.shares is None:
            if child.kind == "block":
                yield child
            yield from _block_calls(child)
