"""Translating the calls behind PyTorch's layers. Arguments have PyTorch's names and order."""

from math import prod
from typing import Any

from archspec.layers.window import paddings, slide
from archspec.runtime.importer.builder import Builder, Inexpressible, Value, sizes, translates
from archspec.runtime.importer.recording import facts
from archspec.runtime.importer.steps import Step

_SAME_NAME = ("relu", "relu6", "silu", "hardswish", "hardsigmoid", "sigmoid", "tanh", "mish")


def _unpadded(source: Step, fill: float, window: dict[str, Any]) -> Step:
    """TensorFlow's `same` is written in PyTorch as a pad before the layer."""
    if source.kind != "pad" or source.arguments["value"] != fill or window["padding"] != 0:
        return source
    (before,) = source.sources
    same = slide(
        before.shape, window["kernel"], window["stride"], "same", window.get("dilation", 1)
    )
    if source.arguments != {
        "amount": paddings(same),
        "value": fill,
        "mode": "constant",
    } or window.get("ceil"):
        return source
    window["padding"] = "same"
    return before


def _is_trainable(b: Builder, weight: Any, bias: Any) -> bool:
    return not all(b.learned_key(node) in b.frozen for node in (weight, bias) if node is not None)


def _convolution(
    b: Builder, kind: str, x: Value, weight: Any, bias: Any, groups: int, **given: Any
) -> Value:
    b.learned_key(weight)
    source, out = b.plain(x), b.result_shape[0]
    given = {"kernel": facts(weight).shapes[0][2:], **given}
    named = {"valid": 0, "same": "same"}
    window = {key: named[v] if isinstance(v, str) else sizes(v) for key, v in given.items()}
    is_depthwise = groups > 1 and groups == source.shape[0] == out
    rest: Any = {"groups": "depthwise" if is_depthwise else groups, "bias": bias is not None}
    if kind == "conv":
        source = _unpadded(source, 0, window)
        rest["trainable"] = _is_trainable(b, weight, bias)
    tensors = {"weight": weight, "bias": bias}
    return b.add(kind, [source], None, tensors, out=out, **window, **rest)


@translates("conv?d")
def _conv(
    b: Builder,
    input: Value,
    weight: Any,
    bias: Any = None,
    stride: Any = 1,
    padding: Any = 0,
    dilation: Any = 1,
    groups: int = 1,
) -> Value:
    window = {"stride": stride, "padding": padding, "dilation": dilation}
    return _convolution(b, "conv", input, weight, bias, groups, **window)


@translates("conv_transpose?d")
def _conv_transpose(
    b: Builder,
    input: Value,
    weight: Any,
    bias: Any = None,
    stride: Any = 1,
    padding: Any = 0,
    output_padding: Any = 0,
    groups: int = 1,
    dilation: Any = 1,
) -> Value:
    window = {"stride": stride, "padding": padding, "output_padding": output_padding}
    return _convolution(
        b, "conv_transpose", input, weight, bias, groups, dilation=dilation, **window
    )


@translates("linear")
def _linear(b: Builder, input: Value, weight: Any, bias: Any = None) -> Value:
    out, tensors = b.result_shape[-1], {"weight": weight, "bias": bias}
    rest: Any = {"bias": bias is not None, "trainable": _is_trainable(b, weight, bias)}
    if set(input.seen_shape[:-1]) <= {1} and not input.is_permuted:
        step = b.add("fc", [input.step], (out,), tensors, out=out, **rest).step
        return Value.of(step, b.result_shape)
    if input.order[-1] != 1:
        raise Inexpressible(
            "it mixes the last axis of a feature map, which is not the channels",
            "flatten its input first, or permute the channels to the end",
        )
    window: Any = {"kernel": 1, "stride": 1, "padding": 0, "dilation": 1, "groups": 1}
    shape = (out, *input.shape[1:])
    step = b.add("conv", [b.shaped(input)], shape, tensors, out=out, **window, **rest).step
    return Value(step, shape, input.order)


def _pool(b: Builder, kind: str, x: Value, kernel: Any, stride: Any, **rest: Any) -> Value:
    source = b.plain(x)
    if len(source.shape) - 1 != int(b.call.operation[-2]):
        raise Inexpressible("it pools over the channels")
    window = {"kernel": sizes(kernel), "stride": sizes(stride or kernel), **rest}
    if kind == "maxpool":
        source = _unpadded(source, -float("inf"), window)
    return b.add(kind, [source], **window)


@translates("max_pool?d")
def _max_pool(
    b: Builder,
    input: Value,
    kernel_size: Any,
    stride: Any = None,
    padding: Any = 0,
    dilation: Any = 1,
    ceil_mode: bool = False,
    return_indices: bool = False,
) -> Value:
    if sizes(dilation) != 1:
        raise Inexpressible("maxpool has no dilation")
    return _pool(b, "maxpool", input, kernel_size, stride, padding=sizes(padding), ceil=ceil_mode)


@translates("avg_pool?d")
def _avg_pool(
    b: Builder,
    input: Value,
    kernel_size: Any,
    stride: Any = None,
    padding: Any = 0,
    ceil_mode: bool = False,
    count_include_pad: bool = True,
    divisor_override: int | None = None,
) -> Value:
    if divisor_override:
        raise Inexpressible("avgpool has no divisor_override")
    rest = {"padding": sizes(padding), "ceil": ceil_mode, "count_padding": count_include_pad}
    return _pool(b, "avgpool", input, kernel_size, stride, **rest)


