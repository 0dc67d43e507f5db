"""A network as PyTorch source that needs only torch: a class for each block, and `Model`."""

import re
from collections.abc import Iterator, Sequence

from archspec.compiler.graph import Graph, Group
from archspec.emit.blocks import Definition, calls_by_block, variants
from archspec.emit.guesses import Column
from archspec.emit.module_text import module_text
from archspec.emit.python_text import INDENT, Brackets, commented, lay_out
from archspec.emit.signature import Namer, Signature
from archspec.emit.torch_body import Body, Line
from archspec.emit.torch_helpers import GLOBAL_NAMES, HELPERS, IMPORTS
from archspec.emit.variables import LOOP_INDICES, Variables
from archspec.language.names import RESERVED_FOR_LAYERS
from archspec.layers.code import Call, Name


def pytorch_source(graph: Graph, epilogue: Sequence[str] = ()) -> str:
    """Only validated names and the `repr` of validated values reach the text."""
    body = "\n\n\n".join([*_Writer(graph).classes(), *epilogue])
    shapes = ", ".join("x".join(map(str, ("N", *(node.shape or ())))) for node in graph.inputs)
    return module_text(graph, shapes, body, HELPERS, IMPORTS)


class _Writer:
    def __init__(self, graph: Graph) -> None:
        self.graph = graph
        self.class_names = Namer(GLOBAL_NAMES)
        self.constructors: dict[Group, Call] = {}

    def classes(self) -> Iterator[str]:
        for name, calls in calls_by_block(self.graph, reused=False):
            for members, written in variants(calls, self._write):
                title = self.class_names.fresh(_class_name(name))
                for number, group in enumerate(members):
                    self.constructors[group] = Call(title, written.signature.arguments(number))
                yield f"class {title}(nn.Module):\n{written.text}"
        yield f"class Model(nn.Module):\n{self._write([self.graph.root]).text}"

    def _write(self, calls: Sequence[Group]) -> Definition:
        document = self.graph.document
        block = document.blocks.get(calls[0].block or "")
        entries, inputs = (block or document).entries, (block or document).inputs
        outputs = [entries[-1].slot] if block else document.outputs
        variables = Variables(entries, inputs, outputs, Namer(GLOBAL_NAMES))
        arguments = ", ".join(["self", *(variables.of[slot] for slot in inputs)])
        attributes = Namer([*RESERVED_FOR_LAYERS, *(entry.key for entry in entries)])
        body = Body(variables, attributes, self.constructors.__getitem__)
        cases: Column = {(number,): call for number, call in enumerate(calls)}
        pieces = body.entries(entries, cases, lambda entry: f"self.{entry.key}")
        lines = [line for piece in pieces for line in piece.lines]
        result = ", ".join(variables.of[slot] for slot in outputs)
        if lines and lines[-1].text.startswith(f"{result} = "):
            lines[-1] = lines[-1]._replace(text=lines[-1].text.replace(f"{result} =", "return", 1))
        else:
            lines.append(Line(f"return {result}"))
        forward = "\n".join(commented(INDENT * 2 + line.text, line.comment) for line in lines)

        names = Namer([*self.class_names.taken, *LOOP_INDICES])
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
        return Definition(
            f"{constructor}\n\n{INDENT}def forward({arguments}):\n{forward}", signature
        )


def _class_name(block: str) -> str:
    name = "".join(part[:1].upper() + part[1:] for part in block.split("_"))
    return name if name.isascii() else f"Block_{block}"
