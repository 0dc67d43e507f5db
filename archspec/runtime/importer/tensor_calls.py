"""Translating what `forward` does between layers: reshaping, slicing, resizing and merging."""

from dataclasses import replace
from math import isclose, prod
from typing import Any

from torch import fx

from archspec.runtime.importer.builder import (
    RESHAPES,
    Builder,
    Inexpressible,
    Value,
    require_channels_first,
    sizes,
    translates,
)
from archspec.runtime.importer.recording import facts

_CONSTANTS = "fold a constant into the weights beside it, or scale inputs with train.normalize"


@translates("clone", "contiguous", "expand", "expand_as")
def _unchanged(b: Builder, input: Value, *_: Any, **__: Any) -> Value:
    """mul stretches a gate by itself; after any other use of `expand` the shapes disagree."""
    return input


@translates(*RESHAPES)
def _reshape(b: Builder, input: Value, *_: Any, **__: Any) -> Value:
    if prod(b.result_shape) != prod(input.shape) or not b.result_shape:
        return _without_batch(b, input)
    is_swapped = input.order[:3] == (0, 2, 1) and input.order[3:] == tuple(sorted(input.order[3:]))
    if is_swapped and b.result_shape == input.step.shape == (
        prod(input.shape[:2]),
        *input.shape[2:],
    ):
        return b.add("shuffle", [input.step], groups=input.shape[0])
    require_channels_first(input)
    return Value.of(input.step, b.result_shape)


def _without_batch(b: Builder, input: Value) -> Value:
    if not b.result_shape and prod(input.shape) == 1:
        return Value.of(input.step, (1,))  # one number a sample: a spec keeps that axis
    raise Inexpressible(
        "it moves values between the samples of a batch",
        "check the input's shape, and keep the batch first, as in x.view(x.size(0), -1)",
    )


@translates("channel_shuffle")
def _channel_shuffle(b: Builder, input: Value, groups: int) -> Value:
    return b.add("shuffle", [b.plain(input)], groups=groups)


@translates("permute")
def _permute(b: Builder, input: Value, *listed: Any, dims: Any = None) -> Value:
    dims = dims or (listed if isinstance(listed[0], int) else listed[0])
    if input.order[dims[0]] != 0:
        raise Inexpressible("it moves the batch axis")
    return replace(input, order=tuple(input.order[dim] for dim in dims))


@translates("transpose", "swapaxes")
def _transpose(b: Builder, input: Value, dim0: int, dim1: int) -> Any:
    dims = list(range(len(input.order)))
    dims[dim0], dims[dim1] = dims[dim1], dims[dim0]
    return _permute(b, input, dims)


@translates("movedim", "moveaxis")
def _movedim(b: Builder, input: Value, source: int, destination: int) -> Any:
    dims = list(range(len(input.order)))
    dims.insert(destination % len(input.order), dims.pop(source))
    return _permute(b, input, dims)


@translates("mean", "amax", "max")
def _reduce(b: Builder, input: Value, dim: Any = None, keepdim: bool = False) -> Any:
    axes = input.axes(dim) if isinstance(dim, int | list | tuple) else [0]
    if axes[0] < 2:
        raise Inexpressible("only a mean or a maximum over positions has a layer")
    family = "avgpool" if b.call.operation == "mean" else "maxpool"
    shape = tuple(1 if axis in axes else size for axis, size in enumerate(input.shape, 1))
    if set(shape[1:]) == {1}:
        before = input.step  # as in x.flatten(2).mean(2), and x.mean(3).mean(2)
        if before.kind == family and before.arguments == _whole_axes(before.sources[0], before):
            before = before.sources[0]
        is_map = len(before.shape) > 1 and before.shape[0] == shape[0]
        before = before if is_map else b.shaped(input)
        step = b.add(f"global_{family}", [before], (shape[0], *[1] * len(before.shape[1:]))).step
    else:
        step = b.add(family, [b.shaped(input)], shape).step
        step.arguments = _whole_axes(step.sources[0], step)
    result = Value(step, shape, input.order)
    if not keepdim:
        require_channels_first(result)
        result = Value.of(step, b.result_shape)
    return [result, None] if b.call.operation == "max" else result


