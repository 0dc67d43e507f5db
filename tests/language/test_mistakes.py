"""Mistakes as students and Keras or PyTorch users make them.

Each gives exactly one error, on the line marked `#!`, with the expected words in it. Where there is
an edit, it is made with text that stands in the hint, and the spec must then pass.
"""

from typing import NamedTuple

import pytest

import archspec


class Mistake(NamedTuple):
    text: str
    code: str
    says: str
    old: str = ""
    new: str = ""  # with {} for the words of the hint
    hinted: str = ""


def net(*layers, shape="[3, 32, 32]", head=""):
    return f"{head}input: {shape}\nlayers:\n" + "".join(f"  - {layer}\n" for layer in layers)


def swap(text, code, old, hinted, says=""):
    return Mistake(text, code, says, old, "{}", hinted)


BLOCK = """blocks:
  unit:
    params: {width, stride: 1}
    layers:
      - conv: {out: $width, stride: $stride, padding: 1}
"""
RESIDUAL = """input: [64, 56, 56]
blocks:
  basic:
    layers:
      - conv: {out: 128, stride: 2, padding: 1}
      - batchnorm: {name: bn2}
      - add: [bn2, input] #!
layers:
  - basic: {name: layer2, repeat: 1}
"""
SKIP = net(
    "relu: {name: skip}",
    "maxpool: 2",
    "upsample: 2",
    "concat: [prev, skip] #!",
    shape="[1, 71, 71]",
)

