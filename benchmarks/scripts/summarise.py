"""ResNet-50's shapes and costs: once, or many times with the milliseconds for each printed."""

import sys
import time

mode = sys.argv[1]
if mode == "with_vars":
    import archspec

    network, rounds = archspec.load("resnet50"), 200

    def params(classes):
        return network.with_vars(classes=classes).params
else:
    import torch
    import torchinfo
    import torchvision

    device, rounds = ("meta" if mode == "meta" else "cpu"), 10

    def params(classes):
        with torch.device(device):
            model = torchvision.models.resnet50(num_classes=classes)
        return torchinfo.summary(model, (1, 3, 224, 224), device=device, verbose=0).total_params


assert params(1000) == 25_557_032
started = time.perf_counter()
for classes in range(0 if mode == "once" else rounds):
    params(classes + 2)
print((time.perf_counter() - started) / rounds * 1000)
