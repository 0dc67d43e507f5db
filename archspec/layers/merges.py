"""Layers that join branches."""

from typing import ClassVar

from archspec.layers.activations import ActivationArgument
from archspec.layers.base import Inference, Layer, Saved, Shape
from archspec.layers.code import TorchCode


class Mismatch(Exception):
    """Inputs `left` and `right` of a merge do not fit. The compiler knows their names."""

    def __init__(self, rule: str, left: int, right: int) -> None:
        super().__init__(rule)
        self.rule, self.left, self.right = rule, left, right


class Merge(Layer):
    family, merges, example = "merge", True, "[prev, input]"
    operator: ClassVar[str]

    activation: ActivationArgument = None

    def infer(self, *shapes: Shape) -> Inference:
        for index, shape in enumerate(shapes):
            if shape != shapes[0]:
                raise Mismatch("equal shapes", 0, index)
        return Inference(shapes[0])

    def torch(self, *shapes: Shape) -> TorchCode:
        return TorchCode(None, f" {self.operator} ".join(f"{{{i}}}" for i in range(len(shapes))))


class Add(Merge):
    """The sum of inputs of equal shape."""

    kind, operator = "add", "+"


class Sub(Merge):
    """The first input minus the others, all of equal shape."""

    kind, operator = "sub", "-"


class Mul(Merge):
    """The product of the inputs. Axes of size 1 are stretched, so a C×1×1 gate fits any map."""

    kind, operator = "mul", "*"
    saved = Saved(inputs=True)

    def infer(self, *shapes: Shape) -> Inference:
        result = shapes[0]
        for index, shape in enumerate(shapes):
            for earlier, other in enumerate(shapes[:index]):
                pairs = zip(shape, other, strict=False)
                if len(shape) != len(other) or any(a != b and 1 not in (a, b) for a, b in pairs):
                    raise Mismatch("equal shapes, or a gate such as C×1×1", earlier, index)
            result = tuple(map(max, result, shape))
        return Inference(result)


class Concat(Merge):
    """Stacks the channels of inputs of equal size."""

    kind = "concat"

    def infer(self, *shapes: Shape) -> Inference:
        for index, shape in enumerate(shapes):
            if shape[1:] != shapes[0][1:]:
                raise Mismatch("equal sizes apart from the channels", 0, index)
        return Inference((sum(shape[0] for shape in shapes), *shapes[0][1:]))

    def torch(self, *shapes: Shape) -> TorchCode:
        inputs = ", ".join(f"{{{i}}}" for i in range(len(shapes)))
        return TorchCode(None, f"torch.cat([{inputs}], dim=1)")

    def arithmetic(self, *shapes: Shape) -> list[tuple[str, str]]:
        channels = [shape[0] for shape in shapes]
        return [("channels", f"{' + '.join(map(str, channels))} = {sum(channels)}")]