@translates("adaptive_avg_pool?d", "adaptive_max_pool?d")
def _adaptive_pool(
    b: Builder, input: Value, output_size: Any, return_indices: Any = False
) -> Value:
    size, is_mean = sizes(b.result_shape[1:]), "avg" in b.call.operation
    if size == 1:
        return b.add("global_avgpool" if is_mean else "global_maxpool", [b.plain(input)])
    if not is_mean:
        raise Inexpressible("only an adaptive max pool to size 1 has a layer", "use MaxPool2d")
    return b.add("adaptive_avgpool", [b.plain(input)], size=size)


@translates("batch_norm")
def _batch_norm(
    b: Builder,
    input: Value,
    running_mean: Any,
    running_var: Any,
    weight: Any = None,
    bias: Any = None,
    training: bool = False,
    momentum: float | None = 0.1,
    eps: float = 1e-5,
) -> Value:
    tensors = {"weight": weight, "bias": bias}
    tensors |= {"running_mean": running_mean, "running_var": running_var}
    tracks = running_mean is not None
    if tracks:  # a module with momentum=None passes on this batch's share instead
        momentum = b.momentums.get(b.key(running_mean), momentum)
    rest: Any = {"affine": weight is not None, "track_running_stats": tracks}
    return b.add("batchnorm", [b.plain(input)], None, tensors, eps=eps, momentum=momentum, **rest)


@translates("layer_norm")
def _layer_norm(
    b: Builder,
    input: Value,
    normalized_shape: Any,
    weight: Any = None,
    bias: Any = None,
    eps: float = 1e-5,
) -> Value:
    if len(normalized_shape) != 1 or input.order[-1] != 1:
        raise Inexpressible("layernorm normalises the channels at each position, and this does not")
    rest = {"elementwise_affine": weight is not None, "bias": bias is not None or weight is None}
    return b.in_place_of(input, "layernorm", {"weight": weight, "bias": bias}, eps=eps, **rest)


@translates("group_norm")
def _group_norm(
    b: Builder,
    input: Value,
    num_groups: int,
    weight: Any = None,
    bias: Any = None,
    eps: float = 1e-5,
) -> Value:
    rest: Any = {"num_groups": num_groups, "eps": eps, "affine": weight is not None}
    return b.add("groupnorm", [b.plain(input)], None, {"weight": weight, "bias": bias}, **rest)


@translates("instance_norm")
def _instance_norm(b: Builder, input: Value, running_mean: Any = None, **given: Any) -> Any:
    if running_mean is not None:
        raise Inexpressible("no layer keeps running statistics of single samples")
    kept = {name: given[name] for name in ("weight", "bias", "eps")}
    return _group_norm(b, input, b.result_shape[0], **kept)


@translates("local_response_norm")
def _local_response_norm(b: Builder, input: Value, size: int, **settings: Any) -> Value:
    return b.add("lrn", [b.plain(input)], size=size, **settings)


@translates(*_SAME_NAME)
def _activation(b: Builder, input: Value, inplace: bool = False) -> Value:
    return b.elementwise(input, b.call.operation)


@translates("leaky_relu")
def _leaky_relu(b: Builder, input: Value, negative_slope: float = 0.01, **_: Any) -> Value:
    return b.elementwise(input, "leaky_relu", slope=negative_slope)


@translates("elu")
def _elu(b: Builder, input: Value, alpha: float = 1.0, **_: Any) -> Value:
    return b.elementwise(input, "elu", alpha=alpha)


@translates("gelu")
def _gelu(b: Builder, input: Value, approximate: str = "none") -> Value:
    return b.elementwise(input, "gelu", approximate=approximate)


@translates("clamp", "clip", "clamp_min")
def _clamp(b: Builder, input: Value, min: Any = None, max: Any = None) -> Value:
    if min != 0 or max not in (None, 6):
        raise Inexpressible("only the limits of relu and relu6 have a layer")
    return b.elementwise(input, "relu6" if max else "relu")


@translates("hardtanh")
def _hardtanh(b: Builder, input: Value, min_val: float = -1, max_val: float = 1, **_: Any) -> Any:
    return _clamp(b, input, min_val, max_val)


@translates("softmax", "log_softmax")
def _softmax(b: Builder, input: Value, dim: int | None = None, **_: Any) -> Value:
    if dim is None:  # PyTorch's old rule
        dim = 0 if len(input.order) == 3 else 1
    if (0, *input.seen_shape)[dim] == prod(input.shape) == input.step.shape[0]:
        return b.elementwise(input, b.call.operation)  # one score a channel, in whatever shape
    if input.order[dim] != 1:
        raise Inexpressible(f"it runs over axis {dim}, and ours over the channels", "use dim=1")
    return b.in_place_of(input, b.call.operation)


@translates("dropout", "dropout?d")
def _dropout(b: Builder, input: Value, p: float = 0.5, *_: Any, **__: Any) -> Value:
    """Only dropout that is switched on is recorded."""
    name, rank = b.call.operation, len(input.shape) - 1
    if name == "dropout" or (name == "dropout2d" and rank == 0):
        return b.elementwise(input, "dropout", p=p, channels=False)
    if name not in (f"dropout{rank}d", "dropout2d"):
        raise Inexpressible("on this input it drops whole samples", "use nn.Dropout")
    return b.add("dropout", [b.plain(input)], p=p, channels=True)
