"""Layers that steady training: dropout, stochastic depth and a learned scale."""

from pydantic import Field

from archspec.layers.base import Inference, Layer, Saved, Shape, Tensor
from archspec.layers.code import INPUT_CHANNELS, Arg, Call, TorchCode
from archspec.layers.fields import Float32, Fraction


class Dropout(Layer):
    """In training, zeroes values at random and scales the rest up."""

    kind, family, example = "dropout", "regularizer", "0.5"
    saved = Saved(extra=1)

    p: Fraction = Field(0.5, description="The chance that a value is dropped.")
    channels: bool = Field(False, description="Drop whole channels, as PyTorch's Dropout2d does.")

    def torch(self, *shapes: Shape) -> TorchCode:
        rank = len(shapes[0]) - 1
        module = f"nn.Dropout{rank}d" if self.channels and rank else "nn.Dropout"
        return TorchCode(Call(module, (Arg("p", self.p, origin="p"),)))

    def own_settings(self) -> list[str]:
        return [f"p {self.p:.3g}", *["channels"] * self.channels]


class DropPath(Layer):
    """Stochastic depth: in training, zeroes whole samples of a branch and scales the rest up."""

    kind, family, example = "drop_path", "regularizer", "0.1"

    p: Fraction = Field(0.1, description="The chance that a sample is dropped.")

    def torch(self, *shapes: Shape) -> TorchCode:
        return TorchCode(Call("DropPath", (Arg("p", self.p, origin="p"),)))

    def own_settings(self) -> list[str]:
        return [f"p {self.p:.3g}"]


class Scale(Layer):
    """Multiplies each channel by a learned factor."""

    kind, family, example = "scale", "regularizer", "{init: 1e-6}"
    saved = Saved(inputs=True)

    init: Float32 = Field(1.0, description="The factors' first value.")

    def infer(self, *shapes: Shape) -> Inference:
        return Inference(shapes[0], (Tensor("weight", shapes[0][:1]),))

    def torch(self, *shapes: Shape) -> TorchCode:
        channels = Arg("channels", shapes[0][0], origin=INPUT_CHANNELS)
        return TorchCode(Call("Scale", (channels, Arg("init", self.init, 1.0, "init"))))