def _whole_axes(source: Any, pooled: Any) -> dict[str, Any]:
    """The arguments of a pool whose window is the whole of some axes."""
    pairs = zip(source.shape[1:], pooled.shape[1:], strict=True)
    kernel = sizes([size if result == 1 else 1 for size, result in pairs])
    return {"kernel": kernel, "stride": kernel}


def _channels(b: Builder, x: Value, start: int, stop: int) -> Value:
    if stop - start == x.shape[0]:
        return x
    shape = (stop - start, *x.shape[1:])
    return Value(b.add("slice", [b.shaped(x)], shape, channels=(start, stop)).step, shape, x.order)


@translates("chunk", "split", "split_with_sizes", "tensor_split")
def _split(b: Builder, input: Value, _: Any = None, dim: int = 0, **__: Any) -> list[Value]:
    if input.order[dim] != 1:
        raise Inexpressible("only the channels can be split")
    parts, start = [], 0
    for shape in b.call.shapes:
        parts.append(_channels(b, input, start, start + shape[dim]))
        start += shape[dim]
    return parts


@translates("result")
def _result(b: Builder, results: list[Value | None], index: int) -> Value:
    if (value := results[index]) is None:
        raise Inexpressible("no layer gives the position of a maximum")
    return value


@translates("getitem")
def _index(b: Builder, input: Value, index: Any) -> Any:
    items = [item for item in (index if isinstance(index, tuple) else [index]) if item is not None]
    at = items.index(...) if ... in items else len(items)
    given = [item for item in items if item is not ...]
    items = given[:at] + [slice(None)] * (len(input.order) - len(given)) + given[at:]
    ranges = {}
    for axis, item, size in zip(input.order, items, b.input_shape, strict=True):
        if not isinstance(item, int | slice) or (isinstance(item, slice) and (item.step or 1) != 1):
            raise Inexpressible("only whole ranges of channels and positions can be taken")
        cells = range(size)[item]
        ranges[axis] = range(cells, cells + 1) if isinstance(cells, int) else cells
    if len(ranges[0]) != b.input_shape[0]:
        raise Inexpressible("it takes only some samples of the batch")
    x = _channels(b, input, ranges[1].start, ranges[1].stop)
    cut = tuple((ranges[a].start, n - ranges[a].stop) for a, n in enumerate(x.shape[1:], 2))
    if any(map(any, cut)):
        shape = tuple(len(ranges[axis]) for axis in range(1, len(ranges)))
        x = Value(b.add("crop", [b.shaped(x)], shape, amount=cut).step, shape, x.order)
    return x if x.seen_shape == b.result_shape else _reshape(b, x)


@translates("pad")
def _pad(b: Builder, input: Value, pad: Any, mode: str = "constant", value: Any = None) -> Value:
    if not any(pad):
        return input
    source = b.plain(input)
    count = 2 * len(source.shape[1:])
    if any(pad[count:]):
        raise Inexpressible("no layer pads the channels")
    cells = [*map(int, pad), *[0] * count][:count]
    pairs = tuple(zip(cells[::2], cells[1::2], strict=True))[::-1]
    if max(cells) <= 0:
        return b.add("crop", [source], amount=tuple((-start, -end) for start, end in pairs))
    return b.add("pad", [source], amount=pairs, value=value or 0, mode=mode)


