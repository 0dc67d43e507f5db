"""The sliding window that convolutions and pools share, and the size rule."""

from typing import Annotated, Any, Literal, NamedTuple

from pydantic import PlainValidator, WithJsonSchema

from archspec.layers.base import (
    Layer,
    Reach,
    Shape,
    SizeError,
    axis_names,
    for_each_axis,
    format_shape,
    spatial_sizes,
)
from archspec.layers.code import compact
from archspec.layers.fields import ValueProblem, per_axis, per_axis_schema

PaddingValue = int | tuple[int, ...] | Literal["same"]


def _padding(value: Any) -> PaddingValue:
    if not isinstance(value, str):
        return per_axis(value, 0)
    if value.lower() not in ("valid", "same"):
        raise ValueProblem("must be a number, valid or same")
    return "same" if value.lower() == "same" else 0


Padding = Annotated[
    PaddingValue,
    PlainValidator(_padding),
    WithJsonSchema({"anyOf": [*per_axis_schema(0), {"enum": ["valid", "same"]}]}),
]


def span(kernel: int, dilation: int) -> int:
    """The cells that a dilated kernel stretches over: f in the size rule."""
    return dilation * (kernel - 1) + 1


def split_padding(total: int) -> tuple[int, int]:
    """Cells before and after; the odd one goes after, as in TensorFlow."""
    return total // 2, total - total // 2


class Window(NamedTuple):
    """A window sliding along one axis of `size` cells."""

    size: int
    kernel: int
    stride: int
    dilation: int
    before: int
    after: int
    ceil: bool = False

    @property
    def span(self) -> int:
        return span(self.kernel, self.dilation)

    @property
    def travel(self) -> int:
        return self.size + self.before + self.after - self.span

    @property
    def steps(self) -> int:
        """floor((n + 2p - f) / s) + 1, or the same with ceil."""
        return (self.travel + (self.stride - 1) * self.ceil) // self.stride + 1

    @property
    def output(self) -> int:
        starts_outside = self.ceil and (self.steps - 1) * self.stride >= self.size + self.before
        return self.steps - starts_outside

    @property
    def unread(self) -> int:
        """Cells at the end of the input that no window covers."""
        return max(0, self.size + self.before - (self.output - 1) * self.stride - self.span)

    def formula(self) -> str:
        even = self.before == self.after
        padding = f"2·{self.before}" if even else f"{self.before} + {self.after}"
        rounding = "ceil" if self.ceil else "floor"
        quotient = f"({self.size} + {padding} - {self.span}) / {self.stride}"
        return f"{rounding}({quotient}) + 1 = {self.steps}"


def slide(
    shape: Shape,
    kernel: int | tuple[int, ...],
    stride: int | tuple[int, ...],
    padding: PaddingValue,
    dilation: int | tuple[int, ...] = 1,
    ceil: bool = False,
) -> tuple[Window, ...]:
    """One window for each spatial axis of `shape`."""
    windows = []
    for size, k, s, d, p in zip(
        shape[1:],
        for_each_axis("kernel", kernel, shape),
        for_each_axis("stride", stride, shape),
        for_each_axis("dilation", dilation, shape),
        for_each_axis("padding", padding, shape),
        strict=True,
    ):
        if p == "same":
            outputs = -(-size // s)
            total = max(0, (outputs - 1) * s + span(k, d) - size)
            windows.append(Window(size, k, s, d, *split_padding(total)))
        else:
            windows.append(Window(size, k, s, d, p, p, ceil))
    return tuple(windows)


def paddings(windows: tuple[Window, ...]) -> tuple[tuple[int, int], ...]:
    return tuple((window.before, window.after) for window in windows)


def is_lopsided(windows: tuple[Window, ...]) -> bool:
    return any(window.before != window.after for window in windows)


def window_settings(
    kernel: Any, stride: Any, padding: PaddingValue, dilation: Any = 1
) -> list[str]:
    """Such as ["k3", "s2", "p1"]; a stride of 1 and no padding go without saying."""

    def short(letter: str, value: int | tuple[int, ...]) -> str:
        return letter + (format_shape(value) if isinstance(value, tuple) else str(value))

    words = [short("k", kernel)]
    if stride != 1:
        words.append(short("s", stride))
    if padding != 0:
        words.append("same" if padding == "same" else short("p", padding))
    if dilation != 1:
        words.append(short("d", dilation))
    return words


def by_axis(lines: list[list[str]]) -> list[tuple[str, str]]:
    """Label each axis's lines, or give them once where all axes agree."""
    if all(axis == lines[0] for axis in lines):
        return [("size", line) for line in lines[0]]
    names = axis_names(len(lines))
    return [(name, line) for name, axis in zip(names, lines, strict=True) for line in axis]


class Windowed(Layer):
    """A layer that slides a window over a feature map."""

    def windows(self, shape: Shape) -> tuple[Window, ...]:
        raise NotImplementedError

    def effective_arguments(self) -> dict[str, Any]:
        arguments = super().effective_arguments()
        arguments["stride"] = arguments["stride"] or arguments["kernel"]
        for key in ("kernel", "stride", "padding", "dilation"):
            if isinstance(arguments.get(key), tuple):
                arguments[key] = compact(arguments[key])
        return arguments

    def output_sizes(self, shape: Shape) -> Shape:
        spatial_sizes(self.kind, shape)
        windows = self.windows(shape)
        sizes = tuple(window.output for window in windows)
        if min(sizes) < 1:
            spans = format_shape(tuple(window.span for window in windows))
            failing = next(window for window in windows if window.output < 1)
            raise SizeError(
                "input-too-small",
                f"the {spans} window of {self.kind} does not fit its {format_shape(shape[1:])} "
                f"input: {failing.formula()}",
                "give this layer padding: same, or remove a pool or a stride before it",
            )
        return sizes

    def reach(self, shape: Shape) -> tuple[Reach, ...] | None:
        windows = self.windows(shape)
        return tuple(Reach(w.stride, -w.before, w.span - 1 - w.before) for w in windows)

    def arithmetic(self, *shapes: Shape) -> list[tuple[str, str]]:
        windows = self.windows(shapes[0])
        cells = ("cell",) if len(windows) == 1 else ("slice", "row", "column")[-len(windows) :]
        lines = by_axis([_size_lines(window) for window in windows])
        for window, cell in zip(windows, cells, strict=True):
            if window.unread:
                count = f"1 {cell} is" if window.unread == 1 else f"{window.unread} {cell}s are"
                lines.append(("note", f"{count} never read: no window reaches the end"))
        return lines


def _size_lines(window: Window) -> list[str]:
    lines = [window.formula()]
    if window.dilation > 1:
        lines.insert(0, f"f = {window.dilation}·({window.kernel} - 1) + 1 = {window.span}")
    if window.before != window.after:
        lines.insert(0, f"same pads ({window.before}, {window.after})")
    if window.output != window.steps:
        lines.append(f"the last window starts past the input and is dropped: {window.output}")
    return lines
