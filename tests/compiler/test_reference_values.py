"""The textbook numbers, and the cases in which other tools have failed their users."""

import pytest
import torch

import archspec


def net(shape, *layers):
    return archspec.loads(f"input: {shape}\nlayers:\n" + "".join(f"  - {x}\n" for x in layers))


def run(network, rows):
    with torch.no_grad():
        return network.to_torch()(torch.tensor(rows, dtype=torch.float32)[None, None])[0]


def shapes(network):
    return [layer.shape for layer in network.layers]


def test_lenet5():
    lenet = archspec.load("lenet5")
    assert shapes(lenet)[:4] == [(6, 28, 28), (6, 14, 14), (16, 10, 10), (16, 5, 5)]
    assert (lenet.params, lenet.macs) == (61_706, 416_520)


def test_lenet5_rgb():
    lenet = archspec.load("lenet5_rgb")
    assert [layer.params for layer in lenet.layers] == [456, 0, 2_416, 0, 48_120, 10_164, 850]
    assert lenet.params == 62_006
    assert "400 → 120" in str(lenet)
    assert "floor((32 + 2·0 - 5) / 1) + 1 = 28" in lenet.explain()
    assert "(5·5·3 + 1)·6 = 456" in lenet.explain()
    assert "weight 6×3×5×5, bias 6" in lenet.explain()
    assert lenet.to_torch()(torch.randn(2, 3, 32, 32)).sum().item() == pytest.approx(2)


def test_mnist_small():
    small = archspec.load("mnist_small")
    assert [shape[1] for shape in shapes(small)[:4]] == [24, 12, 8, 4]
    assert "256 → 120" in str(small)
    assert small.params == 44_426


def test_mnist_wide_and_its_initial_weights():
    wide = archspec.load("mnist_wide")
    assert shapes(wide)[:4] == [(32, 28, 28), (32, 14, 14), (64, 14, 14), (64, 7, 7)]
    assert wide.params == 3_274_634
    torch.manual_seed(0)
    fc = wide.to_torch().fc1
    assert 0.199 < fc.weight.abs().max() <= 0.2
    assert fc.weight.std().item() == pytest.approx(0.08796, rel=0.01)  # a normal cut at two std
    assert torch.all(fc.bias == 0.1)


def test_alexnet():
    assert archspec.load("alexnet").params == 62_378_344
    assert archspec.load("alexnet", groups=2).params == 60_965_224


def test_textbook_arithmetic():
    assert net("[3, 32, 32]", "conv: {out: 2, kernel: 2}").params == 26
    ten = net("[3, 32, 32]", "conv: {out: 10, kernel: 3}")
    assert (ten.params, ten.macs) == (280, 243_000)
    assert shapes(net("[1, 4, 4]", "maxpool: {kernel: 2, stride: 2}")) == [(1, 2, 2)]
    assert shapes(net("[5, 10, 10]", "flatten")) == [(500,)]
    assert net("[12]", "fc: 8", "fc: 4", "fc: 1").params == 145


def test_edges():
    across = run(archspec.load("edges", input=[1, 6, 6]), [[10] * 6] * 3 + [[0] * 6] * 3)
    assert across[1].tolist() == [[0] * 4, [30] * 4, [30] * 4, [0] * 4]
    assert not across[0].any()
    upright = run(archspec.load("edges", input=[1, 5, 5]), [[1, 1, 0, 0, 1]] * 5)
    assert upright[0].tolist() == [[3, 3, -3]] * 3


@pytest.mark.parametrize(
    ("name", "column"), [("prewitt", [1, 1, 1]), ("sobel", [1, 2, 1]), ("scharr", [3, 10, 3])]
)
def test_named_kernels(name, column):
    network = net("[2, 5, 5]", f"conv: {{weights: [{name}_x, {name}_y]}}")
    conv = network.to_torch().conv1
    expected = torch.tensor([[value, 0.0, -value] for value in column])
    assert torch.equal(conv.weight, torch.stack([expected, expected.T])[:, None].expand(2, 2, 3, 3))
    assert conv.bias is None
    assert not conv.weight.requires_grad
    assert (network.params, network.trainable_params) == (36, 0)


def test_fixed_kernels_may_learn_or_work_on_each_channel():
    learning = net("[1, 5, 5]", "conv: {weights: sobel_x, trainable: true, bias: true}")
    assert learning.trainable_params == 10
    assert shapes(net("[3, 5, 5]", "conv: {weights: sobel_x, groups: depthwise}")) == [(3, 3, 3)]


def test_max_pools():
    rows = [[1, 3, 2, 1], [2, 9, 1, 1], [1, 3, 2, 3], [6, 6, 1, 2]]
    assert run(net("[1, 4, 4]", "maxpool: 2"), rows)[0].tolist() == [[9, 2], [6, 3]]
    rows = [[1, 3, 2, 1, 3], [2, 9, 1, 1, 5], [1, 3, 2, 3, 2], [8, 3, 5, 1, 0], [5, 6, 1, 2, 9]]
    pooled = run(net("[1, 5, 5]", "maxpool: {kernel: 3, stride: 1}"), rows)
    assert pooled[0].tolist() == [[9, 9, 5], [9, 9, 5], [8, 6, 9]]


def test_a_window_that_starts_past_the_input_is_dropped():
    assert shapes(net("[1, 32]", "maxpool: {kernel: 1, stride: 2, ceil: true}")) == [(1, 16)]


@pytest.mark.parametrize(
    ("n", "kernel", "stride", "size", "padded"),
    [(224, 7, 2, 112, "(2, 3)"), (28, 4, 1, 28, "(1, 2)")],
)
def test_same_padding(n, kernel, stride, size, padded):
    same = net([1, n], f"conv: {{out: 1, kernel: {kernel}, stride: {stride}, padding: SAME}}")
    assert shapes(same) == [(1, size)]
    assert f"same pads {padded}" in same.explain()


def test_an_unread_row_is_explained():
    strided = net("[3, 224, 224]", "conv: {out: 96, kernel: 11, stride: 4}")
    assert shapes(strided) == [(96, 54, 54)]
    assert "1 row is never read" in strided.explain()


def test_a_pool_on_one_cell_gives_the_smallest_input():
    with pytest.raises(
        archspec.SpecError, match=r"smallest input that works is \[4, 2, 2\]"
    ) as error:
        net("[4, 1, 1]", "relu", "maxpool: 2")
    assert error.value.diagnostics[0].line == 4


@pytest.mark.parametrize(("padding", "corner"), [("same", 1.0), ("1", 4 / 9)])
def test_average_pool_corner(padding, corner):
    pool = net("[1, 4, 4]", f"avgpool: {{kernel: 3, stride: 1, padding: {padding}}}")
    assert run(pool, [[1] * 4] * 4)[0, 0, 0].item() == pytest.approx(corner)


def test_shared_weights_count_once_and_their_macs_twice():
    twice = net("[1, 8, 8]", "conv: {out: 1, name: a}", "reuse: {layer: a}")
    assert (twice.params, twice.macs) == (10, 9 * 36 + 9 * 16)
    assert sum(tensor.numel() for tensor in twice.to_torch().parameters()) == 10


def test_running_statistics_are_no_parameters():
    norm = net("[64, 8, 8]", "batchnorm")
    assert (norm.params, norm.graph.statistics) == (128, 128)
