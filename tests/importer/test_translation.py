"""What people write in `forward`, and the lines that it becomes."""

import pytest
import torch
import torch.nn.functional as F
from torch import nn
from torchvision.ops import StochasticDepth, stochastic_depth

import archspec
from tests.importer.models import Custom, Digits, LeNet, conv, import_and_compare, layer_lines


def test_lenet():
    net = import_and_compare(LeNet(), (1, 32, 32))
    assert (net.params, net.macs) == (61_706, 416_520)
    assert layer_lines(net) == [
        *("conv: {out: 6, kernel: 5, activation: relu}", "maxpool: 2"),
        *("conv: {out: 16, kernel: 5, activation: relu}", "maxpool: 2"),
        *("fc: {out: 120, activation: relu}", "fc: {out: 84, activation: relu}", "fc: $classes"),
    ]
    assert net.weights.tensors.keys() == LeNet().state_dict().keys()


def test_dropout_is_kept_and_trains_alike():
    model = Digits()
    net = import_and_compare(model, (1, 28, 28))
    assert {"dropout: {p: 0.5, channels: true}", "dropout: 0.5"} <= set(layer_lines(net))
    outputs, inputs = [], torch.randn(4, 1, 28, 28)
    for module in (model, net.to_torch(net.weights)):
        torch.manual_seed(1)
        outputs.append(module.train()(inputs))
    torch.testing.assert_close(*outputs)


