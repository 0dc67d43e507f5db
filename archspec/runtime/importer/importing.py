"""One whole import, on a copy of the user's module."""

import copy
import warnings
from collections.abc import Iterator, Mapping, Sequence
from numbers import Integral
from typing import Any, NamedTuple

import torch
from torch import nn

from archspec.compiler.spec import Spec
from archspec.data.wording import counted, some
from archspec.errors import ArchspecError
from archspec.language.diagnostics import Source, SpecError
from archspec.language.names import RESERVED_FOR_LAYERS
from archspec.layers.base import Shape
from archspec.runtime.importer.comparison import Comparison, Twins, original_keys
from archspec.runtime.importer.lowering import read_program
from archspec.runtime.importer.naming import unique_name
from archspec.runtime.importer.steps import ModuleCall, Program, refusal
from archspec.runtime.importer.writing import write_spec
from archspec.runtime.weights import Weights

InputShapes = Sequence[int] | Sequence[Sequence[int]] | Mapping[str, Sequence[int]]

_MOST_INPUT_VALUES = 2**26


class Imported(NamedTuple):
    text: str
    spec: Spec
    weights: Weights  # the original's, under the spec's keys; its notes say what is left out
    comparison: Comparison


def import_module(
    module: nn.Module, shapes: InputShapes, title: str | None = None, loaded: Weights | None = None
) -> Imported:
    """Raises ArchspecError unless the spec gives the module's outputs.

    `loaded` is where the module's weights came from, for what it says of their inputs.
    """
    named = _named_shapes(shapes)
    with torch.random.fork_rng(devices=[]), torch.inference_mode(False), warnings.catch_warnings():
        warnings.simplefilter("ignore")  # the model's own, which each of our runs would repeat
        torch.default_generator.manual_seed(0)
        model = _working_copy(module, named)
        frozen = {key for key, tensor in model.named_parameters() if not tensor.requires_grad}
        program = read_program(model.requires_grad_(False), named, frozen)
        if not program.steps:
            raise ArchspecError(f"{type(model).__name__} gives its input back, and has no layers")
        title = title or type(model).__name__
        weights = loaded or Weights(title, {})
        text = write_spec(program, title)
        try:
            spec = Spec(Source("<imported>", text))
        except SpecError as error:
            raise ArchspecError(f"the imported spec does not pass the check:\n{error}") from None
        twins = Twins(model, spec.graph, original_keys(program, spec.graph))
        tensors = {
            key: tensor.clone(memory_format=torch.contiguous_format)
            for key, tensor in twins.tensors().items()
        }
        notes = (*weights.notes, *_notes(model, program, frozen))
        weights = weights._replace(tensors=tensors, notes=notes, from_run=True)
        return Imported(text, spec, weights, twins.verify())


def _named_shapes(shapes: Any) -> dict[str, Shape]:
    if not isinstance(shapes, Mapping):
        is_several = isinstance(shapes, Sequence) and shapes and isinstance(shapes[0], list | tuple)
        listed = list(shapes) if is_several else [shapes]
        shapes = {f"input{n}" if len(listed) > 1 else "input": s for n, s in enumerate(listed, 1)}
    named: dict[str, Shape] = {}
    for name, shape in shapes.items():
        is_shape = isinstance(shape, list | tuple) and 1 <= len(shape) <= 4
        if not is_shape or not all(isinstance(size, Integral) and int(size) > 0 for size in shape):
            shown = "a tensor" if isinstance(shape, torch.Tensor) else repr(shape)[:80]
            raise ArchspecError(
                f"an input's shape must be one to four sizes, but is {shown}",
                "give it channels first and without the batch, as in (3, 224, 224)",
            )
        sizes = tuple(map(int, shape))
        if torch.Size(sizes).numel() > _MOST_INPUT_VALUES or max(sizes) > _MOST_INPUT_VALUES:
            message = f"an input of {list(sizes)} has over {_MOST_INPUT_VALUES:,} values"
            raise ArchspecError(message, "import at a smaller size, then change the spec's input")
        taken = {*named, *RESERVED_FOR_LAYERS} - ({"input"} if len(shapes) == 1 else set())
        named[unique_name(str(name), taken, "image")] = sizes
    return named


def _working_copy(module: Any, shapes: Mapping[str, Shape]) -> nn.Module:
    if not isinstance(module, nn.Module):
        message = f"only a torch.nn.Module can be imported, not {type(module).__name__}"
        raise ArchspecError(message, "pass an instance, such as Net()")
    module = getattr(module, "_orig_mod", module)  # under torch.compile
    if isinstance(module, nn.DataParallel | nn.parallel.DistributedDataParallel):
        module = module.module
    for path, part in module.named_modules():
        scope = (ModuleCall(path, type(part).__name__, False),)
        if isinstance(part, torch.jit.ScriptModule):
            raise refusal("TorchScript", scope, "it hides its layers", "import the Python module")
        if part._backward_hooks or part._backward_pre_hooks:
            raise refusal("a backward hook", scope, "a spec cannot hold code", "remove the hook")
    # deepcopy refuses what an earlier run left on a module, such as saved activations.
    computed = (value for part in module.modules() for value in vars(part).values())
    memo = {id(t): t.detach() for t in computed if isinstance(t, torch.Tensor) and not t.is_leaf}
    try:
        model: nn.Module = copy.deepcopy(module, memo).to("cpu", torch.float32).eval()
        if any(map(nn.parameter.is_lazy, model.parameters())):
            model(*(torch.zeros(2, *shape) for shape in shapes.values()))
    except Exception as error:
        message = f"the model cannot be copied to the CPU: {type(error).__name__}: {error}"
        raise ArchspecError(message, "importing works on a copy, with real weights") from error
    return model


def _notes(model: nn.Module, program: Program, frozen: set[str]) -> Iterator[str]:
    used = {key: step for step in program.steps for key in step.tensors.values()}
    unused = {key: t.numel() for key, t in model.named_parameters() if key not in used}
    if unused:
        in_use = {key[:end] for key in used for end in range(len(key)) if key[end] == "."}
        owners = [
            next(prefix for prefix in _prefixes(key) if prefix not in in_use) for key in unused
        ]
        yield (
            f"left out {some([*dict.fromkeys(owners)])} "
            f"({counted(sum(unused.values()), 'parameter')}), "
            "which the output does not use in eval mode"
        )
    thawed = [key for key in used if key in frozen and used[key].arguments.get("trainable", True)]
    if thawed:
        yield f"the spec does not freeze {some(thawed)}; train.freeze can"
    modules = dict(model.train().named_modules())
    held = [
        path
        for path, part in modules.items()
        if hasattr(part, "running_mean") and not part.training
    ]
    model.eval()
    if held:
        yield f"training the spec updates the statistics of {some(held)}, which the model holds"
    hooked = [
        path or "the model"
        for path, part in modules.items()
        if part._forward_hooks or part._forward_pre_hooks
    ]
    if hooked:
        yield f"of the hooks on {some(hooked)}, the spec keeps only what changes the output"


def _prefixes(key: str) -> Iterator[str]:
    parts = key.split(".")
    return (".".join(parts[:end]) for end in range(1, len(parts) + 1))
