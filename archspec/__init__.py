"""Check, draw and train neural networks written in YAML."""

# PyPI's unrelated `archspec` shares this package name and imports this file too, so it loads
# only the standard library and resolves the public names on first use.
from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from archspec.api import Network as Network
    from archspec.api import export as export
    from archspec.api import from_torch as from_torch
    from archspec.api import load as load
    from archspec.api import load_run as load_run
    from archspec.api import loads as loads
    from archspec.api import train as train
    from archspec.errors import ArchspecError as ArchspecError
    from archspec.language.diagnostics import SpecError as SpecError
    from archspec.runtime.weights import read_weights as read_weights

__version__ = "0.1.0"

_HOMES = {
    "ArchspecError": "archspec.errors",
    "Network": "archspec.api",
    "SpecError": "archspec.language.diagnostics",
    "export": "archspec.api",
    "from_torch": "archspec.api",
    "load": "archspec.api",
    "load_run": "archspec.api",
    "loads": "archspec.api",
    "read_weights": "archspec.runtime.weights",
    "train": "archspec.api",
}
__all__ = sorted(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'archspec' has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)


def __dir__() -> list[str]:
    return __all__
