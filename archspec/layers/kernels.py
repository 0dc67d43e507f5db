"""The `weights` argument of a convolution: kernels fixed by hand or by name."""

from typing import Annotated, Any

from pydantic import Field, PlainValidator, WithJsonSchema

from archspec.layers.base import LayerError, Shape, format_shape
from archspec.layers.fields import ValueProblem
from archspec.layers.init import is_number
from archspec.layers.spelling import suggest

Nested = tuple[Any, ...]  # numbers, nested to any depth

_FIRST_COLUMNS = {"prewitt": (1, 1, 1), "sobel": (1, 2, 1), "scharr": (3, 10, 3)}
NAMED_KERNELS: dict[str, Nested] = {}
for _name, _column in _FIRST_COLUMNS.items():
    NAMED_KERNELS[f"{_name}_x"] = tuple((value, 0, -value) for value in _column)
    NAMED_KERNELS[f"{_name}_y"] = tuple(zip(*NAMED_KERNELS[f"{_name}_x"], strict=True))


def nested_shape(values: Any) -> Shape:
    if not isinstance(values, tuple):
        return ()
    shapes = {nested_shape(item) for item in values}
    if len(shapes) != 1:
        raise ValueProblem(
            "must be rows of one length, and kernels of one size",
            "write a matrix such as [[1, 0, -1], [1, 0, -1], [1, 0, -1]]",
        )
    return (len(values), *shapes.pop())


def _numbers(value: Any) -> Any:
    if isinstance(value, list | tuple):
        return tuple(map(_numbers, value))
    if is_number(value):
        return value
    name = str(value).lower()
    if name not in NAMED_KERNELS:
        meant = suggest(name, NAMED_KERNELS)
        hint = f"did you mean {meant}?" if meant else f"the names are {', '.join(NAMED_KERNELS)}"
        if not name[:1].isalpha():
            hint = "write each cell as a decimal, such as 0.111 for 1/9, with commas between them"
        raise ValueProblem("must be numbers or the names of kernels", hint)
    return NAMED_KERNELS[name]


def _weights(value: Any) -> Nested | None:
    if value is None:
        return None
    numbers: Nested = _numbers(value)
    if not nested_shape(numbers):
        raise ValueProblem("must be a matrix, a list of matrices, or names")
    return numbers


FixedWeights = Annotated[
    Nested | None,
    PlainValidator(_weights),
    WithJsonSchema({"anyOf": [{"enum": list(NAMED_KERNELS)}, {"type": "array"}]}),
    Field(description="Fixed kernels: a matrix, a list of them, or names such as sobel_x."),
]


def as_filters(weights: Nested, shape: Shape) -> Nested:
    """The kernels as filters × channels × window, where one channel stands for all."""
    rank, given = len(shape) - 1, nested_shape(weights)
    if len(given) == rank:
        return ((weights,),)
    if len(given) == rank + 1:
        return tuple((kernel,) for kernel in weights)
    if len(given) == rank + 2:
        return weights
    raise LayerError(
        "wrong-rank",
        f"weights are {format_shape(given)}, but the input {format_shape(shape)} is {rank}-D",
        f"give a kernel with {rank} axes, or a list of such kernels",
        "weights",
    )
