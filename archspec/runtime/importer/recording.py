"""Recording one real run of a model as a torch.fx graph.

fx's symbolic tracer stops at any `if` on a shape and hides what leaf modules and their hooks do.
In a real run shapes are plain numbers, and modules come down to the functions that they call.
"""

import random
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import torch
from torch import fx, nn
from torch.overrides import TorchFunctionMode
from torch.utils.weak import WeakIdKeyDictionary

from archspec.errors import ArchspecError
from archspec.runtime.importer.steps import ModuleCall, Scope, describe_scope, refusal

# These hand a tensor's values to Python, where nothing can follow them.
_ESCAPES = {"bool", "int", "float", "index", "item", "tolist", "numpy", "array", "equal"}
_ESCAPES |= {"allclose", "is_nonzero", "contains"}
_RANDOM = ("rand", "bernoulli", "normal", "uniform", "multinomial")


@dataclass
class Facts:
    """What a run showed of one node."""

    operation: str  # the same for a function, its method, its operator and its in-place form
    scope: Scope
    shapes: list[tuple[int, ...]]  # of its results, with the batch
    varies: bool = False  # it depends on the input
    is_random: bool = False
    has_gradient: bool = True
    key: str | None = None  # of a parameter or a buffer


def facts(node: fx.Node) -> Facts:
    found: Facts = node.meta["facts"]
    return found


def tensors_in(value: Any) -> Iterator[torch.Tensor]:
    if isinstance(value, torch.Tensor):
        yield value
    elif isinstance(value, tuple | list | dict):
        for item in value.values() if isinstance(value, dict) else value:
            yield from tensors_in(item)


def record(model: nn.Module, inputs: Sequence[torch.Tensor]) -> fx.Graph:
    """Run the model in its current mode. The graph's output is a flat list."""
    recorder = _Recorder(model)
    for tensor in inputs:
        recorder.add_input(tensor)
    generators = _generator_states()
    with ExitStack() as stack:
        for path, module in list(model.named_modules())[1:]:
            enter = partial(recorder.enter, path)
            stack.enter_context(module.register_forward_pre_hook(enter, prepend=True))
            stack.enter_context(module.register_forward_hook(recorder.leave))
        try:
            with torch.enable_grad(), recorder:
                result = model(*inputs)
        except ArchspecError:
            raise
        except Exception as error:
            raise _failed_run(error, recorder.scope, inputs) from error
    if generators != _generator_states():
        reason = "it draws them from Python or NumPy, so each run may be another network"
        raise refusal("random numbers", recorder.scope, reason)
    recorder.graph.output([recorder.node_of(tensor) for tensor in tensors_in(result)])
    return recorder.graph


def _generator_states() -> tuple[Any, ...]:
    state: Any = np.random.get_state()
    return random.getstate(), state[1].tobytes(), state[2]


def _failed_run(error: Exception, scope: Scope, inputs: Sequence[torch.Tensor]) -> ArchspecError:
    shapes = " and ".join(str(list(tensor.shape[1:])) for tensor in inputs)
    return ArchspecError(
        f"the model fails on a batch of {len(inputs[0])} inputs of {shapes}, in "
        f"{describe_scope(scope)}: {type(error).__name__}: {error}",
        "give the shape of one input, channels first and without the batch, such as 1,28,28; "
        "forward must take float tensors, in batches of any size",
    )


def _operation(function: Any) -> str:
    name: str = getattr(function, "__name__", repr(function))
    return function.__self__.__name__ if name == "__get__" else name.strip("_")


class _Recorder(TorchFunctionMode):
    def __init__(self, model: nn.Module) -> None:
        super().__init__()
        self.graph = fx.Graph()
        self.scope: Scope = (ModuleCall("", type(model).__name__, False),)
        self.keys = {id(t): key for key, t in (*model.named_parameters(), *model.named_buffers())}
        # For each living tensor, its node and its count of in-place changes at that time.
        self.known = WeakIdKeyDictionary()

    def enter(self, path: str, module: nn.Module, _: Any) -> None:
        self.scope += (ModuleCall(path, type(module).__name__, type(module) is nn.Sequential),)

    def leave(self, *_: Any) -> None:
        self.scope = self.scope[:-1]

    def add_input(self, tensor: torch.Tensor) -> None:
        node = self.graph.placeholder("input")
        node.meta["facts"] = Facts("input", self.scope, [tuple(tensor.shape)], varies=True)
        self.known[tensor] = (node, tensor._version)

    def node_of(self, value: Any) -> Any:
        if not isinstance(value, torch.Tensor):
            return value
        if value not in self.known:
            key = self.keys.get(id(value))
            node = self.graph.create_node("placeholder", "stored")
            node.meta["facts"] = Facts("tensor", self.scope, [tuple(value.shape)], key=key)
            self.known[value] = (node, value._version)
        node, version = self.known[value]
        if version != value._version and facts(node).varies:
            reason = "it reads a tensor that was changed through a slice or a view of it"
            raise refusal("an in-place change", self.scope, reason, "compute a new tensor instead")
        return node

    def __torch_function__(
        self, function: Callable[..., Any], _: Any, args: Any = (), kwargs: Any = None
    ) -> Any:
        operation, kwargs = _operation(function), kwargs or {}
        given = list(tensors_in((args, kwargs)))
        nodes = [self.node_of(tensor) for tensor in given]
        arguments: Any = fx.node.map_aggregate((args, kwargs), self.node_of)
        versions = [tensor._version for tensor in given]
        result = function(*args, **kwargs)

        if operation.startswith("new_") or operation.endswith("_like"):
            nodes = []  # these read only a shape and a type
        elif operation.endswith("_as") or operation == "to":
            nodes = nodes[:1]
        varies = any(facts(node).varies for node in nodes)
        is_random = operation.startswith(_RANDOM) or any(facts(n).is_random for n in nodes)
        changed = [t for t, old in zip(given, versions, strict=True) if t._version != old]
        results = changed[:1] if result is None else list(tensors_in(result))
        if not results and operation in _ESCAPES and (varies or is_random):
            reason = "Python reads a tensor's values here, but a spec is the same for every input"
            raise refusal(f"{operation}()", self.scope, reason)
        # Such as contiguous(), or dropout outside training.
        unchanged = bool(given) and result is given[0] and not changed
        if results and not unchanged:
            shapes = [tuple(tensor.shape) for tensor in results]
            found = Facts(operation, self.scope, shapes, varies, is_random, torch.is_grad_enabled())
            self._add(function, arguments, found, results, isinstance(result, tuple | list))
        return result

    def _add(
        self, function: Any, arguments: Any, found: Facts, results: list[torch.Tensor], many: bool
    ) -> None:
        args, kwargs = arguments
        node = self.graph.create_node("call_function", function, args, kwargs, name="call")
        node.meta["facts"] = found
        for index, tensor in enumerate(results):
            own = node
            if many:
                own = self.graph.create_node("call_method", "result", (node, index))
                shapes = [found.shapes[index]]
                own.meta["facts"] = Facts("result", self.scope, shapes, found.varies)
            self.known[tensor] = (own, tensor._version)
