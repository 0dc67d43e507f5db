"""Says what the figures were measured on."""

import json
import os
import platform
import sys
from importlib.metadata import distributions

import torch

hardware = (
    f"{os.cpu_count()} cores ({platform.machine()}, {torch.backends.cpu.get_cpu_capability()})"
)
if sys.argv[1] == "cuda":
    hardware += f", {torch.cuda.get_device_name()}"
names = {"archspec-nn", "lightning", "pillow", "torch", "torchinfo", "torchview", "torchvision"}
versions = sorted({f"{d.name} {d.version}" for d in distributions() if d.name in names})
print(json.dumps(f"{hardware}; Python {platform.python_version()}, {', '.join(versions)}"))
