"""Seeded random specs, as Python data. Some are faulty on purpose.

`random_layer` gives one layer with random options, `random_chain` a chain of them, and
`random_graph` a network with blocks, branches, repetitions and conditions.
"""

import random

import yaml

ACTIVATIONS = [
    *("relu", "relu6", "leaky_relu", "elu", "gelu", "silu", "hardswish", "hardsigmoid"),
    *("sigmoid", "tanh", "softmax", "log_softmax", "mish", "identity"),
]
SINGLE_INPUT_KINDS = [
    *("conv", "conv_transpose", "fc", "maxpool", "avgpool"),
    *("global_avgpool", "global_maxpool", "adaptive_avgpool"),
    *("batchnorm", "layernorm", "groupnorm", "lrn", "dropout", "drop_path", "scale"),
    *("flatten", "reshape", "shuffle", "slice", "pad", "crop", "upsample"),
    *ACTIVATIONS,
]


def as_text(spec):
    return yaml.safe_dump(spec, sort_keys=False, default_flow_style=None)


def random_input(rng, rank, sizes=(1, 12)):
    axes = [[], ["length"], ["height", "width"], ["depth", "height", "width"]][rank]
    return {"channels": rng.choice([1, 2, 3, 4, 6]), **{a: rng.randint(*sizes) for a in axes}}


def random_layer(rng, kind, rank):
    def axes(low, high):
        if rng.random() < 0.7 or rank == 0:
            return rng.randint(low, high)
        return [rng.randint(low, high) for _ in range(rank)]

    def some(**options):
        return {key: value for key, value in options.items() if rng.random() < 0.5}

    def coin():
        return rng.random() < 0.5

    padding = rng.choice([axes(0, 2), 1, "same", "same", "valid"])
    activation = some(activation=rng.choice(ACTIVATIONS))
    window = some(stride=axes(1, 3), padding=padding)
    conv = {"out": rng.choice([2, 4, 6, 12]), **window, **activation}
    conv |= some(kernel=axes(1, 4), dilation=axes(1, 2), bias=coin())
    conv |= some(groups=rng.choice([1, 1, 2, "depthwise"]))
    pool = {"kernel": axes(1, 4), **window, **some(ceil=True)}
    pairs = [[rng.randint(0, 2), rng.randint(0, 2)] for _ in range(max(rank, 1))]
    start = rng.randint(0, 2)
    mode = rng.choice(["nearest", "linear", "bilinear", "bicubic", "trilinear"])
    fill = some(mode=rng.choice(["reflect", "replicate", "circular"])) or some(value=0.5)
    arguments = {
        "conv": conv,
        "conv_transpose": conv | (some(output_padding=axes(0, 1)) if padding != "same" else {}),
        "fc": {"out": rng.randint(2, 12), **some(bias=coin()), **activation},
        "maxpool": pool,
        "avgpool": pool | (some(count_padding=coin()) if padding != "same" else {}),
        "adaptive_avgpool": {"size": axes(1, 5)},
        "batchnorm": some(eps=1e-3, momentum=0.01, affine=coin()) | activation,
        "layernorm": some(eps=1e-2, elementwise_affine=coin(), bias=coin()) | activation,
        "groupnorm": {"num_groups": rng.randint(1, 2), "eps": 1e-2, **some(affine=coin())},
        "lrn": {"size": rng.randint(1, 5), **some(alpha=0.5, beta=0.6, k=2)},
        "dropout": {"p": 0.3, **some(channels=True)},
        "drop_path": {"p": 0.3},
        "scale": some(init=0.5),
        "reshape": {"shape": rng.choice([[-1], [2, -1], [-1, 1, 2], [1, -1, 1, 1]])},
        "shuffle": {"groups": rng.randint(1, 3)},
        "slice": {"channels": [start, start + rng.randint(1, 2)]},
        "pad": {"amount": rng.choice([axes(0, 2), pairs]), **fill},
        "crop": {"amount": rng.choice([axes(0, 1), pairs])},
        "upsample": {"scale": axes(1, 3), **some(mode=mode)},
        "leaky_relu": some(slope=0.2),
        "elu": some(alpha=0.5),
        "gelu": some(approximate="tanh"),
    }
    return {kind: arguments.get(kind, {})}


def random_chain(seed):
    rng = random.Random(seed)
    rank = rng.choice([1, 2, 2, 2, 3])
    kinds = ["conv", "conv", "maxpool", "avgpool"] * 6 + SINGLE_INPUT_KINDS
    layers = [random_layer(rng, rng.choice(kinds), rank) for _ in range(rng.randint(1, 5))]
    if rng.random() < 0.5:
        layers.append(random_layer(rng, "fc", 0))
    return {"input": random_input(rng, rank, (3, [0, 40, 20, 10][rank])), "layers": layers}