MISTAKES = {
    "misspelt key": swap(net("conv: {out: 6, kernal: 5} #!"), "unknown-key", "kernal", "kernel"),
    "misspelt kind": swap(net("maxpol: 2 #!"), "unknown-kind", "maxpol", "maxpool"),
    "misspelt activation": swap(
        net("fc: {out: 6, activation: rleu} #!"), "bad-value", "rleu", "relu"
    ),
    "misspelt section": swap(
        "input: [3]\nlayer: #!\n  - fc: 2\n", "unknown-key", "layer", "layers"
    ),
    "misspelt var": swap(
        net("fc: $clases #!", head="vars: {classes: 3}\n"), "unknown-var", "$clases", "$classes"
    ),
    "misspelt name": swap(
        net("relu: {name: skip}", "add: [prev, skpi] #!"), "unknown-name", "skpi", "skip"
    ),
    "misspelt block": swap(net("unti: 4 #!", head=BLOCK), "unknown-kind", "unti", "unit"),
    "misspelt parameter": swap(
        net("unit: {widht: 4} #!", head=BLOCK), "unknown-key", "widht", "width"
    ),
    "keras filters": swap(net("conv: {filters: 6} #!"), "unknown-key", "filters", "out"),
    "keras dense": swap(net("Dense: 10 #!"), "unknown-kind", "Dense", "fc"),
    "keras pool": swap(net("MaxPooling2D: 2 #!"), "unknown-kind", "MaxPooling2D", "maxpool"),
    "keras pool_size": swap(
        net("maxpool: {pool_size: 2} #!"), "unknown-key", "pool_size", "kernel"
    ),
    "keras rate": swap(net("dropout: {rate: 0.5} #!"), "unknown-key", "rate", "p"),
    "keras init": swap(
        net("fc: {out: 2, init: he_normal} #!"), "bad-value", "he_normal", "kaiming_normal"
    ),
    "keras input_shape": swap(
        "input_shape: [3] #!\nlayers: [fc: 2]", "unknown-key", "input_shape", "input"
    ),
    "channels last": swap(
        net("conv: 6", shape="[32, 32, 3] #!"), "channels-last", "[32, 32, 3]", "[3, 32, 32]"
    ),
    "channels first after all": swap(
        net("conv: 6", shape="[32, 32, 3] #!"),
        "channels-last",
        "[32, 32, 3]",
        "{channels: 32, height: 32, width: 3}",
    ),
    "batch axis": Mistake(
        net("conv: 6", shape="[None, 28, 28, 1] #!"), "bad-input", "without the batch"
    ),
    "tensorflow strides": swap(
        net("conv: {out: 4, stride: [1, 2, 2, 1]} #!"),
        "wrong-rank",
        "stride: [1, 2, 2, 1]",
        "stride: [2, 2]",
    ),
    "torch Conv2d": swap(net("Conv2d: 6 #!"), "unknown-kind", "Conv2d", "conv"),
    "torch linear": swap(net("nn.Linear: 6 #!"), "unknown-kind", "nn.Linear", "fc"),
    "torch kernel_size": swap(
        net("conv: {out: 6, kernel_size: 3} #!"), "unknown-key", "kernel_size", "kernel"
    ),
    "torch out_channels": swap(
        net("conv: {out_channels: 6} #!"), "unknown-key", "out_channels", "out"
    ),
    "torch in_channels": Mistake(
        net("conv: {in_channels: 3, out: 6} #!"), "unknown-key", "remove", "in_channels: 3, "
    ),
    "torch batchnorm size": Mistake(net("batchnorm: 64 #!"), "bad-value", "worked out", ": 64"),
    "tuple": swap(net("conv: {out: 6, kernel: (3, 3)} #!"), "syntax", "(3, 3)", "[3, 3]"),
    "3x3": swap(net("conv: {out: 6, kernel: 3x3} #!"), "bad-value", "3x3", "[3, 3]"),
    "python call": swap(
        net("Conv2d(3, 6, 5) #!"), "unknown-kind", "Conv2d(3, 6, 5)", "conv: {out: 32, kernel: 3}"
    ),
    "no colon": swap(net("maxpool 2 #!"), "unknown-kind", "maxpool 2", "maxpool: 2"),
    "no space": swap(net("maxpool:2 #!"), "unknown-kind", "maxpool:2", "maxpool: 2"),
    "no space in braces": swap(net("conv: {out:3} #!"), "syntax", "out:3", "out: 3"),
    "no space at the top": swap(
        "input:[3] #!\nlayers: [fc: 2]", "syntax", "input:[3]", "input: [3]"
    ),
    "equals sign": swap(net("conv: {out=3} #!"), "syntax", "out=3", "out: 3"),
    "no comma": Mistake(net("conv: {out: 3 kernel: 5} #!"), "syntax", "comma"),
    "no braces": Mistake(net("conv: out: 3 #!"), "syntax", "braces"),
    "unclosed brace": Mistake(net("conv: {out: 3 #!", "relu"), "syntax", "never closed"),
    "tab": Mistake("input: [3]\nlayers:\n\t- fc: 2 #!\n", "syntax", "tab"),
    "no dashes": Mistake("input: [3]\nlayers:\n  fc: 2 #!\n  relu:\n", "bad-value", "dash"),
    "one dash missing": Mistake(net("conv: 6\n    maxpool: 2 #!"), "bad-layer", "dash"),
    "arguments beside the kind": swap(
        net("conv:\n    out: 6 #!\n    kernel: 5"),
        "bad-layer",
        "conv:\n    out: 6 #!\n    kernel: 5",
        "conv: {out: 6, kernel: 5}",
    ),
    "ragged list": Mistake(
        "input: [3]\nlayers:\n  - fc: 2\n - fc: 3 #!\n", "syntax", "indentation"
    ),
    "type key": Mistake(net("type: conv #!\n    out: 6"), "bad-layer", "- conv:"),
    "full-width colon": swap(net("fc：10 #!"), "punctuation", "：", ":", "full-width")._replace(
        new="{} "
    ),
    "full-width comma": Mistake(
        net("conv: {out: 6，kernel: 5} #!"), "punctuation", "full-width comma"
    ),
    "thousands": Mistake(net("fc: {out: 1,000} #!"), "unknown-key", "without commas"),
    "comma in an expression": swap(
        net("fc: {out: min($a, 4)} #!", head="vars: {a: 3}\n"),
        "syntax",
        "min($a, 4)",
        '"min($a, 4)"',
    ),
    "index in braces": swap(
        net("fc: {out: $xs[$i], repeat: 2} #!", head="vars: {xs: [3, 4]}\n"),
        "syntax",
        "$xs[$i]",
        '"$xs[$i]"',
    ),
    "forgotten $": swap(
        net("fc: classes #!", head="vars: {classes: 3}\n"),
        "bad-value",
        "fc: classes",
        "$classes",
    )._replace(new="fc: {}"),
    "half a channel": Mistake(
        net("fc: $n / 2 #!", head="vars: {n: 3}\n"), "bad-value", "//", "/", "{}", "//"
    ),
    "percent": swap(net("dropout: 50 #!"), "bad-value", "50", "0.5"),
    "zero stride": Mistake(net("conv: {out: 6, stride: 0} #!"), "bad-value", "at least 1"),
    "no filters": swap(
        net("conv: {kernel: 5} #!"),
        "missing-key",
        "conv: {kernel: 5}",
        "conv: {out: 32, kernel: 3}",
    ),
    "no parameter": Mistake(net("unit #!", head=BLOCK), "missing-key", "width"),
    "twice": Mistake(
        net("conv:\n      out: 6\n      stride: 1\n      stride: 2 #!"),
        "duplicate-key",
        "line 5 and again on line 6",
    ),
    "groups": swap(net("conv: {out: 6, groups: 2} #!"), "bad-groups", "groups: 2", "groups: 1"),
    "groups and filters": swap(
        net("conv: {out: 8, groups: 3} #!"), "bad-groups", "out: 8", "out: 9"
    ),
    "norm groups": swap(
        net("conv: 12", "groupnorm: {num_groups: 8} #!"),
        "bad-groups",
        "num_groups: 8",
        "num_groups: 6",
    ),
    "pool padding": swap(
        net("maxpool: {kernel: 2, padding: 2} #!"), "bad-value", "padding: 2", "padding: 1"
    ),
    "conv after flatten": Mistake(
        net("flatten", "conv: 6 #!"),
        "needs-feature-map",
        "",
        "- conv",
        "- {}\n  - conv",
        "reshape: [1, 3072]",
    ),
    "one pool too many": swap(
        net(*["maxpool: 2"] * 5, "maxpool: 2 #!"),
        "input-too-small",
        "[3, 32, 32]",
        "[3, 64, 64]",
        "smallest",
    ),
    "too narrow": swap(
        net("maxpool: 2", "conv: {out: 2, kernel: 5} #!", shape="[1, 40, 6]"),
        "input-too-small",
        "[1, 40, 6]",
        "[1, 40, 10]",
    ),
    "reshape": swap(
        net("fc: 784", "reshape: [8, 7, 7] #!"),
        "shape-mismatch",
        "reshape: [8, 7, 7]",
        "reshape: [16, 7, 7]",
    ),
    "residual": Mistake(
        RESIDUAL,
        "shape-mismatch",
        "bn2 is 128×28×28 and input is 64×56×56",
        "- add: [bn2, input]",
        "- seq: {{from: input, layers: [{}]}}\n      - add: [bn2, prev]",
        "conv: {out: 128, kernel: 1, stride: 2}",
    ),
    "residual without padding": Mistake(
        net("conv: {out: 3, name: a}", "add: [a, input] #!"),
        "shape-mismatch",
        "padding: same",
        "- add: [a, input]",
        "- seq: {{from: input, layers: [{}]}}\n  - add: [a, prev]",
        "crop: {like: a}",
    ),
    "odd size, down": swap(
        SKIP, "shape-mismatch", "[1, 71, 71]", "[1, 70, 70]", "1×70×70 and skip is 1×71×71"
    ),
    "odd size, up": swap(SKIP, "shape-mismatch", "[1, 71, 71]", "[1, 72, 72]", "nearest"),
    "forgotten upsample": Mistake(
        net("maxpool: 2", "concat: [prev, input] #!"),
        "shape-mismatch",
        "",
        "- concat",
        "- {}\n  - concat",
        "upsample: 2",
    ),
    "vector as a gate": Mistake(
        net("global_avgpool", "fc: 3", "mul: [input, prev] #!"),
        "shape-mismatch",
        "",
        "- mul",
        "- {}\n  - mul",
        "reshape: [3, 1, 1]",
    ),
    "add with one input": swap(
        net("relu", "add: input #!"), "wrong-inputs", "add: input", "add: [prev, input]"
    ),
    "automatic name": Mistake(
        net("conv: {out: 3}", "add: [prev, conv1] #!"),
        "unknown-name",
        "line 3",
        "out: 3",
        "out: 3, {}",
        "name: conv1",
    ),
    "forward reference": Mistake(
        net("add: [prev, later] #!", "relu: {name: later}"), "unknown-name", "line 4"
    ),
    "wired by index": Mistake(net("relu", "add: [-1, 0] #!"), "unknown-name", "by name"),
    "name used twice": Mistake(
        net("relu: {name: a}", "relu: {name: a} #!"), "duplicate-name", "line 3"
    ),
    "hyphen in a name": swap(net("relu: {name: block-1} #!"), "bad-name", "block-1", "block_1"),
    "reserved name": swap(
        net("fc: {out: 2, name: forward} #!"), "bad-name", "forward", "my_forward"
    ),
    "stranded branch": Mistake(
        net("conv: 3", "add: {from: [input, prev], if: false} #!"), "stranded-branch", "conv1"
    ),
    "reuse with other channels": Mistake(
        net("conv: {out: 8, name: a}", "reuse: a #!"), "shape-mismatch", "3×32×32"
    ),
    "epochs at the top": Mistake(net("fc: 2", head="epochs: 5 #!\n"), "unknown-key", "under train"),
    "learning_rate": swap(
        net("fc: 2", head="train: {learning_rate: 0.1} #!\n"), "unknown-key", "learning_rate", "lr"
    ),
    "pasted from a chat": Mistake("```yaml #!\ninput: [3]\n```\n", "syntax", "code fence"),
    "reuse of nothing": Mistake(net("relu", "reuse: {layer: } #!"), "missing-key", "layer"),
    "no colon before braces": swap(
        net("conv {out: 8} #!"), "unknown-kind", "conv {out: 8}", "conv: {out: 32, kernel: 3}"
    ),
    "numbered kind": Mistake(net("conv1: 8 #!"), "unknown-kind", "name: conv1"),
    "lstm": Mistake(net("LSTM: 8 #!"), "unknown-kind", "no recurrent"),
    "repeat as a kind": Mistake(net("repeat: 3 #!\n    layers: [relu]"), "bad-layer", "seq: {"),
    "repeat beside a value": swap(
        net("conv: 8\n    repeat: 1 #!"),
        "bad-layer",
        "conv: 8\n    repeat: 1",
        "conv: {out: 8, repeat: 1}",
    ),
    "layer as a key": Mistake(net("conv: {out: 8, bn: true} #!"), "unknown-key", "- batchnorm"),
    "key of another kind": Mistake(
        net("conv_transpose: {out: 8, init: zeros} #!"), "unknown-key", "takes out, kernel"
    ),
    "torch upsample size": Mistake(net("upsample: {size: 64} #!"), "unknown-key", "the factor"),
    "torch pad order": swap(
        net("pad: [1, 0, 2, 3] #!"), "wrong-rank", "[1, 0, 2, 3]", "[[2, 3], [1, 0]]"
    ),
    "called activation": swap(
        net("fc:\n      out: 2\n      activation: LeakyReLU(0.2) #!"),
        "bad-value",
        "LeakyReLU(0.2)",
        "{leaky_relu: 0.2}",
    ),
    "defaults without a kind": swap(
        net("conv: 2", head="defaults: {bias: false} #!\n"),
        "unknown-kind",
        "defaults: {bias: false}",
        "defaults: {conv: {bias: false}}",
    ),
    "$ in a definition": swap(net("fc: $n", head="vars: {$n: 3} #!\n"), "bad-name", "$n", "n"),
    "forgotten $ in a product": swap(
        net("fc: n * 2 #!", head="vars: {n: 3}\n"), "bad-value", "n * 2", "$n * 2"
    ),
    "forgotten $ in a choice": swap(
        net("fc: {out: 2, activation: f} #!", head="vars: {f: relu}\n"),
        "bad-value",
        "activation: f",
        "$f",
    )._replace(new="activation: {}"),
    "one equals sign": swap(
        net("relu: {if: $n = 3} #!", head="vars: {n: 3}\n"), "bad-expression", "=", "=="
    ),
    "decimal comma": swap(net("dropout: 0,5 #!"), "bad-value", "0,5", "0.5"),
    "percent sign": swap(net("dropout: 25% #!"), "bad-value", "25%", "0.25"),
    "bare thousands": swap(net("fc: 1,000 #!"), "bad-value", "1,000", "1000"),
    "arithmetic": Mistake(net("fc: 16*5*5 #!"), "bad-value", "write the result"),
    "another comment": Mistake(net("fc: 8 // hidden #!"), "bad-value", "a space and #"),
    "keras input": swap(
        net("conv: 6", shape="(None, 28, 28, 1) #!"),
        "bad-input",
        "(None, 28, 28, 1)",
        "[1, 28, 28]",
    ),
    "from without brackets": swap(
        net("relu", "add: prev, input #!"), "unknown-name", "prev, input", "[prev, input]"
    ),
    "from without brackets in braces": swap(
        net("relu", "add: {from: prev, input} #!"),
        "unknown-key",
        "from: prev, input",
        "from: [prev, input]",
    ),
    "params without brackets": swap(
        net(
            "unit: {width: 1, stride: 1}",
            head=BLOCK.replace("{width, stride: 1}", "width, stride #!"),
        ),
        "bad-value",
        "params: width, stride",
        "params: [width, stride]",
    ),
    "shape without brackets": swap(
        net("reshape: 12, 16, 16 #!"), "bad-value", "12, 16, 16", "[12, 16, 16]"
    ),
    "forgotten $ in a list": swap(
        net("maxpool: [k, 1] #!", head="vars: {k: 3}\n"), "bad-value", "[k, 1]", "[$k, 1]"
    ),
    "train as a layer": Mistake(net("relu", "train: {epochs: 1} #!"), "unknown-kind", "section"),
    "fraction in a kernel": Mistake(
        net("conv: {weights: [[1/2, 1/2]]} #!"), "bad-value", "decimal"
    ),
    "one value in a group": swap(
        net("fc: 4", "groupnorm: {num_groups: 4} #!"),
        "bad-groups",
        "num_groups: 4",
        "num_groups: 1",
    ),
    "empty file": Mistake("#!\n", "not-a-spec", "empty"),
    "another tool's file": Mistake(
        "nc: 80 #!\nbackbone:\n  - [-1, 1, Conv, [64, 3, 2]]\n", "not-a-spec", "backbone"
    ),
}


