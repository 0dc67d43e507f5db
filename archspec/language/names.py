"""Which names a spec may give. They become attributes and variables in generated code."""

import keyword
import re
import unicodedata
from collections.abc import Collection

from archspec.language.diagnostics import Place, Problem, shorten
from archspec.language.limits import MAX_NAME_LENGTH

COMMON_KEYS = {
    "name": "A name, to refer to it and for its weights' keys.",
    "from": "The layer or layers that it takes; the one before if left out.",
    "repeat": "How many times it runs, each time with new weights.",
    "first": "Arguments that differ in the first repetition.",
    "if": "A condition; where it is false, the first input is passed on.",
}
# What every torch.nn.Module already has; a test compares this with the real class.
_MODULE_ATTRIBUTES = """
    T_destination add_module apply bfloat16 buffers call_super_init children compile cpu cuda
    double dump_patches eval extra_repr float forward get_buffer get_extra_state get_parameter
    get_submodule half ipu load_state_dict modules mtia named_buffers named_children named_modules
    named_parameters parameters requires_grad_ set_extra_state set_submodule share_memory
    state_dict to to_empty train training type xpu zero_grad
"""
_CONTAINER_ATTRIBUTES = "append clear extend insert items keys pop update values"

RESERVED_FOR_LAYERS = frozenset(["prev", "input", *keyword.kwlist, *_MODULE_ATTRIBUTES.split()])
RESERVED_IN_SEQ = RESERVED_FOR_LAYERS | set(_CONTAINER_ATTRIBUTES.split())
RESERVED_FOR_VARS = frozenset(["in", "i", "input", "inputs"])
RESERVED_FOR_PARAMS = frozenset(["in", "i", *COMMON_KEYS])


def checked_name(name: str, place: Place, reserved: Collection[str]) -> str:
    is_plain = name.isidentifier() and unicodedata.is_normalized("NFKC", name)
    if not is_plain or name.startswith("_") or len(name) > MAX_NAME_LENGTH:
        mended = re.sub(r"\W+", "_", unicodedata.normalize("NFKC", name[:40])).strip("_")
        mended = mended if mended[:1].isalpha() else f"layer{mended}"
        message = f"{shorten(name)!r} cannot be a name"
        hint = f"start with a letter, then use letters, digits and _, as in {mended}"
        raise Problem("bad-name", message, hint, place)
    if name in reserved or name.startswith("register_"):
        message = f"{name} is a reserved word in specs or in PyTorch"
        raise Problem("bad-name", message, f"choose another name, such as my_{name}", place)
    return name
