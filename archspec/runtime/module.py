"""The live module: the exported PyTorch source, executed."""

import hashlib
import linecache
import sys
from types import ModuleType
from typing import Any

from torch import nn

from archspec.compiler.graph import Graph
from archspec.emit.pytorch import pytorch_source


def build_module(graph: Graph) -> nn.Module:
    """A plain module with fresh weights. A node's layer is `module.get_submodule(node.key)`."""
    module: nn.Module = load_source(pytorch_source(graph)).Model()
    return module


def load_source(source: str) -> ModuleType:
    """Run generated source as a module that tracebacks, `inspect` and `pickle` can find."""
    name = f"archspec_generated_{hashlib.sha256(source.encode()).hexdigest()[:16]}"
    if name not in sys.modules:
        module = ModuleType(name)
        module.__file__ = filename = f"<{name}>"
        linecache.cache[filename] = (len(source), None, source.splitlines(True), filename)
        exec(compile(source, filename, "exec"), vars(module))
        for value in vars(module).values():
            if isinstance(value, type) and value.__module__ == name:
                _make_picklable(value, source)
        sys.modules[name] = module
    return sys.modules[name]


def _make_picklable(generated: Any, source: str) -> None:
    # Another process has no such class, so the pickle carries the source that defines it.
    def reduce(self: nn.Module, protocol: int) -> tuple[Any, ...]:
        if type(self) is not generated:  # the user's own subclass pickles as usual
            return object.__reduce_ex__(self, protocol)  # type: ignore[return-value]
        return _restore, (source, generated.__name__), self.__getstate__()  # type: ignore[no-untyped-call]

    generated.__reduce_ex__ = reduce


def _restore(source: str, class_name: str) -> Any:
    generated = getattr(load_source(source), class_name)
    return generated.__new__(generated)