@pytest.mark.parametrize("mistake", MISTAKES.values(), ids=MISTAKES)
def test_mistake(mistake):
    with pytest.raises(archspec.SpecError) as caught:
        archspec.loads(mistake.text)
    assert len(caught.value.diagnostics) == 1, str(caught.value)
    (found,) = caught.value.diagnostics
    lines = mistake.text.splitlines()
    marked = next(number for number, line in enumerate(lines, 1) if "#!" in line)
    assert (found.code, found.line) == (mistake.code, marked), str(found)
    assert mistake.says in f"{found.message} {found.hint}"
    assert lines[marked - 1].replace("\t", " ") in str(found)
    if mistake.old:
        assert mistake.hinted in found.hint
        mended = mistake.text.replace(mistake.old, mistake.new.format(mistake.hinted), 1)
        assert archspec.loads(mended).layers


def test_an_error_reads_as_the_manual_shows():
    with pytest.raises(archspec.SpecError) as caught:
        archspec.loads(RESIDUAL.replace(" #!", ""))
    assert str(caught.value).splitlines() == [
        "error[shape-mismatch]: add needs equal shapes, but bn2 is 128×28×28 and input is 64×56×56",
        "  <string>:7:9, in layer2.0 (called at <string>:9)",
        "   7 |       - add: [bn2, input]",
        "     |         ^^^",
        "  hint: project the shortcut with conv: {out: 128, kernel: 1, stride: 2}",
    ]


