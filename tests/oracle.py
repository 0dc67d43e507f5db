"""A second reading of a spec, as plain PyTorch and with none of archspec's code.

It runs a spec given as Python data on real tensors, so PyTorch alone decides what is valid.
"""

import math
from collections import Counter

import torch
import torch.nn.functional as F
from torch import nn
from torch.utils.flop_counter import FlopCounterMode

COMMON = ("name", "from", "repeat", "first", "if")


def per_axis(value, rank):
    values = list(value) if isinstance(value, list) else [value] * rank
    if len(values) != rank or rank == 0:
        raise RuntimeError("wrong rank")
    return values


def pad(x, pairs, value=0.0):
    return F.pad(x, [amount for pair in reversed(pairs) for amount in pair], value=value)


def tensorflow_same(x, kernel, stride, dilation):
    """The rule from TensorFlow's documentation of padding."""
    pairs = []
    for n, k, s, d in zip(x.shape[2:], kernel, stride, dilation, strict=True):
        total = max((k - 1) * d + 1 - (n % s or s), 0)
        pairs.append((total // 2, total - total // 2))
    return pairs


def activate(name, x, slope=0.01, alpha=1.0, approximate="none"):
    options = {
        "leaky_relu": {"negative_slope": slope},
        "elu": {"alpha": alpha},
        "gelu": {"approximate": approximate},
        "softmax": {"dim": 1},
        "log_softmax": {"dim": 1},
    }
    return x if name == "identity" else getattr(F, name)(x, **options.get(name, {}))


class Oracle:
    def __init__(self, spec, x):
        self.spec, self.modules, self.shapes = spec, {}, []
        with torch.no_grad(), FlopCounterMode(display=False) as counter:
            self.output = self.chain(spec["layers"], {"input": x}, x, {}, "", {})
        self.macs = counter.get_total_flops() // 2 // len(x)
        self.params = sum(p.numel() for m in self.modules.values() for p in m.parameters())

    def state_dict(self):
        return {
            f"{path}.{key}": tensor
            for path, module in self.modules.items()
            for key, tensor in module.state_dict().items()
        }

    def module(self, path, make):
        if path not in self.modules:
            module = self.modules[path] = make().double().eval()
            for name, tensor in module.state_dict().items():
                if tensor.ndim == 1:
                    tensor.uniform_(0.5, 1) if name != "bias" else tensor.uniform_(-0.5, 0.5)
        return self.modules[path]

    def chain(self, layers, values, x, scope, path, runners, in_seq=False):
        values, runners, counts = dict(values), dict(runners), Counter()
        for position, layer in enumerate(layers):
            ((kind, given),) = layer.items()
            prefix = {"batchnorm": "bn", "relu6": "relu6_"}.get(kind, kind)
            counts[prefix] += "name" not in given
            name = given.get("name") or (position if in_seq else f"{prefix}{counts[prefix]}")
            sources = given.get("from", "prev")
            sources = sources if isinstance(sources, list) else [sources]
            inputs = [x if source == "prev" else values[source] for source in sources]

            def run(inputs, kind=kind, given=given, name=name, seen=dict(values)):  # noqa: B006
                return self.entry(kind, given, inputs, seen, scope, f"{path}{name}", runners)

            runners[name] = run
            values[name] = x = run(inputs)
        return x

    def entry(self, kind, given, inputs, values, scope, path, runners):
        def value(item, scope):
            if isinstance(item, list):
                return [value(part, scope) for part in item]
            if isinstance(item, str) and "$" in item:
                return eval(item.replace("$", "_"), {f"_{k}": v for k, v in scope.items()})
            return item

        x = inputs[0]
        repeats = "repeat" in given
        for i in range(value(given["repeat"], scope) if repeats else 1):
            local, where = (scope | {"i": i}, f"{path}.{i}") if repeats else (scope, path)
            if not value(given.get("if", True), local):
                continue
            merged = given | (given.get("first", {}) if i == 0 else {})
            if kind == "seq":
                seen = values | {"input": x}
                x = self.chain(given["layers"], seen, x, local, f"{where}.", runners, in_seq=True)
                continue
            arguments = {k: value(v, local) for k, v in merged.items() if k not in COMMON}
            if kind == "reuse":
                x = runners[arguments["layer"]]([x, *inputs[1:]])
            elif block := self.spec.get("blocks", {}).get(kind):
                seen = dict(zip(block.get("inputs", ["input"]), [x, *inputs[1:]], strict=True))
                inner = block["params"] | arguments | {"in": x.shape[1], "i": local.get("i", 0)}
                x = self.chain(block["layers"], seen, x, inner, f"{where}.", {})
            else:
                activation = arguments.pop("activation", "identity")
                x = activate(activation, self.leaf(kind, arguments, x, inputs[1:], where))
                if x.numel() == 0:
                    raise RuntimeError("empty output")
                self.shapes.append(tuple(x.shape[1:]))
        return x

    def leaf(self, kind, a, x, others, path):
        rank, channels = x.ndim - 2, x.shape[1]
        match kind:
            case "conv" | "conv_transpose":
                return self.convolve(kind, a, x, path)
            case "maxpool" | "avgpool":
                return pool(kind, a, x)
            case "fc":
                size = x[0].numel()
                fc = self.module(path, lambda: nn.Linear(size, a["out"], a.get("bias", True)))
                return fc(x.flatten(1))
            case "global_avgpool" | "global_maxpool":
                per_axis(1, rank)
                reduce = torch.mean if kind == "global_avgpool" else torch.amax
                return reduce(x, dim=list(range(2, x.ndim)), keepdim=True)
            case "adaptive_avgpool":
                size = per_axis(a["size"], rank)
                return getattr(F, f"adaptive_avg_pool{rank}d")(x, size)
            case "batchnorm":
                norm = getattr(nn, f"BatchNorm{max(rank, 1)}d")
                return self.module(path, lambda: norm(channels, **a))(x)
            case "layernorm":
                norm = self.module(path, lambda: nn.LayerNorm(channels, **a))
                return norm(x.transpose(1, -1)).transpose(1, -1)
            case "groupnorm":
                norm = self.module(path, lambda: nn.GroupNorm(num_channels=channels, **a))
                norm(x[:1])  # a network must also run on a single sample
                return norm(x)
            case "lrn":
                return F.local_response_norm(x, **a)
            case "dropout" | "drop_path":
                return x
            case "scale":
                factors = self.module(path, lambda: nn.PReLU(channels)).weight
                return x * factors.view(-1, *[1] * rank)
            case "flatten":
                return x.flatten(1)
            case "reshape":
                return torch.stack([sample.reshape(a["shape"]) for sample in x])
            case "shuffle":
                return F.channel_shuffle(x.reshape(len(x), channels, -1), a["groups"]).view(x.shape)
            case "slice":
                return x.narrow(1, a["channels"][0], a["channels"][1] - a["channels"][0])
            case "pad" | "crop":
                pairs = [per_axis(amount, 2) for amount in per_axis(a["amount"], rank)]
                if "mode" in a:
                    return F.pad(x, [n for pair in reversed(pairs) for n in pair], a["mode"])
                if kind == "pad":
                    return pad(x, pairs, a.get("value", 0.0))
                for axis, (before, after) in enumerate(pairs, 2):
                    x = x.narrow(axis, before, x.shape[axis] - before - after)
                return x
            case "upsample":
                scale, mode = per_axis(a["scale"], rank), a.get("mode", "nearest")
                mode = ["linear", "bilinear", "trilinear"][rank - 1] if mode == "linear" else mode
                return F.interpolate(x, scale_factor=scale, mode=mode)
            case "add" | "sub":
                return torch.stack([x, *(y if kind == "add" else -y for y in others)]).sum(0)
            case "mul":
                return math.prod(others, start=x)
            case "concat":
                return torch.cat([x, *others], 1)
        return activate(kind, x, **a)

    def convolve(self, kind, a, x, path):
        rank, channels = x.ndim - 2, x.shape[1]
        kernel = per_axis(a.get("kernel", 3), rank)
        stride, dilation = (per_axis(a.get(key, 1), rank) for key in ("stride", "dilation"))
        padding = a.get("padding", 0)
        options = {
            "stride": stride,
            "dilation": dilation,
            "padding": 0 if isinstance(padding, str) else per_axis(padding, rank),
            "groups": channels if a.get("groups") == "depthwise" else a.get("groups", 1),
            "bias": a.get("bias", True),
        }
        if kind == "conv":
            make = getattr(nn, f"Conv{rank}d")
            if padding == "same":
                x = pad(x, tensorflow_same(x, kernel, stride, dilation))
            return self.module(path, lambda: make(channels, a["out"], kernel, **options))(x)
        make = getattr(nn, f"ConvTranspose{rank}d")
        options["output_padding"] = per_axis(a.get("output_padding", 0), rank)
        module = self.module(path, lambda: make(channels, a["out"], kernel, **options))
        if padding != "same":
            return module(x)
        # The gradient of a `same` convolution whose input is `stride` times as large.
        goal = x.new_zeros(1, 1, *(n * s for n, s in zip(x.shape[2:], stride, strict=True)))
        cuts = tensorflow_same(goal, kernel, stride, dilation)
        bias = 0 if module.bias is None else module.bias.view(-1, *[1] * rank)
        full = module(x) - bias
        sizes = zip(cuts, goal.shape[2:], full.shape[2:], strict=True)
        return pad(full, [(-before, n + before - m) for (before, _), n, m in sizes]) + bias


def pool(kind, a, x):
    rank = x.ndim - 2
    kernel = per_axis(a["kernel"], rank)
    stride, padding = per_axis(a.get("stride", a["kernel"]), rank), a.get("padding", 0)
    if padding == "same":
        windows = pad(x, tensorflow_same(x, kernel, stride, [1] * rank), torch.nan)
        for axis, (k, s) in enumerate(zip(kernel, stride, strict=True), 2):
            windows = windows.unfold(axis, k, s)
        cells = windows.flatten(x.ndim)
        return cells.nanmean(-1) if kind == "avgpool" else cells.nan_to_num(-torch.inf).amax(-1)
    options = {"count_include_pad": a.get("count_padding", True)} if kind == "avgpool" else {}
    padding = 0 if padding == "valid" else per_axis(padding, rank)
    function = getattr(F, f"{kind[:3]}_pool{rank}d")
    return function(x, kernel, stride, padding, ceil_mode=a.get("ceil", False), **options)