SPELLINGS = [
    (lambda x: x.view(x.size(0), -1), ["flatten"]),
    (lambda x: x.reshape(len(x), -1), ["flatten"]),
    (lambda x: torch.flatten(x, start_dim=1), ["flatten"]),
    (lambda x: x.view(-1, 8, 3, 6), ["reshape: [8, 3, 6]"]),
    (lambda x: x.mean([2, 3]), ["global_avgpool", "flatten"]),
    (lambda x: x.mean(-1).mean(-1), ["global_avgpool", "flatten"]),
    (lambda x: x.flatten(2).mean(dim=2), ["global_avgpool", "flatten"]),
    (lambda x: torch.mean(x, dim=(-2, -1), keepdim=True), ["global_avgpool"]),
    (lambda x: x.mean(3, keepdim=True), ["avgpool: [1, 6]"]),
    (lambda x: x.amax((2, 3), keepdim=True), ["global_maxpool"]),
    (lambda x: x.flatten(2).max(dim=2)[0], ["global_maxpool", "flatten"]),
    (lambda x: F.adaptive_avg_pool2d(x, 1).squeeze(), ["global_avgpool", "flatten"]),
    (lambda x: F.adaptive_avg_pool2d(x, (2, None)), ["adaptive_avgpool: [2, 6]"]),
    (lambda x: F.avg_pool2d(x, x.shape[2:]), ["avgpool: 6"]),
    (
        lambda x: F.max_pool2d(x, 3, 2, ceil_mode=True),
        ["maxpool: {kernel: 3, stride: 2, ceil: true}"],
    ),
    (lambda x: x.relu().tanh_(), ["relu", "tanh"]),
    (lambda x: x.clamp(min=0), ["relu"]),
    (nn.ReLU6(), ["relu6"]),
    (lambda x: F.leaky_relu(x, 0.2, True), ["leaky_relu: 0.2"]),
    (nn.GELU("tanh"), ["gelu: tanh"]),
    (nn.Mish(), ["mish"]),
    (lambda x: x.softmax(1), ["softmax"]),
    (lambda x: x * torch.sigmoid(x), ["sigmoid", "mul: [input, prev]"]),
    (lambda x: sum([x, x.relu()]), ["relu", "add: [input, prev]"]),
    (lambda x: x.relu() - x, ["relu", "sub: [prev, input]"]),
    (lambda x: torch.cat((x, x), 1), ["concat: [input, input]"]),
    (lambda x: x.chunk(2, dim=1)[1], ["slice: [2, 4]"]),
    (lambda x: torch.split(x, [1, 3], 1)[0], ["slice: [0, 1]"]),
    (lambda x: x[:, 1:], ["slice: [1, 4]"]),
    (lambda x: x[..., 1:-1, 1:-1], ["crop: 1"]),
    (lambda x: x[:, :, -1], ["crop: [[5, 0], 0]", "reshape: [4, 6]"]),
    (lambda x: F.pad(x, (0, 1, 2, 2)), ["pad: [2, [0, 1]]"]),
    (nn.ReflectionPad2d(1), ["pad: {amount: 1, mode: reflect}"]),
    (nn.ChannelShuffle(2), ["shuffle: 2"]),
    (nn.Upsample(scale_factor=2), ["upsample: 2"]),
    (lambda x: F.interpolate(x, 12, mode="bicubic"), ["upsample: {scale: 2, mode: bicubic}"]),
    (
        lambda x: F.interpolate(F.max_pool2d(x, 3, 1), x.shape[2:]),
        ["maxpool: {kernel: 3, stride: 1}", "upsample: {like: input}"],
    ),
    (nn.LocalResponseNorm(3, k=2), ["lrn: {size: 3, k: 2}"]),
    (nn.InstanceNorm2d(4), ["groupnorm: {num_groups: 4, affine: false}"]),
    (nn.GroupNorm(2, 4), ["groupnorm: 2"]),
    (nn.BatchNorm2d(4, momentum=None), ["batchnorm: {momentum: null}"]),
    (nn.Conv2d(4, 2, 4, padding="same"), ["conv: {out: 2, kernel: 4, padding: same}"]),
    (nn.Conv2d(4, 4, 3, groups=4), ["conv: {groups: depthwise}"]),
    (nn.Conv2d(4, 2, 3).requires_grad_(False), ["conv: {out: 2, trainable: false}"]),
    (
        nn.Sequential(nn.ZeroPad2d((0, 1, 0, 1)), nn.Conv2d(4, 2, 3, 2)),
        ["conv: {out: 2, stride: 2, padding: same}"],
    ),
    (
        nn.ConvTranspose2d(4, 2, 3, 2, 1, 1),
        ["conv_transpose: {out: 2, stride: 2, padding: 1, output_padding: 1}"],
    ),
    (StochasticDepth(0.2, "row"), ["drop_path: 0.2"]),
    (Custom(lambda m, x: stochastic_depth(x, 0.3, "row", m.training)), ["drop_path: 0.3"]),
    (Custom(lambda m, x: F.dropout(x, 0.1) if m.training else x), ["dropout: 0.1"]),
    (Custom(lambda m, x: x.relu() if m.training else x.relu().softmax(1)), ["relu", "softmax"]),
    (
        Custom(lambda m, x: m.fc(x.permute(0, 2, 3, 1)).permute(0, 3, 1, 2), fc=nn.Linear(4, 5)),
        ["conv: {name: fc, out: 5, kernel: 1}"],
    ),
    (
        Custom(lambda m, x: x * m.gamma.view(1, -1, 1, 1), gamma=nn.Parameter(torch.ones(4))),
        ["scale"],
    ),
]


@pytest.mark.filterwarnings("ignore:Using padding='same'")
@pytest.mark.parametrize(("forward", "lines"), SPELLINGS)
def test_spelling(forward, lines):
    model = forward if isinstance(forward, nn.Module) else Custom(lambda _, x: forward(x))
    assert layer_lines(import_and_compare(model, (4, 6, 6))) == lines


def test_a_gate_of_linear_layers():
    def forward(m, x):
        b, c, _, _ = x.size()
        return x * m.fc(x.mean((2, 3)).view(b, c)).sigmoid().view(b, c, 1, 1).expand_as(x)

    net = import_and_compare(Custom(forward, fc=nn.Linear(4, 4)), (4, 6, 6))
    assert [layer.kind for layer in net.layers] == ["global_avgpool", "fc", "reshape", "mul"]


