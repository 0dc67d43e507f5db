"""The `init` argument as Keras initializers, with the variance that PyTorch's schemes have."""

from archspec.layers.code import Arg, Call
from archspec.layers.init import Init, Scheme

_NAMES = {
    "kaiming_normal": "he_normal",
    "kaiming_uniform": "he_uniform",
    "xavier_normal": "glorot_normal",
    "xavier_uniform": "glorot_uniform",
    "orthogonal": "orthogonal",
}


def initializers(
    init: Init | None, has_bias: bool, depthwise: bool = False, fixed: Call | None = None
) -> tuple[Arg, Arg]:
    """The arguments for a layer's kernel and bias; what the spec leaves open is left to Keras."""
    weights = fixed or (_initializer(init.weights, depthwise) if init and init.weights else None)
    bias = _initializer(init.bias, False) if init and init.bias and has_bias else "zeros"
    key = "depthwise_initializer" if depthwise else "kernel_initializer"
    return Arg(key, weights, None), Arg("bias_initializer", bias, "zeros")


def _initializer(scheme: Scheme, depthwise: bool) -> str | Call:
    name, value = scheme
    if depthwise and name.startswith("kaiming"):
        # Keras lays this kernel out so that a filter's inputs are what it calls the fan-out.
        shape = "uniform" if name == "kaiming_uniform" else "untruncated_normal"
        return _call("VarianceScaling", scale=2.0, mode="fan_out", distribution=shape)
    if name in _NAMES:
        return _NAMES[name]
    if name == "constant":
        return _call("Constant", value=value) if value else "zeros"
    if name == "uniform":
        return _call("RandomUniform", minval=-value, maxval=value)
    return _call("RandomNormal" if name == "normal" else "TruncatedNormal", stddev=value)


def _call(name: str, **keywords: float | str) -> Call:
    return Call(f"initializers.{name}", tuple(Arg(k, v, None) for k, v in keywords.items()))
