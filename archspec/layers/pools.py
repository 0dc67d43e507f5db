"""Pools: over a sliding window, over the whole map, or down to a given size."""

from typing import ClassVar

from pydantic import Field, model_validator

from archspec.layers.base import (
    Inference,
    Layer,
    LayerError,
    Reach,
    Saved,
    Shape,
    SizeError,
    for_each_axis,
    format_shape,
    format_value,
    spatial_sizes,
)
from archspec.layers.code import Arg, Call, TorchCode, compact, pad_argument
from archspec.layers.fields import Sizes, ValueProblem
from archspec.layers.window import (
    Padding,
    Window,
    Windowed,
    is_lopsided,
    paddings,
    slide,
    window_settings,
)


class Pool(Windowed):
    family, example = "pool", "2"

    kernel: Sizes = Field(description="The window's size.")
    stride: Sizes | None = Field(None, description="The window's step; the kernel if left out.")
    padding: Padding = Field(0, description="Cells added on each side, valid or same.")
    ceil: bool = Field(False, description="Round the output size up, keeping a partial window.")

    def windows(self, shape: Shape) -> tuple[Window, ...]:
        return slide(shape, self.kernel, self.stride or self.kernel, self.padding, ceil=self.ceil)

    def infer(self, *shapes: Shape) -> Inference:
        (shape,) = shapes
        windows = self.windows(shape)
        if any(window.before > window.kernel // 2 for window in windows):
            most = compact(tuple(min(w.before, w.kernel // 2) for w in windows))
            message = f"the padding of {self.kind} can be at most half of its kernel"
            raise LayerError("bad-value", message, f"use padding: {format_value(most)}", "padding")
        return Inference((shape[0], *self.output_sizes(shape)))

    def constructor(self, module: str, shape: Shape, padded: bool, *more: Arg) -> Call:
        """`padded` says that the input comes with its padding already added."""
        windows = self.windows(shape)
        padding = 0 if padded else compact(tuple(window.before for window in windows))
        return Call(
            f"nn.{module}{len(windows)}d",
            (
                Arg("kernel", self.kernel, origin="kernel"),
                Arg("stride", self.stride, None, "stride"),
                Arg("padding", padding, 0, "padding"),
                Arg("ceil_mode", windows[0].ceil, False, "ceil"),
                *more,
            ),
        )

    def own_settings(self) -> list[str]:
        stride = self.stride or self.kernel
        words = window_settings(self.kernel, stride, self.padding)
        if stride == 1:  # unlike a convolution's, not the default
            words.insert(1, "s1")
        return [*words, "ceil"] if self.ceil else words


class MaxPool(Pool):
    """The largest value in each window."""

    kind = "maxpool"
    saved = Saved(inputs=True, extra=2)  # a 64-bit index for each output

    def torch(self, *shapes: Shape) -> TorchCode:
        (shape,) = shapes
        windows = self.windows(shape)
        module = self.constructor("MaxPool", shape, is_lopsided(windows))
        if not is_lopsided(windows):
            return TorchCode(module)
        forward = "{layer}(F.pad({0}, {pad}, value=-torch.inf))"
        return TorchCode(module, forward, (pad_argument(paddings(windows)),))


class AvgPool(Pool):
    """The mean of each window."""

    kind = "avgpool"
    saved = Saved(inputs=True)

    count_padding: bool = Field(
        True, description="Whether padded cells count in the mean; with same they never do."
    )

    @model_validator(mode="after")
    def _refuse_counting_same(self) -> "AvgPool":
        if (
            self.padding == "same"
            and self.count_padding
            and "count_padding" in self.model_fields_set
        ):
            raise ValueProblem("with same never counts padded cells", "give padding as a number")
        return self

    def is_too_thin(self, shape: Shape) -> bool:
        """PyTorch's 3-D average pool wants the window to fit the input without its padding."""
        return len(shape) == 4 and any(w.size < w.kernel for w in self.windows(shape))

    def infer(self, *shapes: Shape) -> Inference:
        (shape,) = shapes
        result = super().infer(shape)
        if self.padding != "same" and self.is_too_thin(shape):
            raise SizeError(
                "input-too-small",
                f"a 3-D avgpool window must fit its {format_shape(shape[1:])} input unpadded",
                "give this layer padding: same, or remove a pool or a stride before it",
            )
        return result

    def torch(self, *shapes: Shape) -> TorchCode:
        (shape,) = shapes
        windows = self.windows(shape)
        if is_lopsided(windows) or self.is_too_thin(shape):
            # Dividing by the pooled ones leaves the padded cells out of the mean.
            forward = "{layer}(F.pad({0}, {pad})) / {layer}(F.pad(torch.ones_like({0}), {pad}))"
            module = self.constructor("AvgPool", shape, True)
            return TorchCode(module, forward, (pad_argument(paddings(windows)),))
        counts = Arg("count_include_pad", self.count_padding and self.padding != "same", True)
        return TorchCode(self.constructor("AvgPool", shape, False, counts))


class GlobalPool(Layer):
    family = "pool"
    module: ClassVar[str]

    def infer(self, *shapes: Shape) -> Inference:
        (shape,) = shapes
        return Inference((shape[0], *(1 for _ in spatial_sizes(self.kind, shape))))

    def torch(self, *shapes: Shape) -> TorchCode:
        return TorchCode(Call(f"nn.{self.module}{len(shapes[0]) - 1}d", (Arg("size", 1),)))

    def reach(self, shape: Shape) -> tuple[Reach, ...] | None:
        return None


class GlobalAvgPool(GlobalPool):
    """The mean of each channel: C×1×1."""

    kind, module = "global_avgpool", "AdaptiveAvgPool"


class GlobalMaxPool(GlobalPool):
    """The largest value of each channel: C×1×1."""

    kind, module = "global_maxpool", "AdaptiveMaxPool"
    saved = Saved(inputs=True, extra=2)


class AdaptiveAvgPool(Layer):
    """Means over windows chosen to give a fixed output size."""

    kind, family, example = "adaptive_avgpool", "pool", "7"
    saved = Saved(inputs=True)

    size: Sizes = Field(description="The output's size.")

    def infer(self, *shapes: Shape) -> Inference:
        (shape,) = shapes
        spatial_sizes(self.kind, shape)
        return Inference((shape[0], *for_each_axis("size", self.size, shape)))

    def torch(self, *shapes: Shape) -> TorchCode:
        size = Arg("size", self.size, origin="size")
        return TorchCode(Call(f"nn.AdaptiveAvgPool{len(shapes[0]) - 1}d", (size,)))

    def reach(self, shape: Shape) -> tuple[Reach, ...] | None:
        sizes = zip(shape[1:], self.infer(shape).shape[1:], strict=True)
        return tuple(Reach(size, 0, size - 1, output) for size, output in sizes)