@translates("interpolate")
def _interpolate(
    b: Builder, input: Value, mode: str = "nearest", align_corners: Any = None, **given: Any
) -> Value:
    source, wanted = b.plain(input), b.result_shape[1:]
    if wanted == source.shape[1:]:
        return input
    if given.get("antialias"):
        raise Inexpressible("upsample has no antialias")
    rest: Any = {"mode": mode, "align_corners": bool(align_corners)}
    if given.get("size") is not None:  # most likely another tensor's, so it follows the input
        inputs = [step for step in b.steps if step.kind == "input"]
        for step in (*inputs, *reversed(b.steps)):
            if step.shape[1:] == wanted and step.kind not in ("pad", "slice"):
                return b.add("upsample", [source, step], **rest)
    scales = [divmod(new, old) for new, old in zip(wanted, source.shape[1:], strict=True)]
    if any(left for _, left in scales):
        raise Inexpressible("upsample takes a whole factor, or the size of an earlier layer")
    return b.add("upsample", [source], scale=sizes([scale for scale, _ in scales]), **rest)


def _merge(b: Builder, kind: str, parts: list[Value]) -> Value:
    for part in parts:
        if isinstance(part, fx.Node):
            raise Inexpressible(f"no layer takes the bare parameter {b.learned_key(part)}")
        if not isinstance(part, Value):
            raise Inexpressible(f"no layer takes a constant, here {part}", _CONSTANTS)
    order = next((part.order for part in parts if part.is_permuted), None)
    if order is None:
        return b.add(kind, [b.plain(part) for part in parts])
    if any(part.order != order for part in parts):
        raise Inexpressible("its operands have their axes in different orders")
    shape = tuple(b.call.shapes[0][order.index(axis)] for axis in range(1, len(order)))
    return Value(b.add(kind, [b.shaped(part) for part in parts], shape).step, shape, order)


@translates("cat", "concat", "concatenate")
def _concat(b: Builder, tensors: list[Value], dim: int = 0, axis: int | None = None) -> Value:
    first = tensors[0]
    if isinstance(first, Value) and first.order[dim if axis is None else axis] != 1:
        raise Inexpressible("concat joins only along the channels", "use dim=1")
    return _merge(b, "concat", list(tensors)) if len(tensors) > 1 else first


@translates("add", "sub")
def _add(b: Builder, input: Value, other: Any, alpha: float = 1) -> Value:
    if other == 0:  # sum() starts from 0
        return input
    if alpha != 1:
        raise Inexpressible("no layer multiplies by a constant")
    return _merge(b, b.call.operation, [input, other])


@translates("div")
def _div(b: Builder, input: Value, other: Any) -> Value:
    if other != 1:
        raise Inexpressible("no layer divides", _CONSTANTS)
    return input


@translates("mul", "multiply")
def _mul(b: Builder, input: Any, other: Any) -> Value:
    x, factor = (input, other) if isinstance(input, Value) else (other, input)
    if factor == 1:
        return x
    if not isinstance(factor, fx.Node):
        return _merge(b, "mul", [x, factor])
    shape = facts(factor).shapes[0]
    shape = (1,) * (len(x.order) - len(shape)) + shape
    if (kept := _survival(factor)) and prod(shape) == shape[0] == b.call.shapes[0][0]:
        return b.in_place_of(x, "drop_path", p=round(1 - kept, 12))
    weight = b.parameters[b.learned_key(factor)]
    if not prod(shape) == shape[x.order.index(1)] == x.shape[0]:
        raise Inexpressible("scale learns one factor for each channel, and this is another shape")
    start = weight.min().item() if weight.min() == weight.max() else 1.0
    return b.in_place_of(x, "scale", {"weight": factor}, init=float(f"{start:.6g}"))


def _survival(mask: fx.Node) -> float | None:
    """q, if the mask is `bernoulli_(q).div_(q)`: stochastic depth in torchvision and in timm."""
    drawn, chance = (*mask.args, None, None)[:2]
    if facts(mask).operation != "div" or not isinstance(drawn, fx.Node):
        return None
    if facts(drawn).operation != "bernoulli" or not isinstance(chance, float):
        return None
    given = drawn.args[-1]
    return chance if isinstance(given, float) and isclose(given, chance) else None
