"""Models in the styles that people write by hand, and a check of their import."""

import torch
import torch.nn.functional as F
from torch import nn

import archspec
from tests.calibration import calibrate, sample_inputs


class Custom(nn.Module):
    """A module from a `forward` and its layers."""

    def __init__(self, forward, **layers):
        super().__init__()
        self.compute = forward
        for name, layer in layers.items():
            setattr(self, name, layer)

    def forward(self, *inputs):
        return self.compute(self, *inputs)


def conv(channels=4, out=None):
    return nn.Conv2d(channels, out or channels, 3, padding=1)


def import_and_compare(model, *shapes):
    inputs = [sample_inputs(shape, count=5, seed=seed) for seed, shape in enumerate(shapes)]
    model = calibrate(model, inputs[0]) if len(inputs) == 1 else model.eval()
    net = archspec.from_torch(model, shapes[0] if len(shapes) == 1 else shapes)
    ours = archspec.loads(net.text).to_torch(net.weights if net.weights.tensors else None).eval()
    got, expected = ours(*inputs), model(*(tensor.clone() for tensor in inputs))
    torch.testing.assert_close(got, expected, rtol=1e-4, atol=1e-5)
    assert net.params == sum(tensor.numel() for tensor in model.parameters())
    return net


def layer_lines(net):
    body = net.text.partition("\nlayers:\n")[2]
    return [line.strip().removeprefix("- ") for line in body.splitlines()]


class Digits(nn.Module):
    def __init__(self):
        super().__init__()
        self.conv1, self.conv2 = nn.Conv2d(1, 10, 5), nn.Conv2d(10, 20, 5)
        self.conv2_drop = nn.Dropout2d()
        self.fc1, self.fc2 = nn.Linear(320, 50), nn.Linear(50, 10)

    def forward(self, x):
        x = F.relu(F.max_pool2d(self.conv1(x), 2))
        x = F.relu(F.max_pool2d(self.conv2_drop(self.conv2(x)), 2))
        x = F.relu(self.fc1(x.view(-1, 320)))
        x = F.dropout(x, training=self.training)
        return F.log_softmax(self.fc2(x), dim=1)


class LeNet(nn.Module):
    def __init__(self):
        super().__init__()
        self.conv1, self.conv2 = nn.Conv2d(1, 6, 5), nn.Conv2d(6, 16, 5)
        self.pool = nn.MaxPool2d(2, 2)
        self.fc1, self.fc2, self.fc3 = nn.Linear(400, 120), nn.Linear(120, 84), nn.Linear(84, 10)

    def forward(self, x):
        x = F.max_pool2d(F.relu(self.conv1(x)), (2, 2))
        x = self.pool(F.relu(self.conv2(x)))
        features = 1
        for size in x.size()[1:]:
            features *= size
        x = F.relu(self.fc1(x.view(-1, features)))
        return self.fc3(F.relu(self.fc2(x)))


class Residual(nn.Module):
    def __init__(self, channels, out, stride):
        super().__init__()
        self.conv1, self.bn1 = nn.Conv2d(channels, out, 3, stride, 1), nn.BatchNorm2d(out)
        self.conv2, self.bn2 = conv(out), nn.BatchNorm2d(out)
        self.shortcut = nn.Sequential()
        if stride != 1 or channels != out:
            self.shortcut = nn.Sequential(nn.Conv2d(channels, out, 1, stride), nn.BatchNorm2d(out))

    def forward(self, x):
        out = self.bn2(self.conv2(F.relu(self.bn1(self.conv1(x)))))
        out += self.shortcut(x)
        return F.relu(out, inplace=True)


def double_conv(channels, out):
    return nn.Sequential(
        *(conv(channels, out), nn.BatchNorm2d(out), nn.ReLU(inplace=True)),
        *(conv(out), nn.BatchNorm2d(out), nn.ReLU(inplace=True)),
    )


class Up(nn.Module):
    def __init__(self, channels):
        super().__init__()
        self.up = nn.ConvTranspose2d(channels, channels // 2, 2, stride=2)
        self.conv = double_conv(channels, channels // 2)

    def forward(self, x, skip):
        x = self.up(x)
        gap = skip.size(2) - x.size(2)
        x = F.pad(x, [gap // 2, gap - gap // 2] * 2)
        return self.conv(torch.cat([skip, x], dim=1))


class UNet(nn.Module):
    def __init__(self):
        super().__init__()
        self.downs = nn.ModuleList(double_conv(*pair) for pair in [(1, 2), (2, 4), (4, 8), (8, 16)])
        self.ups = nn.ModuleList(Up(channels) for channels in (16, 8, 4))
        self.head = nn.Conv2d(2, 3, 1)

    def forward(self, x):
        skips = []
        for down in self.downs:
            x = down(F.max_pool2d(x, 2) if skips else x)
            skips.append(x)
        for up, skip in zip(self.ups, reversed(skips[:-1]), strict=True):
            x = up(x, skip)
        return self.head(x)
