"""A network as Keras 3 source: a function for each block, and `build_model()`. Channels last."""

import re
from collections.abc import Iterator, Sequence
from typing import Any

from archspec.compiler.graph import Graph, Group
from archspec.emit.blocks import Definition, calls_by_block, variants
from archspec.emit.guesses import Column
from archspec.emit.keras_body import Apply, Body, For, If, first_steps
from archspec.emit.keras_helpers import GLOBAL_NAMES, HELPERS, IMPORTS
from archspec.emit.keras_names import SEPARATOR, name_part
from archspec.emit.keras_steps import Unsupported, channels_last
from archspec.emit.module_text import module_text
from archspec.emit.python_text import INDENT, Brackets, commented, lay_out, render
from archspec.emit.signature import Namer, Signature
from archspec.emit.variables import LOOP_INDICES, Variables
from archspec.language.diagnostics import Diagnostic, SpecError
from archspec.layers.code import INPUT_CHANNELS, Arg, Call, Name


def keras_source(graph: Graph, constants: Sequence[str] = (), loads_weights: bool = False) -> str:
    """Raises SpecError for what Keras cannot express.

    With `loads_weights`, the model loads the file that `constants` names as WEIGHTS.
    """
    _require_support(graph)
    writer = _Writer(graph)
    body = "\n\n\n".join([*constants, *writer.functions(), writer.builder(loads_weights)])
    shapes = (("N", *channels_last(node.shape or ())) for node in graph.inputs)
    taken = ", ".join("x".join(map(str, shape)) for shape in shapes)
    return module_text(graph, taken, body, HELPERS, IMPORTS)


def shared_keys(graph: Graph) -> set[str]:
    """The layers whose weights are used more than once."""
    return {node.key for node in graph.nodes if node.shares and node.tensors}


def _require_support(graph: Graph) -> None:
    found = {}
    for node in graph.nodes:
        try:
            first_steps(node, False)
        except Unsupported as fault:
            hint = f"{fault.hint}, or export to pytorch or onnx"
            found[node.place] = Diagnostic(
                "error", "cannot-export", fault.message, hint, node.place
            )
    if found:
        raise SpecError(found.values())


