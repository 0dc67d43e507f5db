"""The least that a process must do: import torch, or import PyYAML and build a pydantic model."""

import sys

if sys.argv[1] == "torch":
    import torch  # noqa: F401
else:
    import pydantic
    import yaml

    class Layer(pydantic.BaseModel):
        out: int

    Layer(**yaml.safe_load("out: 6"))
print("null")
