"""Expressions such as `$width * 4`: a walk over a whitelisted syntax tree, never `eval`."""

import ast
import math
import operator
import re
from collections.abc import Callable, Collection, Mapping
from contextlib import suppress
from functools import lru_cache
from typing import Any, NamedTuple

from archspec.language.diagnostics import Problem, shorten
from archspec.language.limits import (
    MAX_EXPRESSION_LENGTH,
    MAX_NESTING,
    MAX_NUMBER,
    MAX_RESULT_VALUES,
)
from archspec.language.tree import Yaml, describe
from archspec.layers.spelling import suggest

Scope = Mapping[str, Any]
UNKNOWN: Any = object()  # the value of a name whose error has been reported
MARK = "var__"  # stands for $ in the syntax tree


class Unknown(Exception):
    """An expression depends on a value that an earlier error hides."""


class ExpressionError(Exception):
    def __init__(self, message: str, hint: str) -> None:
        super().__init__(message)
        self.message, self.hint = message, hint


def round8(width: float) -> int:
    """torchvision's rounding of widths: to a multiple of 8, losing at most a tenth."""
    rounded = max(8, int(width + 4) // 8 * 8)
    return rounded + 8 if rounded < 0.9 * width else rounded


def _power(base: float, exponent: float) -> Any:
    if abs(base) > 1 and exponent * math.log10(abs(base)) > math.log10(MAX_NUMBER):
        raise OverflowError
    return base**exponent


_ROUNDINGS: dict[str, Callable[[Any], Any]] = {
    **{"abs": abs, "int": int, "round": round, "round8": round8},
    **{"ceil": math.ceil, "floor": math.floor},
}
_SUMMARIES: dict[str, Callable[[Any], Any]] = {"min": min, "max": max, "sum": sum, "len": len}
HELPERS = (*_ROUNDINGS, *_SUMMARIES)
_OPERATORS: dict[type, Callable[..., Any]] = {
    **{ast.Add: operator.add, ast.Sub: operator.sub, ast.Mult: operator.mul, ast.Pow: _power},
    **{ast.Div: operator.truediv, ast.FloorDiv: operator.floordiv, ast.Mod: operator.mod},
    ast.USub: operator.neg,
    ast.UAdd: operator.pos,
    **{ast.Eq: operator.eq, ast.NotEq: operator.ne, ast.Lt: operator.lt, ast.LtE: operator.le},
    **{ast.Gt: operator.gt, ast.GtE: operator.ge},
}
_ALLOWED = {
    *_OPERATORS,
    *(ast.BinOp, ast.UnaryOp, ast.BoolOp, ast.And, ast.Or, ast.Compare, ast.IfExp, ast.Call),
    *(ast.Not, ast.Subscript, ast.List, ast.Name, ast.Constant, ast.Load),
}
_CONSTANTS = {"true": True, "false": False, "null": None}
# Python would warn about these or skip them: escapes, comments, and a number touching a word.
_UNREADABLE = rf"[\\#]|{MARK}|(?<![\w$])\d[\d_.]*(?!e[-+]?\d)[^\W\d_]"
_GRAMMAR = f"use + - * / // % **, comparisons, and, or, not, a if c else b, {', '.join(HELPERS)}"
_SLIPS = {
    r"(?<![=!<>])=(?!=)": "compare with ==",
    r"&&|\|\||!(?!=)": "write and, or and not as words",
    r"\?": "write a choice as a if condition else b",
    r"\d\$|[ \d]x[ $]|×": "multiply with *",
}


class Expression(NamedTuple):
    tree: ast.expr
    names: tuple[str, ...]  # written with $
    words: tuple[str, ...]  # written without: text, such as relu


@lru_cache(maxsize=4096)
def parse_expression(text: str) -> Expression:
    if len(text) > MAX_EXPRESSION_LENGTH:
        raise ExpressionError(f"is over {MAX_EXPRESSION_LENGTH} characters", "split it into vars")
    if "${" in text or "$(" in text:
        raise ExpressionError("has a bracket after $", "write a var as $name, as in $width * 2")
    slips = (advice for pattern, advice in _SLIPS.items() if re.search(pattern, text))
    if re.search(_UNREADABLE, text):
        raise ExpressionError("is not a complete expression", next(slips, _GRAMMAR))
    try:
        tree = ast.parse(re.sub(r"\$(?=\w)", MARK, " ".join(text.split())), mode="eval").body
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        raise ExpressionError("is not a complete expression", next(slips, _GRAMMAR)) from None
    names: list[str] = []
    _check_grammar(tree, names, 0)
    return Expression(
        tree,
        tuple(name.removeprefix(MARK) for name in names if name.startswith(MARK)),
        tuple(name for name in names if not name.startswith(MARK)),
    )


def _check_grammar(node: ast.AST, names: list[str], depth: int) -> None:
    if depth > MAX_NESTING:
        raise ExpressionError(f"nests more than {MAX_NESTING} deep", "split it into vars")
    if isinstance(node, ast.BitXor):
        raise ExpressionError("uses ^", "write a power as **")
    odd_constant = isinstance(node, ast.Constant) and not isinstance(node.value, int | float | str)
    if type(node) not in _ALLOWED or odd_constant:
        raise ExpressionError("uses something that expressions do not have", _GRAMMAR)
    children = list(ast.iter_child_nodes(node))
    if isinstance(node, ast.Call):
        called = ast.unparse(children.pop(0)).replace(MARK, "$")
        if called not in HELPERS:
            raise ExpressionError(f"calls {called}", f"the helpers are {', '.join(HELPERS)}")
    elif isinstance(node, ast.Name):
        names.append(node.id)
    for child in children:
        _check_grammar(child, names, depth + 1)


def _number(value: Any) -> Any:
    if not isinstance(value, int | float):
        hint = "a var needs its $, and only numbers and true or false can be computed with"
        raise ExpressionError(f"needs a number where it has {describe(value)}", hint)
    if not abs(value) <= MAX_NUMBER:
        raise OverflowError
    return value


def _truth(value: Any) -> bool:
    return value is not None and bool(_number(value))


def compute(node: Any, scope: Scope) -> Any:
    """The value of a checked syntax tree, with Python's own arithmetic."""
    match node:
        case ast.Name(name) if name.startswith(MARK):
            value = scope[name.removeprefix(MARK)]
            if value is UNKNOWN:
                raise Unknown
            return value
        case ast.Name(word):
            return _CONSTANTS.get(word, word)
        case ast.Constant(constant):
            return constant if isinstance(constant, str) else _number(constant)
        case ast.BinOp(left, sign, right):
            operands = (_number(compute(left, scope)), _number(compute(right, scope)))
            return _number(_OPERATORS[type(sign)](*operands))
        case ast.UnaryOp(ast.Not(), operand):
            return not _truth(compute(operand, scope))
        case ast.UnaryOp(unary, operand):
            return _OPERATORS[type(unary)](_number(compute(operand, scope)))
        case ast.BoolOp(joiner, parts):
            for part in parts:
                value = compute(part, scope)
                if _truth(value) == isinstance(joiner, ast.Or):
                    break
            return value
        case ast.Compare(left, signs, rest):
            values = [compute(part, scope) for part in (left, *rest)]
            return all(map(_compare, signs, values, values[1:]))
        case ast.IfExp(test, body, other):
            return compute(body if _truth(compute(test, scope)) else other, scope)
        case ast.List(items):
            return _bounded([compute(item, scope) for item in items])
        case ast.Subscript(container, index):
            return _item(compute(container, scope), compute(index, scope))
    return _call(node.func.id, [compute(argument, scope) for argument in node.args])


def _compare(sign: ast.cmpop, left: Any, right: Any) -> Any:
    same_sort = type(left) is type(right) or left is None or right is None
    if not (isinstance(sign, ast.Eq | ast.NotEq) and same_sort):
        left, right = _number(left), _number(right)
    return _OPERATORS[type(sign)](left, right)


def _item(container: Any, index: Any) -> Any:
    if isinstance(container, dict) and isinstance(index, str | int) and str(index) in container:
        return container[str(index)]
    if not isinstance(container, list):
        raise ExpressionError(
            f"finds no {describe(index)} in {describe(container)}", "index a list"
        )
    if _number(index) != int(index) or not -len(container) <= index < len(container):
        hint = f"items count from 0, and this list has {len(container)}"
        raise ExpressionError(f"asks for item {index} of {describe(container)}", hint)
    return container[int(index)]


def _call(name: str, arguments: list[Any]) -> Any:
    if name in _ROUNDINGS and len(arguments) == 1:
        return _ROUNDINGS[name](_number(arguments[0]))
    is_one_list = len(arguments) == 1 and isinstance(arguments[0], list)
    items = arguments[0] if is_one_list else arguments
    if name == "len" and is_one_list:
        return len(items)
    if name in ("min", "max", "sum") and items:
        with suppress(TypeError):
            return _number(_SUMMARIES[name](items))
    wanted = "one number" if name in _ROUNDINGS else "a list of numbers"
    raise ExpressionError(f"gives {name} the wrong arguments", f"{name} takes {wanted}")


def _bounded(result: Any) -> Any:
    """Refuse lists that double at every var, or that nest without end."""
    level, count = [result], 0
    for _ in range(MAX_NESTING):
        groups = [
            v.values() if isinstance(v, dict) else v for v in level if type(v) in (list, dict)
        ]
        count += sum(map(len, groups))
        if count > MAX_RESULT_VALUES:
            break
        level = [item for group in groups for item in group]
        if not level:
            return result
    raise ExpressionError(f"builds over {MAX_RESULT_VALUES:,} values or nests too deep", "use less")


def check_names(value: Yaml, known: Collection[str]) -> None:
    """Raise Problem unless each expression in `value` is well formed and uses known names."""
    if not value.dynamic:
        return
    for child in value.children():
        check_names(child, known)
    if not value.is_scalar:
        return
    try:
        expression = parse_expression(value.text)
    except ExpressionError as error:
        raise _problem(error, value) from None
    for word in expression.words:
        if word in known:
            message = f"{word} has no $ in {shorten(value.text)}"
            raise Problem("bad-expression", message, f"write ${word}", value.place)
    for name in expression.names:
        if name not in known:
            message = f"${name} is not defined here"
            raise Problem("unknown-var", message, _var_hint(name, known), value.place)


def _var_hint(name: str, known: Collection[str]) -> str:
    if name == "in":
        return "$in is the channels entering a block; outside one, write the number or use a var"
    if name == "i":
        return "$i counts repetitions, so it needs repeat on this layer or a block around it"
    meant = suggest(name, [other for other in known if other not in ("i", "in")])
    return f"did you mean ${meant}?" if meant else f"define it first, as in vars: {{{name}: 1}}"


def evaluate(value: Yaml, scope: Scope) -> Any:
    """The plain value, after `check_names`; raises Problem, or Unknown after an earlier error."""
    if not value.dynamic:
        return value.plain()
    try:
        if value.is_scalar:
            return compute(parse_expression(value.text).tree, scope)
        if value.is_list:
            return _bounded([evaluate(item, scope) for item in value.data])
        return _bounded({key: evaluate(item, scope) for key, item in value.data.items()})
    except (ExpressionError, ArithmeticError) as error:
        raise _problem(error, value) from None


def _problem(error: Exception, value: Yaml) -> Problem:
    shown = value.describe()
    if isinstance(error, ExpressionError):
        return Problem("bad-expression", f"{shown} {error.message}", error.hint, value.place)
    if isinstance(error, ZeroDivisionError):
        message, hint = f"{shown} divides by zero", "check the values of its vars"
        return Problem("bad-expression", message, hint, value.place)
    message = f"{shown} reaches a number beyond {MAX_NUMBER:.0e}"
    return Problem("limit", message, "check its powers and products", value.place)
