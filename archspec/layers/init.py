"""The `init` argument: how a layer's weights and bias start."""

from typing import Annotated, Any, NamedTuple

from pydantic import Field, PlainValidator, WithJsonSchema

from archspec.layers.code import Arg, Call, Name
from archspec.layers.fields import LARGEST_FLOAT, ValueProblem
from archspec.layers.spelling import suggest

# Schemes that work out their scale from a weight matrix, which a bias is not.
_MATRIX_SCHEMES = (
    *("kaiming_normal", "kaiming_uniform", "xavier_normal", "xavier_uniform", "orthogonal"),
)
_SCALED_SCHEMES = ("normal", "truncated_normal", "uniform")
_CONSTANTS = {"zeros": 0.0, "ones": 1.0}
_NAMES = (*_MATRIX_SCHEMES, *_CONSTANTS)


class Scheme(NamedTuple):
    name: str  # a matrix scheme, a scaled scheme or "constant"
    value: float = 0.0

    def __str__(self) -> str:
        return self.name if self.name in _MATRIX_SCHEMES else f"{self.name} {self.value:g}"

    def torch(self) -> Name | Call:
        """A function that fills a tensor."""
        value = self.value
        if self.name in _MATRIX_SCHEMES:
            return Name(f"nn.init.{self.name}_")
        if self == ("constant", 0):
            return Name("nn.init.zeros_")
        function, keywords = {
            "constant": ("constant_", {"val": value}),
            "normal": ("normal_", {"std": value}),
            "uniform": ("uniform_", {"a": -value, "b": value}),
            # TensorFlow cuts at two standard deviations; PyTorch's own default is ±2.
            "truncated_normal": ("trunc_normal_", {"std": value, "a": -2 * value, "b": 2 * value}),
        }[self.name]
        arguments = (Arg(key, number, None) for key, number in keywords.items())
        return Call("partial", (Arg("init", Name(f"nn.init.{function}")), *arguments))


class Init(NamedTuple):
    """None leaves a tensor to PyTorch's default."""

    weights: Scheme | None = None
    bias: Scheme | None = None


def is_number(value: Any) -> bool:
    return type(value) in (int, float) and abs(value) <= LARGEST_FLOAT


def _scheme(value: Any) -> Scheme:
    if is_number(value):
        return Scheme("constant", float(value))
    name = value
    scale: Any = None
    if isinstance(value, dict) and len(value) == 1:
        ((name, scale),) = value.items()
    name = str(name).lower()
    if name in _SCALED_SCHEMES:
        if not is_number(scale) or scale <= 0:
            raise ValueProblem(f"must give {name} a positive scale", f"write {{{name}: 0.1}}")
        return Scheme(name, float(scale))
    if name in _NAMES and scale is None:
        return Scheme("constant", _CONSTANTS[name]) if name in _CONSTANTS else Scheme(name)
    meant = suggest(name, _NAMES + _SCALED_SCHEMES)
    choices = f"use a number, {', '.join(_NAMES)}, or {{normal: 0.1}} and the like"
    raise ValueProblem("must name a scheme", f"did you mean {meant}?" if meant else choices)


def _init(value: Any) -> Init | None:
    if value is None:
        return None
    if not isinstance(value, dict) or not value.keys() & {"weights", "weight", "bias"}:
        return Init(_scheme(value), Scheme("constant"))
    if value.keys() - set(Init._fields):
        usage = "write init: {weights: {normal: 0.1}, bias: 0}"
        raise ValueProblem("must have only the keys weights and bias", usage)
    init = Init(**{key: _scheme(scheme) for key, scheme in value.items()})
    if init.bias and init.bias.name in _MATRIX_SCHEMES:
        raise ValueProblem(f"must not use {init.bias.name} for a bias", "write bias: 0")
    return init


InitArgument = Annotated[
    Init | None,
    PlainValidator(_init),
    WithJsonSchema({"anyOf": [{"enum": list(_NAMES)}, {"type": ["number", "object"]}]}),
    Field(description="A scheme for the weights, or {weights: ..., bias: ...}."),
]


def prepared(
    module: Call, init: Init | None, bias: bool, trainable: bool, fixed: Call | None = None
) -> Call:
    """Wrap a module's constructor in `prepare` where it needs initialising or freezing."""
    weights = fixed or (init.weights.torch() if init and init.weights else None)
    biases = init.bias.torch() if init and init.bias and bias else None
    if weights is None and biases is None and trainable:
        return module
    return Call(
        "prepare",
        (
            Arg("layer", module),
            Arg("weight", weights, None),
            Arg("bias", biases, None),
            Arg("trainable", trainable, True, "trainable"),
        ),
    )
