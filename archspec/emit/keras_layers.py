"""Each layer kind as Keras steps on channels-last tensors."""

from math import prod

from archspec.compiler.graph import Node
from archspec.emit.keras_initializers import initializers
from archspec.emit.keras_steps import (
    Step,
    Style,
    Unsupported,
    border,
    channels_last,
    function,
    layer,
    padded,
    weighted,
)
from archspec.emit.keras_windows import conv_steps, conv_transpose_steps, pool_steps
from archspec.layers.activations import Activation, Elu, Gelu, LeakyRelu
from archspec.layers.base import Layer, Shape
from archspec.layers.code import Arg, Call, compact
from archspec.layers.conv import Conv
from archspec.layers.conv_transpose import ConvTranspose
from archspec.layers.fc import FullyConnected
from archspec.layers.merges import Merge
from archspec.layers.norms import BatchNorm, GroupNorm, LayerNorm, LocalResponseNorm
from archspec.layers.pools import AdaptiveAvgPool, AvgPool, GlobalPool, MaxPool
from archspec.layers.regularizers import Dropout, DropPath, Scale
from archspec.layers.reshaping import Flatten, Reshape, Shuffle, Slice
from archspec.layers.resizing import Crop, Pad, Upsample

_ACTIVATION_NAMES = {"hardswish": "hard_silu", "hardsigmoid": "hard_sigmoid", "identity": "linear"}
_MERGES = {"add": "Add", "sub": "Subtract", "mul": "Multiply", "concat": "Concatenate"}


def keras_steps(node: Node, style: Style, is_shared: bool) -> list[Step]:
    """Raises Unsuitable or Unsupported. An fc that `is_shared` flattens in PyTorch's order."""
    assert node.layer is not None
    steps = _without_activation(node.layer, node, style, is_shared)
    activation = node.layer.applied_activation
    assert activation is None or isinstance(activation, Activation)
    last = _activation(activation) if activation else layer("Activation", _named("linear"))
    if node.layer.family in ("conv", "fc") and last.call.function == "layers.Activation":
        name = last.call.args[0]._replace(default="linear")
        return [_with_argument(step, name) if step.has_weights else step for step in steps]
    could_have_one = style.general and "activation" in type(node.layer).model_fields
    return [*steps, last] if activation or could_have_one else steps


def _with_argument(step: Step, argument: Arg) -> Step:
    return step._replace(call=step.call._replace(args=(*step.call.args, argument)))


def _without_activation(kind: Layer, node: Node, style: Style, is_shared: bool) -> list[Step]:
    shape, result = node.input_shapes[0], node.shape or ()
    rank = len(shape) - 1
    match kind:
        case Conv():
            return conv_steps(kind, shape, style)
        case ConvTranspose():
            return conv_transpose_steps(kind, shape, style)
        case MaxPool() | AvgPool():
            return pool_steps(kind, node, style)
        case FullyConnected():
            dense = weighted(
                "Dense",
                Arg("units", kind.out, origin="out"),
                Arg("use_bias", kind.bias, True, "bias"),
                *initializers(kind.init, kind.bias),
                Arg("trainable", kind.trainable, True, "trainable"),
            )
            order = _to_channels_first(shape) if is_shared else []
            return [*order, layer("Flatten"), dense] if rank else [dense]
        case GlobalPool():
            name = "Average" if kind.kind == "global_avgpool" else "Max"
            return [layer(f"Global{name}Pooling{rank}D", Arg("keepdims", True, False))]
        case AdaptiveAvgPool():
            if scales := _whole_ratios(shape, result, style):
                return [layer(f"AveragePooling{rank}D", Arg("pool_size", scales))]
            return [Step(Call("AdaptiveAveragePooling", (Arg("size", result[1:]),)))]
        case BatchNorm() | LayerNorm() | GroupNorm():
            return [_normalization(kind)]
        case LocalResponseNorm():
            module = kind.torch(shape).module  # the helper has PyTorch's name and arguments
            assert module is not None
            return [Step(Call("LocalResponseNorm", module.args))]
        case Activation():
            return [_activation(kind)]
        case Dropout():
            name = f"SpatialDropout{rank}D" if kind.channels and rank else "Dropout"
            return [layer(name, Arg("rate", kind.p, origin="p"))]
        case DropPath():
            samples = Arg("noise_shape", (None, *(1 for _ in shape)), None)
            return [layer("Dropout", Arg("rate", kind.p, origin="p"), samples)]
        case Scale():
            return [Step(Call("Scale", (Arg("init", kind.init, 1.0, "init"),)), has_weights=True)]
        case Flatten():
            return [*_to_channels_first(shape), layer("Flatten")]
        case Reshape():
            return [*_to_channels_first(shape), *_from_channels_first(result)]
        case Shuffle():
            return [function("shuffle_channels", Arg("groups", kind.groups, origin="groups"))]
        case Slice():
            ends = (Arg("start", kind.channels[0]), Arg("stop", kind.channels[1]))
            return [Step(Call("{0}[..., {start}:{stop}]", ends), "expression")]
        case Pad(mode="constant"):
            return [padded(kind.changes(shape), kind.value, "amount")]
        case Pad():
            mode = {"replicate": "edge", "circular": "wrap"}.get(kind.mode, kind.mode)
            amounts = Arg("padding", kind.changes(shape))
            return [Step(Call("CopyPadding", (amounts, Arg("mode", mode))))]
        case Crop():
            cuts = tuple((-before, -after) for before, after in kind.changes(shape))
            return [border("Cropping", cuts, "amount")]
        case Upsample():
            return [_upsampling(kind, shape, result, style)]
        case Merge() if kind.kind == "sub" and len(node.inputs) > 2:
            return [Step(Call(kind.torch(*node.input_shapes).forward), "expression")]
        case Merge():
            return [layer(_MERGES[kind.kind])]
    raise Unsupported(f"{kind.kind} cannot be exported to Keras", "use another kind")