def test_independent_errors_come_together_without_noise():
    layers = (
        "conv: {out: 6, kernal: 5}",
        "maxpool: 64",
        "dense: 3",
        "fc: 8",
        "conv: 2",
        "dropout: 5",
    )
    with pytest.raises(archspec.SpecError) as caught:
        archspec.loads(net(*layers) + "train: {epochs: many}\n")
    assert [found.line for found in caught.value.diagnostics] == [3, 5, 7, 8, 9]


def test_an_error_in_a_block_is_reported_once():
    with pytest.raises(archspec.SpecError) as caught:
        archspec.loads(net("unit: {width: 0, repeat: 5}", "unit: 0", head=BLOCK))
    (found,) = caught.value.diagnostics
    assert [caller.name for caller in found.callers] == ["unit1.0"]


@pytest.mark.parametrize(
    ("text", "code", "line"),
    [
        (net("conv: {out: 3}", "relu: {from: input}"), "unused-layer", 3),
        (net("fc: {out: 5, activation: softmax}", "fc: 2"), "softmax-in-middle", 3),
        (net("fc: 5", "dropout", "fc: 2"), "missing-activation", 3),
        (net("conv: 5", "conv: 2"), "missing-activation", 3),
        (net("relu", head=BLOCK), "unused-block", 2),
        (net("conv: 4", shape="[28, 28]"), "odd-input", 1),
        (net("conv: 4", shape="[1, 3, 32, 32]"), "odd-input", 1),
        (net("fc: 4", shape="[1, 32, 32, 3]"), "odd-input", 1),
        (net("fc: {out: 1, activation: softmax}"), "odd-value", 3),
        (net("layernorm", shape="[1, 8, 8]"), "odd-value", 3),
        (net("dropout: 1"), "odd-value", 3),
        (net("batchnorm: {momentum: 0.99}"), "odd-value", 3),
        (net("reshape: [8, 8, 48]"), "odd-value", 3),
        (net("reshape: [-1, 48, 8, 8]"), "odd-value", 3),
    ],
)
def test_warnings(text, code, line):
    assert [(found.code, found.line) for found in archspec.loads(text).warnings] == [(code, line)]


def test_an_intended_linear_pair_is_quiet():
    assert not archspec.loads(net("fc: {out: 5, activation: none}", "fc: 2")).warnings


def test_an_intended_reshape_is_quiet():
    assert not archspec.loads(net("reshape: [-1, 8, 48]", "reshape: [1, 48, 8, 8]")).warnings


def test_a_crop_hint_names_the_layer_that_it_refers_to():
    with pytest.raises(archspec.SpecError, match=r"add name: main .* crop: \{like: main\}"):
        archspec.loads(net("conv: {out: 3}", "add: [prev, input]"))
    mended = net(
        "conv: {out: 3, name: main}", "crop: {like: main, from: input}", "add: [main, prev]"
    )
    assert archspec.loads(mended).layers[-1].shape == (3, 30, 30)
