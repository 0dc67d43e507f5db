"""A generated class's or function's arguments: the block's parameters, wherever they fit.

An expression of the spec is used only if it gives the very value that the compiler found, in
every call. Whatever no expression explains becomes an argument of its own.
"""

import ast
import keyword
from collections.abc import Iterable, Mapping, Sequence
from copy import deepcopy
from typing import Any

from archspec.compiler.graph import Group
from archspec.emit.holes import Comprehension, Conditional, Hole, Progression, map_holes
from archspec.emit.python_text import Clauses, render
from archspec.language.entries import Block
from archspec.language.expressions import MARK, ExpressionError, compute, parse_expression
from archspec.layers.code import INPUT_CHANNELS, POSITIONAL, Arg, Call, Name

_BY_KEYWORD: Any = object()  # a default that no value equals
_OWN_NAMES = {"in": "in_channels", "i": "index"}
_WORDS = {"true": True, "false": False}
IDENTITY = Call("nn.Identity")


class Namer:
    def __init__(self, taken: Iterable[str]) -> None:
        self.taken = {*taken, *keyword.kwlist}

    def fresh(self, wanted: str) -> str:
        name, count = wanted, 1
        while name in self.taken:
            count += 1
            name = f"{wanted}{'_' * wanted[-1].isdigit()}{count}"
        self.taken.add(name)
        return name


def _tidy(value: Any) -> Any:
    if isinstance(value, list):
        return tuple(map(_tidy, value))
    return int(value) if isinstance(value, float) and value.is_integer() else value


class _ToPython(ast.NodeTransformer):
    """Vars become their values. For `whole` numbers, such as sizes, / becomes //."""

    def __init__(
        self, variables: Mapping[str, Any], parameters: Iterable[str], whole: bool
    ) -> None:
        self.variables, self.parameters, self.whole = variables, set(parameters), whole
        self.used: list[ast.Name] = []
        self.possible = True

    def visit_Name(self, node: ast.Name) -> ast.AST:
        name = node.id.removeprefix(MARK)
        if name == node.id:
            return ast.Constant(_WORDS.get(name, name))
        if name in self.parameters:
            self.used.append(node)
            return node
        value = _tidy(self.variables.get(name))
        self.possible &= isinstance(value, int | float | str)
        return ast.parse(repr(value), mode="eval").body

    def visit_Div(self, node: ast.Div) -> ast.AST:
        return ast.FloorDiv() if self.whole else node

    def visit_Call(self, node: ast.Call) -> ast.AST:
        name = ast.unparse(node.func)
        # Python's min, max and sum take their arguments more strictly than ours do.
        self.possible &= name in ("abs", "int", "round", "round8") or (
            name in ("min", "max") and len(node.args) > 1
        )
        node.args = [self.visit(argument) for argument in node.args]
        return node

    def visit_Subscript(self, node: ast.Subscript) -> ast.AST:
        self.possible = False
        return node

    def visit_List(self, node: ast.List) -> ast.AST:
        self.possible = False
        return node