def _named(activation: str) -> Arg:
    return Arg("activation", _ACTIVATION_NAMES.get(activation, activation), origin="activation")


def _activation(activation: Activation) -> Step:
    match activation:
        case LeakyRelu(slope=slope):
            argument = Arg("negative_slope", slope, None, "slope")
            # The layer refuses a slope below zero.
            return (
                function("ops.leaky_relu", argument) if slope < 0 else layer("LeakyReLU", argument)
            )
        case Elu(alpha=alpha) if alpha != 1:
            return layer("ELU", Arg("alpha", alpha, None, "alpha"))
        case Gelu(approximate="tanh"):
            return function("ops.gelu", Arg("approximate", True, None))
    return layer("Activation", _named(activation.kind))


def _normalization(norm: BatchNorm | LayerNorm | GroupNorm) -> Step:
    scale = norm.elementwise_affine if isinstance(norm, LayerNorm) else norm.affine
    center = scale and (norm.bias if isinstance(norm, LayerNorm) else True)
    shared = (
        Arg("epsilon", norm.eps, 1e-3, "eps"),
        Arg("center", center, True),
        Arg("scale", scale, True),
    )
    if isinstance(norm, LayerNorm):
        return weighted("LayerNormalization", *shared)
    if isinstance(norm, GroupNorm):
        groups = Arg("groups", norm.num_groups, origin="num_groups")
        return weighted("GroupNormalization", groups, *shared)
    if not norm.track_running_stats:
        message = "Keras's batch norm always keeps running statistics"
        raise Unsupported(message, "remove track_running_stats: false")
    if norm.momentum is None:
        raise Unsupported("Keras's batch norm needs a momentum", "use momentum: 0.1")
    momentum = Arg("momentum", round(1.0 - norm.momentum, 12), 0.99)  # the share of the old value
    return weighted("BatchNormalization", momentum, *shared)


def _whole_ratios(larger: Shape, smaller: Shape, style: Style) -> int | Shape | None:
    axes = list(zip(larger[1:], smaller[1:], strict=True))
    if style.general or any(large % small for large, small in axes):
        return None
    return compact(tuple(large // small for large, small in axes))


def _upsampling(upsample: Upsample, shape: Shape, result: Shape, style: Style) -> Step:
    mode, scales = upsample.torch_mode(shape), _whole_ratios(result, shape, style)
    if scales and mode in ("nearest", "bilinear") and not upsample.align_corners:
        size = Arg("size", scales, origin="scale")
        return layer(f"UpSampling{len(shape) - 1}D", size, Arg("interpolation", mode, "nearest"))
    # Keras's backends disagree with PyTorch, and with each other, on the rest.
    curve = {"nearest": "nearest", "bicubic": "cubic"}.get(mode, "linear")
    corners = Arg("align_corners", upsample.align_corners, False, "align_corners")
    return Step(Call("Resize", (Arg("size", result[1:]), Arg("mode", curve), corners)))


def _order_matters(shape: Shape) -> bool:
    return 1 < shape[0] < prod(shape)


def _to_channels_first(shape: Shape) -> list[Step]:
    """Puts the values in PyTorch's order, before they are laid out anew."""
    axes = (len(shape), *range(1, len(shape)))
    return [layer("Permute", Arg("axes", axes))] if _order_matters(shape) else []


def _from_channels_first(shape: Shape) -> list[Step]:
    if not _order_matters(shape):
        return [layer("Reshape", Arg("shape", channels_last(shape)))]
    axes = (*range(2, len(shape) + 1), 1)
    return [layer("Reshape", Arg("shape", shape)), layer("Permute", Arg("axes", axes))]
