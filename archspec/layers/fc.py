"""The fully connected layer."""

from math import prod

from pydantic import Field

from archspec.layers.activations import ActivationArgument
from archspec.layers.base import Inference, Layer, Reach, Saved, Shape, weight_and_bias
from archspec.layers.code import INPUT_CHANNELS, Arg, Call, TorchCode
from archspec.layers.fields import Positive
from archspec.layers.init import InitArgument, prepared
from archspec.layers.reshaping import flatten_lines


class FullyConnected(Layer):
    """A fully connected layer. It flattens its input."""

    kind, family, example = "fc", "fc", "10"
    saved = Saved(inputs=True)

    out: Positive = Field(description="The number of units.")
    bias: bool = Field(True, description="Whether each unit has a bias.")
    activation: ActivationArgument = None
    init: InitArgument = None
    trainable: bool = Field(True, description="Whether training changes it.")

    def infer(self, *shapes: Shape) -> Inference:
        weight = (self.out, prod(shapes[0]))
        tensors = weight_and_bias(weight, self.out * self.bias, self.trainable)
        return Inference((self.out,), tensors, prod(weight))

    def torch(self, *shapes: Shape) -> TorchCode:
        (shape,) = shapes
        arguments = (
            Arg("in_features", prod(shape), origin=INPUT_CHANNELS),
            Arg("out", self.out, origin="out"),
            Arg("bias", self.bias, True, "bias"),
        )
        module = prepared(Call("nn.Linear", arguments), self.init, self.bias, self.trainable)
        return TorchCode(module, "{layer}({0}.flatten(1))") if len(shape) > 1 else TorchCode(module)

    def reach(self, shape: Shape) -> tuple[Reach, ...] | None:
        return None

    def arithmetic(self, *shapes: Shape) -> list[tuple[str, str]]:
        features = prod(shapes[0])
        each = f"({features} + 1)" if self.bias else features
        return [
            *flatten_lines(shapes[0]),
            ("params", f"{each}·{self.out} = {(features + self.bias) * self.out:,}"),
            ("MACs", f"{features}·{self.out} = {features * self.out:,}"),
        ]

    def own_settings(self) -> list[str]:
        return [str(self.out)] if self.trainable else [str(self.out), "frozen"]