def test_signals_volumes_and_vectors():
    signal = nn.Sequential(nn.Conv1d(2, 3, 3), nn.BatchNorm1d(3), nn.MaxPool1d(2), nn.Flatten())
    assert import_and_compare(signal, (2, 10)).layers[-1].shape == (12,)
    volume = nn.Sequential(nn.Conv3d(1, 2, 3), nn.AvgPool3d(2))
    assert import_and_compare(volume, (1, 6, 6, 6)).layers[-1].shape == (2, 2, 2, 2)
    vector = nn.Sequential(nn.Linear(12, 8), nn.LayerNorm(8), nn.ReLU(), nn.Linear(8, 1))
    assert "vars" not in import_and_compare(vector, (12,)).text


def test_an_in_place_change_reaches_every_later_reader():
    def forward(m, x):
        before = m.conv(x)
        after = m.other(m.relu(before))
        return after + before  # which the relu has changed

    model = Custom(forward, conv=conv(), other=conv(), relu=nn.ReLU(inplace=True))
    assert import_and_compare(model, (4, 6, 6)).layers[0].layer.activation.kind == "relu"


def test_shared_modules_stay_shared():
    tower = nn.Sequential(conv(), nn.BatchNorm2d(4), nn.ReLU())
    model = Custom(lambda m, a, b: m.tower(a) - m.tower(b), tower=tower)
    net = import_and_compare(model, (4, 6, 6), (4, 6, 6))
    assert layer_lines(net) == [
        "tower: {name: tower}",
        "reuse: {from: input2, layer: tower}",
        "sub: [tower, prev]",
    ]
    assert "inputs: {input1: [4, 6, 6], input2: [4, 6, 6]}" in net.text


def test_a_layer_shared_with_a_module_that_runs_twice():
    inner = conv()
    tower = nn.Sequential(inner, nn.ReLU(), conv())
    model = Custom(lambda m, x: m.inner(m.tower(m.tower(x))).tanh(), tower=tower, inner=inner)
    net = import_and_compare(model, (4, 6, 6))
    assert (net.params, net.text.count("reuse")) == (2 * 148, 3)


def test_one_score_after_a_shared_tower():
    def forward(m, a, b):
        return m.fc(torch.cat([m.tower(a), m.tower(b)], 1).flatten(1)).sigmoid()

    model = Custom(forward, tower=nn.Sequential(conv(), nn.ReLU()), fc=nn.Linear(2048, 1))
    assert import_and_compare(model, (4, 16, 16), (4, 16, 16)).params == 148 + 2049


def test_scores_in_the_last_axis():
    def forward(m, x):
        return F.log_softmax(m.fc(F.avg_pool1d(x, x.shape[-1]).permute(0, 2, 1)), dim=2)

    net = import_and_compare(Custom(forward, fc=nn.Linear(4, 3)), (4, 9))
    assert [layer.kind for layer in net.layers] == ["avgpool", "fc", "reshape"]


def test_several_outputs():
    model = Custom(lambda m, x: (y := m.conv(x), y.relu()), conv=conv())
    assert "outputs: [conv, relu1]" in import_and_compare(model, (4, 6, 6)).text


def test_a_hook_that_changes_the_output_is_kept():
    model = nn.Sequential(conv())
    model[0].register_forward_hook(lambda module, inputs, output: output.tanh())
    model.register_forward_pre_hook(lambda module, inputs: inputs[0].relu())
    with pytest.warns(UserWarning, match="hooks on the model, 0"):
        net = import_and_compare(model, (4, 6, 6))
    assert layer_lines(net) == ["relu", "conv: {out: 4, padding: 1, activation: tanh}"]


def test_auxiliary_heads_are_left_out_and_named():
    def forward(m, x):
        return (m.conv(x), m.aux(x)) if m.training else m.conv(x)

    with pytest.warns(UserWarning, match=r"left out aux \(148 parameters\)"):
        net = archspec.from_torch(Custom(forward, conv=conv(), aux=conv()), (4, 6, 6))
    assert net.params == 148