class Signature:
    """Fills the holes of one class, and collects the arguments that this takes."""

    def __init__(
        self,
        block: Block | None,
        calls: Sequence[Group],
        variables: Mapping[str, Any],
        names: Namer,
    ) -> None:
        self.block, self.variables, self.names = block, variables, names
        self.scopes = [{k: _tidy(v) for k, v in call.arguments.items()} for call in calls]
        # The spec's own parameters choose first, so that one called index keeps that name.
        keys = sorted(self.scopes[0], key=lambda key: key in _OWN_NAMES)
        chosen = {key: names.fresh(_OWN_NAMES.get(key, key)) for key in keys}
        self.python_names = {key: chosen[key] for key in self.scopes[0]}
        self.used: set[str] = set()
        self.extra: dict[str, dict[int, Any]] = {}
        self.lent: dict[str, str] = {}
        self.known = [f"${key}" for key in self.scopes[0] if key != "i"]

    def fill(self, code: Any) -> Any:
        """`code` with expressions for its holes, ready to render."""
        return _spelled_out(map_holes(code, self._value))

    def _value(self, hole: Hole) -> Any:
        values = {case[0]: value for case, value in hole.values.items()}
        for text in (*hole.guesses, *(() if hole.is_constant else self.known)):
            if expression := self._verified(text, values):
                if text not in self.known:
                    self.known.append(text)
                return expression
        if hole.is_constant:
            return hole.any_value
        for name in filter(None, map(self.lent.get, hole.guesses)):
            merged = values | self.extra[name]
            if all(repr(merged[call]) == repr(value) for call, value in values.items()):
                self.extra[name] = merged  # an earlier use was skipped in some calls
        for name, given in self.extra.items():
            if all(call in given and repr(given[call]) == repr(v) for call, v in values.items()):
                return Name(name)
        # A parameter that is spelt otherwise in Python, such as an activation, keeps its name.
        lent = next(
            (g[1:] for g in hole.guesses if g[1:] in self.python_names.keys() - self.used), ""
        )
        name = self.python_names.pop(lent) if lent else self.names.fresh(hole.name)
        self.extra[name] = values
        if lent:
            self.lent[f"${lent}"] = name
        return Name(name)

    def _verified(self, text: str, values: Mapping[int, Any]) -> Name | None:
        whole = not all(type(value) is float for value in values.values())
        translator = _ToPython(self.variables, self.python_names, whole)
        try:
            tree = translator.visit(deepcopy(parse_expression(text).tree))
            if not translator.used or not translator.possible:
                return None
            results = [compute(tree, scope) for scope in self.scopes]
        except (ExpressionError, ArithmeticError):
            return None
        for call, value in values.items():
            fits = type(results[call]) in ((int, float) if type(value) is float else (type(value),))
            if not fits or results[call] != value:
                return None
        for node in translator.used:
            self.used.add(key := node.id.removeprefix(MARK))
            node.id = self.python_names[key]
        return Name(ast.unparse(tree))

    def arguments(self, call: int) -> tuple[Arg, ...]:
        """What the call with this number passes, in the constructor's order."""
        required, optional = [], []
        for key in sorted(self.python_names, key=lambda key: key == "i"):
            if key in self.used:
                origin = INPUT_CHANNELS if key == "in" else key
                argument = Arg(self.python_names[key], self.scopes[call][key], origin=origin)
                default = self.block.params.get(key) if self.block else None
                if default is not None and not default.dynamic and not default.is_mapping:
                    optional.append(argument._replace(default=_tidy(default.plain())))
                else:
                    required.append(argument)
        extra = [Arg(name, values.get(call), _BY_KEYWORD) for name, values in self.extra.items()]
        return (*required, *extra, *optional)

    def parameters(self) -> list[str]:
        return [
            argument.name
            if argument.default is POSITIONAL or argument.default is _BY_KEYWORD
            else f"{argument.name}={render(argument.default)}"
            for argument in self.arguments(0)
        ]


def _spelled_out(code: Any) -> Any:
    """Turn loops and conditions, whose holes are filled, into text."""
    match code:
        case Progression(start, step, index):
            term = index if step == 1 else f"({render(_spelled_out(step))}) * {index}"
            total = term if start == 0 else f"({render(_spelled_out(start))}) + {term}"
            return Name(ast.unparse(ast.parse(total)).replace("+ -", "- "))  # drops spare brackets
        case Conditional(condition, module):
            test = render(_spelled_out(condition))
            test = f"({test})" if " if " in test else test
            return Clauses("", _spelled_out(module), (f"if {test}", f"else {render(IDENTITY)}"), "")
        case Comprehension(module, repeats, index):
            body = _spelled_out(module)
            variable = index if _mentions(module, index) else "_"
            count = render(_spelled_out(repeats))
            return Clauses("*[", body, (f"for {variable} in range({count})",), "]")
        case Arg():
            return code._replace(value=_spelled_out(code.value))
        case list([Comprehension() as only]):
            return _spelled_out(only)._replace(opening="[")
        case list():
            return [_spelled_out(item) for item in code]
        case tuple() if type(code) is tuple:
            return tuple(map(_spelled_out, code))
        case tuple():
            return type(code)(*map(_spelled_out, code))
    return code


def _mentions(code: Any, index: str) -> bool:
    if isinstance(code, Progression) and code.variable == index:
        return True
    return isinstance(code, tuple | list) and any(_mentions(item, index) for item in code)
