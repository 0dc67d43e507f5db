"""Activations: layers of their own, and the values of `activation`."""

from typing import Annotated, Any, ClassVar, Literal

from pydantic import Field, PlainValidator, ValidationError, WithJsonSchema

from archspec.layers.base import Layer, Saved, Shape
from archspec.layers.code import Arg, Call, TorchCode
from archspec.layers.fields import AnyCase, Number, ValueProblem
from archspec.layers.spelling import suggest


class Activation(Layer):
    family = "activation"
    saved = Saved(inputs=True)
    module: ClassVar[str]

    def arguments(self) -> tuple[Arg, ...]:
        return ()

    def torch(self, *shapes: Shape) -> TorchCode:
        return TorchCode(Call(f"nn.{self.module}", self.arguments()))

    def function(self) -> Call:
        """The functional form, to which the input is still to be given."""
        return Call(f"F.{self.kind}", self.arguments())


class Relu(Activation):
    """max(0, x)."""

    kind, module, saved = "relu", "ReLU", Saved(output=True)


class Relu6(Activation):
    """min(max(0, x), 6)."""

    kind, module = "relu6", "ReLU6"


class LeakyRelu(Activation):
    """x where it is positive, and slope·x elsewhere."""

    kind, module, example = "leaky_relu", "LeakyReLU", "0.2"
    slope: Number = Field(0.01, description="The slope below zero.")

    def arguments(self) -> tuple[Arg, ...]:
        return (Arg("negative_slope", self.slope, 0.01, "slope"),)


class Elu(Activation):
    """x where it is positive, and alpha·(exp(x) - 1) elsewhere."""

    kind, module = "elu", "ELU"
    alpha: Number = Field(1.0, description="The scale below zero.")

    def arguments(self) -> tuple[Arg, ...]:
        return (Arg("alpha", self.alpha, 1.0, "alpha"),)


class Gelu(Activation):
    """x times the normal distribution's cumulative function."""

    kind, module = "gelu", "GELU"
    approximate: Annotated[Literal["none", "tanh"], AnyCase] = Field(
        "none", description="tanh chooses the cheaper approximation."
    )

    def arguments(self) -> tuple[Arg, ...]:
        return (Arg("approximate", self.approximate, "none"),)


class Silu(Activation):
    """x·sigmoid(x), also called swish."""

    kind, module = "silu", "SiLU"


class Mish(Activation):
    """x·tanh(log(1 + exp(x)))."""

    kind, module = "mish", "Mish"


class Hardswish(Activation):
    """x·relu6(x + 3) / 6."""

    kind, module = "hardswish", "Hardswish"


class Hardsigmoid(Activation):
    """relu6(x + 3) / 6."""

    kind, module = "hardsigmoid", "Hardsigmoid"


class Sigmoid(Activation):
    """1 / (1 + exp(-x)). As the last layer, training takes the loss before it."""

    kind, module, saved = "sigmoid", "Sigmoid", Saved(output=True)


class Tanh(Activation):
    """The hyperbolic tangent."""

    kind, module, saved = "tanh", "Tanh", Saved(output=True)


class Softmax(Activation):
    """Probabilities over the channels. As the last layer, training takes the loss before it."""

    kind, module, saved = "softmax", "Softmax", Saved(output=True)

    def arguments(self) -> tuple[Arg, ...]:
        return (Arg("dim", 1, None),)


class LogSoftmax(Softmax):
    """The logarithm of softmax. As the last layer, training takes the loss before it."""

    kind, module = "log_softmax", "LogSoftmax"


class Identity(Activation):
    """Passes its input on; useful to name a point in the network."""

    kind, module, saved = "identity", "Identity", Saved()


ACTIVATIONS: dict[str, type[Activation]] = {
    activation.kind: activation
    for activation in (
        *(Relu, Relu6, LeakyRelu, Elu, Gelu, Silu, Mish, Hardswish, Hardsigmoid),
        *(Sigmoid, Tanh, Softmax, LogSoftmax, Identity),
    )
}


def _activation(value: Any) -> Activation | None:
    name, given = value, None
    if isinstance(value, dict) and len(value) == 1:
        ((name, given),) = value.items()
    if name is None or str(name).lower() in ("none", "identity"):
        return None
    kind = ACTIVATIONS.get(str(name).lower())
    if kind is None:
        head, _, argument = str(name).partition("(")
        meant = suggest(head, ACTIVATIONS)
        if meant and ACTIVATIONS[meant].example and argument.rstrip(")"):
            meant = f"{{{meant}: {argument.rstrip(')').rpartition('=')[2][:20]}}}"
        choices = f"the activations are {', '.join(ACTIVATIONS)}"
        raise ValueProblem("must be an activation", f"did you mean {meant}?" if meant else choices)
    if given is None:
        return kind.model_construct()
    main = next(iter(kind.model_fields), "")
    try:
        return kind.model_validate(given if isinstance(given, dict) else {main: given})
    except ValidationError:
        usage = f"{{{kind.kind}: {kind.model_fields[main].default}}}" if main else kind.kind
        raise ValueProblem(f"must suit {kind.kind}", f"write activation: {usage}") from None


ActivationArgument = Annotated[
    Activation | None,
    PlainValidator(_activation),
    WithJsonSchema({"anyOf": [{"enum": [*ACTIVATIONS, "none", None]}, {"type": "object"}]}),
    Field(description="Applied to the output, such as relu or {leaky_relu: 0.2}."),
]