class _Writer:
    def __init__(self, graph: Graph) -> None:
        self.graph, self.shared = graph, shared_keys(graph)
        self.function_names = Namer([*GLOBAL_NAMES, *LOOP_INDICES, "x", "inputs"])
        self.calls: dict[Group, Call] = {}

    def functions(self) -> Iterator[str]:
        for name, calls in calls_by_block(self.graph, reused=True):
            for members, written in variants(calls, self._function):
                title = self.function_names.fresh(name)
                for number, group in enumerate(members):
                    passed = written.signature.arguments(number)
                    self.calls[group] = Call(title, tuple(filter(_is_passed, passed)))
                yield f"def {title}{written.text}"

    def _names(self) -> Namer:
        return Namer(self.function_names.taken - {"x", "inputs"})

    def _function(self, calls: Sequence[Group]) -> Definition:
        block, names = self.graph.document.blocks[calls[0].block or ""], self._names()
        signature = Signature(block, calls, self.graph.vars, names)
        variables = Variables(block.entries, block.inputs, [block.entries[-1].slot], names)
        inputs = [variables.of[slot] for slot in block.inputs]
        cases: Column = {(number,): call for number, call in enumerate(calls)}
        body = Body(variables, self.calls.__getitem__, self.shared)
        statements = signature.fill(body.entries(block.entries, cases, f"{{name}}{SEPARATOR}"))
        result = variables.of[block.entries[-1].slot]
        match statements:
            case [*others, Apply() as last] if last.target == result:
                lines = [*_lines(others, INDENT), *_apply_lines(last, INDENT, "return ")]
            case _:
                lines = [*_lines(statements, INDENT), f"{INDENT}return {result}"]
        parameters = []
        for argument, text in zip(signature.arguments(0), signature.parameters(), strict=True):
            if _is_passed(argument):
                parameters.append(text)
            else:
                lines.insert(0, f"{INDENT}{argument.name} = {inputs[0]}.shape[-1]")
        start = f"def {block.name}"
        items = tuple(map(Name, [*inputs, *parameters, "*", "name"]))
        header = lay_out(Brackets(f"{start}(", items, "):"), "")
        return Definition("\n".join([*header, *lines]).removeprefix(start), signature)

    def builder(self, loads_weights: bool) -> str:
        graph, document, names = self.graph, self.graph.document, self._names()
        signature = Signature(None, [graph.root], graph.vars, names)
        variables = Variables(document.entries, document.inputs, document.outputs, names)
        if len(graph.inputs) == 1:  # the model needs its input after the running variable moves on
            variables.running = variables.of[document.inputs[0]]
            variables.of[document.inputs[0]] = names.fresh("inputs")
        inputs = [variables.of[slot] for slot in document.inputs]
        lines = [f"{INDENT}SHARED.clear()"] if self.shared else []
        for variable, node in zip(inputs, graph.inputs, strict=True):
            shape = Arg("shape", channels_last(node.shape or ()))
            call = Call("keras.Input", (shape, Arg("name", name_part(node.name), None)))
            lines += lay_out(call, INDENT, f"{variable} = ")
        body = Body(variables, self.calls.__getitem__, self.shared)
        lines += _lines(
            signature.fill(body.entries(document.entries, {(0,): graph.root}, "")), INDENT
        )
        title = "_".join(re.findall("[a-z0-9]+", graph.name.lower())) or "model"
        ends = (inputs, [variables.of[slot] for slot in document.outputs])
        tensors = (Arg("tensors", _one_or_list(end)) for end in ends)
        model = Call("keras.Model", (*tensors, Arg("name", title, None)))
        if not loads_weights:
            return "\n".join(["def build_model():", *lines, *lay_out(model, INDENT, "return ")])
        about = f'{INDENT}"""The trained model; with weights=None, a fresh one."""'
        lines += lay_out(model, INDENT, "model = ")
        ending = ["if weights is not None:", f"{INDENT}model.load_weights(weights)", "return model"]
        lines += [INDENT + line for line in ending]
        return "\n".join(["def build_model(weights=WEIGHTS):", about, *lines])


def _is_passed(argument: Arg) -> bool:
    """A function reads its input's channels from the tensor."""
    return argument.origin != INPUT_CHANNELS


def _one_or_list(variables: Sequence[str]) -> Name | list[Name]:
    return Name(variables[0]) if len(variables) == 1 else list(map(Name, variables))


def _joined(statements: list[Any]) -> list[Any]:
    """Neighbours with the same condition share one `if`."""
    joined: list[Any] = []
    for statement in statements:
        match joined[-1:], statement:
            case [If(test, body, otherwise)], If() if test == statement.condition:
                joined[-1] = If(test, body + statement.body, otherwise + statement.otherwise)
            case _:
                joined.append(statement)
    return joined


def _lines(statements: list[Any], indent: str) -> Iterator[str]:
    for statement in _joined(statements):
        match statement:
            case If(condition, body, otherwise):
                yield f"{indent}if {render(condition)}:"
                yield from _lines(body, indent + INDENT)
                if otherwise:
                    yield f"{indent}else:"
                    yield from _lines(otherwise, indent + INDENT)
            case For(variable, start, stop, body):
                steps = Call("range", (Arg("start", start),) * bool(start) + (Arg("stop", stop),))
                yield f"{indent}for {variable} in {render(steps)}:"
                yield from _lines(body, indent + INDENT)
            case _:
                yield from _apply_lines(statement, indent, f"{statement.target} = ")


def _apply_lines(statement: Apply, indent: str, prefix: str) -> list[str]:
    step, sources = statement.step, statement.sources
    if step is None:
        return [f"{indent}{prefix}{sources[0]}"]
    call = step.call
    if step.form == "layer":
        lines = lay_out(call, indent, prefix, f"({render(_one_or_list(sources))})")
    elif step.form == "function":
        inputs = (Arg("input", Name(source)) for source in sources)
        lines = lay_out(call._replace(args=(*inputs, *call.args)), indent, prefix)
    else:
        slots = {argument.name: render(argument.value) for argument in call.args}
        lines = [indent + prefix + call.function.format(*sources, **slots)]
    return [*lines[:-1], commented(lines[-1], statement.comment)]