class _Graphs:
    """Inside a block everything keeps `$width` channels and its size, so any wiring is valid."""

    def __init__(self, rng):
        self.rng, self.blocks, self.count = rng, {}, 0

    def layers(self, names, width, depth, conditions):
        rng, names, result = self.rng, list(names), []
        for _ in range(rng.randint(1, 4)):
            kind, arguments = self.entry(names, width, depth, conditions)
            if "from" not in arguments and rng.random() < 0.25:
                arguments["from"] = rng.choice(names)
            if rng.random() < 0.25:
                arguments["repeat"] = rng.choice([1, 2, 3, 4, *["$count"] * bool(conditions)])
                conditions_here = [*conditions, "$i % 2 == 0", "$i > 0"]
                if kind == "conv" and rng.random() < 0.5:
                    arguments["first"] = {"kernel": rng.choice([1, 4])}
                if kind == "conv" and rng.random() < 0.3:
                    arguments["dilation"] = "$i + 1"
            else:
                conditions_here = conditions
            if conditions_here and kind not in ("add", "sub", "mul") and rng.random() < 0.3:
                arguments["if"] = rng.choice(conditions_here)
            if rng.random() < 0.5:
                self.count += 1
                arguments["name"] = rng.choice(["n", "x", "out", "layer"]) + str(self.count)
                names.append(arguments["name"])
                if kind not in ("add", "sub", "mul", "join"):
                    self.reusable.add(arguments["name"])
            result.append({kind: arguments})
        return result

    def entry(self, names, width, depth, conditions):
        rng = self.rng
        activation = rng.choice(["relu", "tanh", "identity", *["$act"] * bool(conditions)])
        reusable = [name for name in names if name in self.reusable]
        callable_blocks = [name for name in self.blocks if name != "join"]
        choice = rng.choice(
            ["conv", "conv", "batchnorm", "pool", "merge", "merge", "gate", "split", "join"]
            + ["seq"] * (depth < 2)
            + ["reuse"] * bool(reusable)
            + ["block"] * bool(callable_blocks)
        )
        if choice == "conv":
            kernel = rng.choice([1, 2, 3, *["$count + 1"] * bool(conditions)])
            return "conv", {
                "out": width,
                "kernel": kernel,
                "padding": "same",
                "activation": activation,
            }
        if choice == "batchnorm":
            return "batchnorm", {"activation": activation}
        if choice == "pool":
            window = {"kernel": rng.choice([2, 3]), "stride": 1, "padding": "same"}
            return rng.choice(["maxpool", "avgpool"]), window
        if choice == "merge":
            sources = ["prev", rng.choice(names)]
            return rng.choice(["add", "sub"]), {"from": sources, "activation": activation}
        if choice == "gate":
            gate = [{"global_avgpool": {}}, {"sigmoid": {}}, {"mul": {"from": ["input", "prev"]}}]
            return "seq", {"layers": gate}
        if choice == "split":
            both = {"concat": {"from": ["prev", rng.choice(names)]}}
            return "seq", {
                "layers": [both, {"shuffle": {"groups": 2}}, {"slice": {"channels": [0, width]}}]
            }
        if choice == "join":
            return "join", {"from": ["prev", rng.choice(names)], "width": width}
        if choice == "seq":
            return "seq", {"layers": self.layers(names, width, depth + 1, conditions)}
        if choice == "reuse":
            return "reuse", {"layer": rng.choice(reusable)}
        return rng.choice(callable_blocks), self.call(width)

    def call(self, width):
        rng = self.rng
        options = {"count": rng.randint(0, 3), "act": rng.choice(["relu", "silu"]), "flag": False}
        return {"width": width} | {k: v for k, v in options.items() if rng.random() < 0.5}

    def network(self):
        rng = self.rng
        self.reusable = set()
        self.blocks["join"] = {
            "inputs": ["deep", "skip"],
            "params": {"width": None},
            "layers": [
                {"concat": {"from": ["deep", "skip"]}},
                {"conv": {"out": "$width", "kernel": 1}},
            ],
        }
        for name in ("inner", "outer")[: rng.randint(1, 2)]:
            conditions = ["$flag", "$count > 1", "$in > 2 and not $flag"]
            self.blocks[name] = {
                "params": {"width": None, "count": 2, "act": "relu", "flag": True},
                "layers": self.layers(["input"], "$width", 0, conditions),
            }
        layers = []
        for width in rng.sample([2, 3, 4], 2):
            stride = rng.choice([1, 2])
            layers.append({"conv": {"out": width, "stride": stride, "padding": "same"}})
            for _ in range(2):
                repeat = {"repeat": rng.randint(1, 3)} if rng.random() < 0.4 else {}
                layers.append({rng.choice(list(self.blocks)[1:]): self.call(width) | repeat})
            if rng.random() < 0.5:
                layers.append({"seq": {"layers": self.layers(["input"], width, 1, [])}})
        rank = rng.choice([1, 2, 2, 3])
        shape = random_input(rng, rank, (3, [0, 12, 7, 4][rank]))
        return {"input": shape, "blocks": self.blocks, "layers": [*layers, {"fc": {"out": 3}}]}


def random_graph(seed):
    return _Graphs(random.Random(seed)).network()
